"""A camera's settings for the traffic survey. None of them changes its tracks."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator
from typing_extensions import TypedDict

from mcmot.config.section import Section


def _not_yes_or_no(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("YAML reads this word as a yes or a no, so put a name in quotes")
    return value


def _has_length(line: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if line[0] == line[1]:
        raise ValueError("a line needs two different points")
    return line


Name = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True), BeforeValidator(_not_yes_or_no)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Fraction, Fraction]
Line = Annotated[tuple[Point, Point], AfterValidator(_has_length)]
Metres = Annotated[float, Field(gt=0, le=10_000), BeforeValidator(_not_yes_or_no)]
RoadSection = TypedDict("RoadSection", {"from": Name, "to": Name, "metres": Metres})


class SurveySettings(Section):
    """What to count in one camera, and what to call it."""

    lines: dict[Name, Line] = Field(default_factory=dict, max_length=100)
    """Count lines by name, each two points [x, y] in fractions of the frame. See [the survey](survey.md)."""
    sections: dict[Name, RoadSection] = Field(default_factory=dict, max_length=100)
    """Stretches for speeds by name, each as `{from: LINE, to: LINE, metres: 22}`."""
    arms: dict[Name, Point] = Field(default_factory=dict, max_length=100)
    """Names for the roads by which vehicles enter and leave, each with a point [x, y] on it near the view's edge."""
    movements: dict[Name, Name] = Field(default_factory=dict)
    """New names for movements, as in `top to left: Right turn`. Movements that get one name are added up."""

    @field_validator("sections")
    @classmethod
    def _run_between_two_lines(cls, sections: dict[str, RoadSection], info: ValidationInfo) -> dict[str, RoadSection]:
        for name, section in sections.items() if "lines" in info.data else ():
            if section["from"] == section["to"]:
                raise ValueError(f"section `{name}` needs two different lines")
            for line in (section["from"], section["to"]):
                if line not in info.data["lines"]:
                    raise ValueError(f"section `{name}` names the line `{line}`, which is not in this entry's `lines`")
        return sections
