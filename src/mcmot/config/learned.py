"""A camera's settings for the learned method."""

from pydantic import Field

from mcmot.config.section import Section


class LearnedSettings(Section):
    """Read by `learned` only."""

    link_probability: float = Field(0.4, gt=0, lt=1)
    """`learned`: two boxes are linked when they are at least this likely to be one vehicle."""
    max_gap_seconds: float = Field(90, ge=0, le=3600)
    """`learned`: tracks are rejoined across gaps up to this long."""
    keep_probability: float = Field(0.5, ge=0, le=1)
    """`learned`: a box is dropped when it is less likely than this to be a vehicle. 0 keeps every box."""
    sure_score: float = Field(0.6, ge=0, le=1)
    """`learned`: a box of this confidence or more is never dropped, unless it doubles a more confident one."""
    fill_probability: float = Field(0.6, ge=0, le=1)
    """`learned`: a box is drawn in a track's gap when it is more likely than this to be right. 1 draws none."""
    max_fill_seconds: float = Field(10, ge=0, le=60)
    """`learned`: longer gaps stay empty. So do all gaps where no box has a confidence below 1, as in labels."""
