"""Summing up a finished search, and writing its folder."""

import json
from collections.abc import Iterator
from typing import Any

from mcmot.config import Config, save_config
from mcmot.config.keys import settings_key
from mcmot.formats.names import file_name
from mcmot.io.digests import digest
from mcmot.io.locations import Location
from mcmot.io.outputs import claim_folder, seal_files
from mcmot.search.figures import buffer_size_png, heat_map_png
from mcmot.search.journal import clear_journals
from mcmot.search.points import buffer_size_curves, heat_maps, points_table, stage_summary
from mcmot.search.session import Search
from mcmot.search.summary import (
    BUFFER_FIGURE,
    CONFIG_FILE,
    POINTS_FILE,
    SUMMARY_FILE,
    SUMMARY_VERSION,
    TABLES_FILE,
    Tuning,
    read_summary,
)
from mcmot.search.tables import has_second_buffer, tables_page


def write_results(search: Search, start: Config, has_parts: bool, out: Location) -> Tuning:
    """Every score here comes from tracking and scoring anew, as `track` and `evaluate` would."""
    summary = _summary(search, start, has_parts)
    files = {TABLES_FILE: tables_page(summary).encode()}
    files |= {_heat_map_file(own): heat_map_png(own, summary["objective"]) for own in summary["heat_maps"]}
    if summary["buffer_size"]:
        files[BUFFER_FIGURE] = buffer_size_png(summary["buffer_size"], summary["objective"])
    names = [CONFIG_FILE, POINTS_FILE, SUMMARY_FILE, *search.config.fitted.models, *files]
    claim_folder(out, names)
    save_config(search.config, out / CONFIG_FILE)
    summary["config_digest"] = digest((out / CONFIG_FILE).read_bytes())
    files[SUMMARY_FILE] = json.dumps(summary).encode()
    for name in set(_earlier_figures(out)) - set(files):
        if (out / name).exists():
            (out / name).delete()
    (out / POINTS_FILE).write_parquet(points_table(search.outcomes))
    for name, content in files.items():
        (out / name).write_bytes(content)
    seal_files(out, names)
    clear_journals(out)
    return Tuning(out, search.config, json.loads(files[SUMMARY_FILE]))


def _heat_map_file(heat_map: dict[str, Any]) -> str:
    name = "all cameras" if heat_map["camera"] is None else heat_map["camera"]
    return f"heat-maps/{file_name(heat_map['stage'])}/{file_name(name)}.png"


def _earlier_figures(out: Location) -> Iterator[str]:
    """What the folder's last search drew, which would pass for this one's."""
    if earlier := read_summary(out):
        yield from map(_heat_map_file, earlier["heat_maps"])
        if earlier["buffer_size"]:
            yield BUFFER_FIGURE


def _summary(search: Search, start: Config, has_parts: bool) -> dict[str, Any]:
    config, recordings, outcomes = search.config, search.recordings, search.outcomes
    ablate = has_parts and has_second_buffer(config.method)
    scores = {
        "tuned_on": search.score(config, recordings),
        "held_out": search.held_out(),
        "defaults": search.score(start, recordings),
        "defaults_held_out": search.held_out([start] * len(search.held_out_splits)),
        "without_second_buffer": search.score(without_second_buffer(config), recordings) if ablate else None,
    }
    tuned, before, objective = scores["held_out"], scores["defaults_held_out"], search.space.objective
    if tuned and before and objective.of_scores(tuned, overall=False) < objective.of_scores(before, overall=False):
        search.note("Held out, the tuned settings lose to those before tuning. Label more footage, or search less.")
    if search.kept_by_held_out:
        search.note(
            "The held-out footage decided which steps to keep, so the tuned score there is a little optimistic."
        )
    within = [name for outcome in outcomes if not outcome.stage.across for name in outcome.stage.settings]
    across = [name for outcome in outcomes if outcome.stage.across for name in outcome.stage.settings]
    cameras = search.score(config, recordings).per_camera
    stages = [stage_summary(outcome) for outcome in outcomes]
    return {
        "tune_version": SUMMARY_VERSION,
        "method": config.method,
        "settings_key": settings_key(config),
        "objective": str(objective),
        "held_out_by": search.held_out_by,
        "points": sum(stage["points"] for stage in stages),
        "notes": search.notes,
        "scores": {name: own and own.to_dict() for name, own in scores.items()},
        "cameras": {camera: {name: getattr(config.camera(camera), name) for name in within} for camera in cameras},
        "across": {name: getattr(config.across, name) for name in across},
        "stages": stages,
        "heat_maps": [heat_map for outcome in outcomes for heat_map in heat_maps(outcome)],
        "buffer_size": buffer_size_curves(outcomes),
    }


def without_second_buffer(config: Config) -> Config:
    """The settings of the paper's Table 4."""
    off = {"second_buffer": False}
    cameras = {name: own.model_copy(update=off) for name, own in config.cameras.items()}
    return config.model_copy(update={"defaults": config.defaults.model_copy(update=off), "cameras": cameras})
