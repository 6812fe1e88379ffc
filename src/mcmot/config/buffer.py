"""A camera's settings for the paper's method."""

from pydantic import Field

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
