"""Settings for linking tracks across cameras."""

from pydantic import Field

from mcmot.config.section import Section


class AcrossSettings(Section):
    """How one camera's tracks are joined to another's."""

    threshold: float | None = Field(None, ge=-1, le=1)
    """`buffer`: tracks link when the cosine of their mean embeddings is above this. Unset, nothing links."""
