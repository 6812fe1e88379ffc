"""`mcmot demo`."""

import logging
from typing import Any

from mcmot.commands.run import Run, run
from mcmot.config import AcrossSettings, CameraSettings, Config, ExtractSettings
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place
from mcmot.simulation import write_demo_footage

log = logging.getLogger(__name__)

_SIMULATED = "This footage is simulated, and the demo's models were trained on the simulator alone."
# Chosen on another seed of the simulator. The thresholds and the buffer serve `--method buffer`.
DEMO_CONFIG = Config(
    extract=ExtractSettings(detector="demo", embedder="demo"),
    defaults=CameraSettings(min_score=0.4, threshold=0.75, buffer_frames=3),
    across=AcrossSettings(threshold=0.85),
)


def demo(out: Place = "demo", *, seconds: int = 240, **run_options: Any) -> Run:
    """Film a simulated town with four cameras, then `run` on that footage with the small shipped models."""
    folder = Location.of(out)
    if not 10 <= seconds <= 3600:
        raise McmotError("--seconds must be from 10 to 3600.")
    log.info(_SIMULATED)
    write_demo_footage(folder, seconds=seconds)
    footage, labels = folder / "town", folder / "labels.csv"
    return run(footage, out=folder, labels=labels, config=DEMO_CONFIG, remarks=[_SIMULATED], **run_options)
