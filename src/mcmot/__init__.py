"""Multi-camera vehicle tracking for low-frame-rate footage. Each command is one function here, loaded on first use."""

from importlib import import_module
from typing import Any

from mcmot.errors import McmotError, explaining_missing_libraries
from mcmot.io.cache import ensure_home

ensure_home()

_HOMES = {
    "Boxes": "tables.boxes",
    "Config": "config",
    "Tracks": "tracks.folder",
    "correct": "commands.correct",
    "demo": "commands.demo",
    "doctor": "commands.doctor",
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "extract": "commands.extract",
    "find": "commands.find",
    "import_boxes": "commands.import_boxes",
    "load_config": "config",
    "plan_tracking": "commands.track",
    "read_boxes": "formats",
    "render": "commands.render",
    "report": "commands.report",
    "run": "commands.run",
    "store_info": "commands.store",
    "store_prune": "commands.store",
    "store_verify": "commands.store",
    "track": "commands.track",
    "track_boxes": "commands.track_boxes",
    "train_detector": "commands.train_detector",
    "train_reid": "commands.train_reid",
    "tune": "commands.tune",
    "zones": "commands.zones",
}
__all__ = ["McmotError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcmot' has no attribute {name!r}")
    with explaining_missing_libraries():
        return getattr(import_module(f"mcmot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
