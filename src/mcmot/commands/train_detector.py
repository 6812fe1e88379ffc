"""`mcmot train detector`."""

from mcmot.config import Config, load_config, with_flags
from mcmot.footage.layouts import find_clips
from mcmot.formats import Table
from mcmot.io.locations import Location, Place
from mcmot.models.resolving import resolve_detector
from mcmot.training.detector.task import detector_task
from mcmot.training.folder import Training, TrainingFolder, check_training_folder
from mcmot.training.labelled import read_labelled
from mcmot.training.settings import DETECTOR_RECIPES, DetectorRecipe, load_recipe
from mcmot.training.workers import gather_workers


def train_detector(
    footage: Place,
    *,
    out: Place,
    labels: Table | None = None,
    recipe: Place | None = None,
    detector: Place | None = None,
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
    """Fine-tune a YOLO detector on labelled footage, and write `out`/best.safetensors.

    `changes` are settings of the recipe, such as `epochs` or `size`. After a kill, the same call resumes.
    """
    chosen = load_recipe(DetectorRecipe, DETECTOR_RECIPES, recipe, **changes)
    settings = with_flags(load_config(config), fps=fps, detector=detector and str(detector)).extract
    source, place = Location.of(footage), check_training_folder(out)
    labelled = read_labelled(source, find_clips(source, layout, recording, camera), labels, settings, need_ids=False)
    with gather_workers(device, workers, address, place) as group:
        task = detector_task(resolve_detector(settings), labelled, chosen, settings)
        folder = TrainingFolder.claim(place, task, overwrite=overwrite)
        if done := folder.finished():
            return done
        group.train(task, folder)
    return folder.finish(None)
