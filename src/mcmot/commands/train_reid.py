"""`mcmot train reid`."""

from typing import Any

from mcmot.commands.extract import extract
from mcmot.config import Config, load_config, with_flags
from mcmot.errors import McmotError
from mcmot.footage.layouts import find_clips
from mcmot.formats import Table
from mcmot.io.locations import Location, Place
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.training.folder import Training, TrainingFolder, check_training_folder
from mcmot.training.labelled import read_labelled
from mcmot.training.reid.crops import TRAIN, cut_crops, is_crop_folder, read_crop_folder, split_vehicles
from mcmot.training.reid.task import reid_task, starting_weights
from mcmot.training.settings import REID_RECIPES, ReidRecipe, load_recipe
from mcmot.training.workers import gather_workers


def train_reid(
    data: Place,
    *,
    out: Place,
    labels: Table | None = None,
    recipe: Place | None = None,
    init: Place | None = None,
    detector: Place | None = None,
    store: Place | None = None,
    config: Place | Config | None = None,
    fps: float | None = None,
    layout: str | None = None,
    recording: str | None = None,
    camera: str | None = None,
    device: str = "auto",
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    **changes: object,
) -> Training:
    """Train an embedder on a VeRi-776 style folder, or on footage with labels, and write `out`/best.safetensors.

    `changes` are settings of the recipe, such as `epochs` or `backbone`. With a `detector`, its boxes on the labels
    are trained on too; they are kept in `store`, by default `out`/store. After a kill, the same call resumes.
    """
    chosen = load_recipe(ReidRecipe, REID_RECIPES, recipe, **changes)
    settings = with_flags(load_config(config), fps=fps, detector=detector and str(detector))
    source, place = Location.of(data), check_training_folder(out)
    if is_crop_folder(source):
        if labels is not None or detector is not None:
            raise McmotError(f"{source} is a folder of crops, which takes no --labels and no --detector.")
        (crops, test), origin = read_crop_folder(source), str(source / TRAIN)
    else:
        clips = find_clips(source, layout, recording, camera)
        labelled, found = read_labelled(source, clips, labels, settings.extract, need_ids=True), None
        if detector is not None:
            options = {"layout": layout, "recording": recording, "camera": camera, "device": device, "address": address}
            if store is None and "adapt" not in settings.extract.model_fields_set:  # No run would use the students.
                options["adapt"] = "never"
            found = _detections(source, store or place / "store", settings, options)
        crops, test, origin = cut_crops(labelled, found), None, str(source)
    train, held_out = split_vehicles(crops, chosen.held_out, chosen.seed, origin)
    with gather_workers(device, workers, address, place) as group:
        start = starting_weights(chosen, None if init is None else str(init), on_gpu=group.on_gpu)
        task = reid_task(start, train, held_out, chosen)
        folder = TrainingFolder.claim(place, task, overwrite=overwrite)
        if done := folder.finished():
            return done
        group.train(task, folder)
    return folder.finish(test and task.learner.test(folder.best.read_bytes(), test))


def _detections(footage: Location, store: Place, settings: Config, options: dict[str, Any]) -> Boxes:
    done = extract(footage, store=store, config=settings, embedder="none", parts=False, **options)
    features = open_features(store, done.features, sources=done.sources)
    return Boxes.concat([view.boxes for name in features.recordings for view in features.read(name, embeddings=False)])
