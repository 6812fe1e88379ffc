"""A camera's settings for the learned method."""

from mcmot.config.section import Section


class LearnedSettings(Section):
    """Read by `learned` only."""
