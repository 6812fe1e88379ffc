"""Settings for linking tracks across cameras."""

from pydantic import Field

from mcmot.config.section import Section


class LearnedAcrossSettings(Section):
    """How `learned` joins one camera's tracks to another's."""

    max_travel_seconds: float = Field(default=300, gt=0, le=86_400)
    """`learned`: the longest time between two cameras' sightings of a vehicle that is sought, clock error included."""
    min_probability: float = Field(default=0.5, gt=0, le=1)
    """`learned`: tracks link when they are at least this likely to be one vehicle; 1 links nothing."""
