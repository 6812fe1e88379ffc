"""One validated config for every command."""

from mcmot.config.across import AcrossSettings
from mcmot.config.extraction import ExtractSettings
from mcmot.config.files import load_config, save_config, with_flags
from mcmot.config.model import CameraSettings, Config, Fitted, Method

__all__ = [
    "AcrossSettings",
    "CameraSettings",
    "Config",
    "ExtractSettings",
    "Fitted",
    "Method",
    "load_config",
    "save_config",
    "with_flags",
]
