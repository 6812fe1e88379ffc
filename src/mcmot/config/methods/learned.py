"""`learned`, the default method. It weighs each box's confidence itself, so it admits them all."""

from pathlib import Path

from mcmot.config.across import LearnedAcrossSettings
from mcmot.config.learned import LearnedSettings
from mcmot.config.methods.record import Method, OnFirstUse

METHOD = Method(
    settings=LearnedSettings,
    across_settings=LearnedAcrossSettings,
    track_camera=OnFirstUse("mcmot.tracking.learned:track_camera"),
    link_cameras=OnFirstUse("mcmot.tracking.cross_camera:link_cameras"),
    space=Path(__file__).with_suffix(".yaml").read_text(),
    tune=OnFirstUse("mcmot.search.learned:tune"),
)
