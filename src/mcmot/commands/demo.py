"""`mcmot demo`."""

import logging
from typing import Any

from mcmot.commands.run import Run, run
from mcmot.config import AcrossSettings, CameraSettings, Config, ExtractSettings
from mcmot.errors import McmotError
from mcmot.locations import Location, Place
from mcmot.simulation import write_demo_footage

log = logging.getLogger(__name__)

# The thresholds serve `buffer`, and were chosen on another seed of the simulator.
DEMO_CONFIG = Config(
    extract=ExtractSettings(detector="demo", embedder="demo"),
    defaults=CameraSettings(threshold=0.6),
    across=AcrossSettings(threshold=0.8),
)


def demo(out: Place = "demo", *, seconds: int = 240, **run_options: Any) -> Run:
    """Film a simulated town with four cameras, then `run` on that footage with the small shipped models."""
    folder = Location.of(out)
    if not 10 <= seconds <= 3600:
        raise McmotError("--seconds must be from 10 to 3600.")
    log.info("The demo's footage is simulated, and its models were trained on the simulator alone.")
    write_demo_footage(folder, seconds=seconds)
    return run(folder / "town", out=folder, labels=folder / "labels.csv", config=DEMO_CONFIG, **run_options)
