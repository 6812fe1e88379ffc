"""One validated config for every command."""

from mcmot.config.extraction import ExtractSettings
from mcmot.config.files import load_config, save_config, with_flags
from mcmot.config.methods import METHODS
from mcmot.config.model import AcrossSettings, CameraSettings, Config, Fitted

__all__ = [
    "METHODS",
    "AcrossSettings",
    "CameraSettings",
    "Config",
    "ExtractSettings",
    "Fitted",
    "load_config",
    "save_config",
    "with_flags",
]
