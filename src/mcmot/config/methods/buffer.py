"""`buffer`, the paper's method."""

from pathlib import Path

from pydantic import Field

from mcmot.config.methods.record import Method, OnFirstUse
from mcmot.config.section import Section
from mcmot.tables.boxes import MAX_EDGE_MARGIN


class BufferSettings(Section):
    """Read by `buffer` only."""

    threshold: float = Field(0.6, ge=-1, le=1)
    """`buffer`: a detection takes a buffered id when their cosine similarity is above this."""
    buffer_frames: int = Field(5, ge=1, le=1000)
    """`buffer`: how many sampled frames are remembered, empty ones included."""
    second_buffer: bool = True
    """`buffer`: match leftover detections at the frame's edge against part embeddings, where the store has them."""
    edge_margin: float = Field(0.02, ge=0, le=MAX_EDGE_MARGIN)
    """`buffer`: a box this near the frame's edge, as a fraction of the frame, is at the edge."""
    part_threshold: float | None = Field(None, ge=-1, le=1)
    """`buffer`: the second buffer's threshold; by default `threshold`."""


class BufferAcrossSettings(Section):
    """How `buffer` joins one camera's tracks to another's."""

    threshold: float | None = Field(default=None, ge=-1, le=1)
    """`buffer`: tracks link when the cosine of their mean embeddings is above this. Unset, nothing links."""


def _why_unlinked(across: BufferAcrossSettings) -> str | None:
    if across.threshold is not None:
        return None
    return "`buffer` has no cross-camera threshold, so it links no cameras. Set `across.threshold`."


METHOD = Method(
    settings=BufferSettings,
    across_settings=BufferAcrossSettings,
    track_camera=OnFirstUse("mcmot.tracking.buffer:track_camera"),
    link_cameras=OnFirstUse("mcmot.tracking.buffer:link_cameras"),
    needs_embeddings=True,
    min_score=0.25,
    why_unlinked=_why_unlinked,
    frames_worth_ray=500_000,
    space=Path(__file__).with_suffix(".yaml").read_text(),
    tune=OnFirstUse("mcmot.search.buffer:tune"),
    folds=4,
)
