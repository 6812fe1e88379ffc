"""`mcmot tune`."""

import logging
import math
import os
from dataclasses import replace

from mcmot.commands.evaluate import labels_name
from mcmot.config import METHODS, Config, ExtractSettings, Fitted, load_config, with_flags
from mcmot.config.extraction import GIVEN_BOXES
from mcmot.errors import McmotError
from mcmot.formats import Table, read_truth
from mcmot.io.digests import digest
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder
from mcmot.runtime.cluster import has_cluster
from mcmot.scoring import check_labels, match_boxes
from mcmot.scoring.label_fit import camera_list
from mcmot.search.objective import Objective
from mcmot.search.results import write_results
from mcmot.search.segments import LabelledSegment, whole_segment
from mcmot.search.session import Resources, Search
from mcmot.search.space import Space, default_space, read_space
from mcmot.search.summary import (
    BUFFER_FIGURE,
    CONFIG_FILE,
    POINTS_FILE,
    SUMMARY_FILE,
    TABLES_FILE,
    Tuning,
    read_summary,
)
from mcmot.store import FeatureSet, open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

log = logging.getLogger(__name__)


def tune(
    store: Place,
    *,
    labels: Table,
    out: Place,
    method: str | None = None,
    space: Place | None = None,
    config: Place | Config | None = None,
    objective: str | None = None,
    budget_seconds: float = 60,
    workers: int | None = None,
    seed: int = 0,
    features: str | None = None,
    address: str | None = None,
) -> Tuning:
    """Search tracking settings against labels, and write the best config with its held-out scores to `out`.

    The search starts from `config`. Grids are covered whole; `budget_seconds` limits the sampling of ranges. After a
    kill, the same call resumes.
    """
    if not (0 < budget_seconds < math.inf and (workers is None or workers >= 1) and 0 <= seed < 2**32):
        raise McmotError("--budget-seconds and --workers must be above 0, and --seed from 0 to 4294967295.")
    start, searched = _method_and_space(load_config(config), method, space)
    if objective is not None:
        searched = replace(searched, objective=Objective.parse(objective, "--objective"))
    folder = check_folder(out, [CONFIG_FILE, POINTS_FILE, SUMMARY_FILE, TABLES_FILE, BUFFER_FIGURE])
    _check_unedited(folder, config)
    feature_set = open_features(store, features)
    feature_set.check(start)
    start = _with_extraction(start, feature_set)
    recordings, left_out = _labelled_recordings(feature_set, labels)

    record = METHODS[start.method]
    if workers and not has_cluster(address):
        workers = min(workers, os.cpu_count() or 1)
    inputs = digest(feature_set.sources, [segment.truth.key() for segment in recordings])
    resources = Resources(folder, inputs, budget_seconds, workers, seed, address)
    with Search(recordings, start, searched, record.folds, feature_set.embedder, resources) as search:
        if left_out:
            search.note(f"Left out for having no label: camera {camera_list(left_out)}.")
        if not isinstance(config, Config) and read_summary(config):
            search.note("The starting config was itself tuned. If that was on these labels, nothing is truly held out.")
        record.tune(search, searched)
    return write_results(search, start, feature_set.has_parts, folder)


def _with_extraction(config: Config, features: FeatureSet) -> Config:
    """Tuned settings hold for the models and sampling that made the store, so `run --config` must use those."""
    if features.settings is None:
        return config
    made_with = features.settings.model_dump(exclude_none=True)
    if made_with["detector"] == GIVEN_BOXES:
        del made_with["detector"]
    if made_with["image_fps"] == ExtractSettings().image_fps:  # Once written, it would beat a sequence's own rate.
        del made_with["image_fps"]
    return config.model_copy(update={"extract": ExtractSettings(**made_with)})


def _check_unedited(folder: Location, config: Place | Config | None) -> None:
    """Refuse to lose what the user has added to an earlier search's config, such as zones."""
    file, earlier = folder / CONFIG_FILE, read_summary(folder)
    starts_from_it = config is not None and not isinstance(config, Config) and Location.of(config) in (file, folder)
    if earlier and file.exists() and not starts_from_it and earlier.get("config_digest") != digest(file.read_bytes()):
        raise McmotError(
            f"{file} has been edited since `tune` wrote it. Give it as --config to start from its settings, or give "
            "--out another folder."
        )


def _method_and_space(config: Config, method: str | None, place: Place | None) -> tuple[Config, Space]:
    """The flag names the method; else a space with settings of any but the default method does; else the config."""
    given = None if place is None else read_space(place)
    if method is None and given is not None:
        readers = _foreign_settings(given, config.method).values()
        method = next((name for name in readers if name != Config().method), None)
    config = with_flags(config, method=method)
    space = given or default_space(config.method)
    for setting, reader in _foreign_settings(space, config.method).items():
        raise McmotError(
            f"{space.origin} searches `{setting}`, which only `{reader}` reads, but the method is `{config.method}`. "
            "Take that setting out, or change --method."
        )
    if config.fitted.models:
        log.warning("The config's fitted models are set aside, since they may have seen the footage that is held out.")
    return (config if config.fitted == Fitted() else config.model_copy(update={"fitted": Fitted()})), space


def _foreign_settings(space: Space, method: str) -> dict[str, str]:
    """The searched settings that this method does not read, each with a method that does."""
    own = space.settings_of(method)
    return {setting: name for name in METHODS for setting in space.settings_of(name) if setting not in own}


def _labelled_recordings(features: FeatureSet, labels: Table) -> tuple[list[LabelledSegment], list[tuple[str, str]]]:
    """The recordings that have labels, and the cameras that have none. Only the former's embeddings are read."""
    views = [view for name in features.recordings for view in features.read(name, embeddings=False)]
    boxes, frames = Boxes.concat([view.boxes for view in views]), Frames.concat([view.frames for view in views])
    marked = read_truth(labels, frames=frames)
    truth = marked.boxes
    check_labels(marked.scored(boxes), truth, frames, labels_name(labels))
    if (match_boxes(boxes, truth).box_of_label < 0).all():
        raise McmotError(
            f"{labels_name(labels)} has no box that overlaps one of the store's, so no setting could score. "
            "Are these the labels of other footage?"
        )
    labelled = truth.camera_rows()
    names = dict.fromkeys(view.recording for view in views if (view.recording, view.camera) in labelled)
    truths = {name: marked.of_recording(name) for name in names}
    segments = [whole_segment(features.read(name), own.boxes, own.scopes) for name, own in truths.items()]
    left_out = [(view.recording, view.camera) for view in views if (view.recording, view.camera) not in labelled]
    return [segment for segment in segments if len(segment.labels)], left_out
