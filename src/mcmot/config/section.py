"""The base of every part of the config."""

from typing import get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its entry in the config reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _keep_yes_from_meaning_1(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("this setting is not a yes or a no")
        return value

    def __hash__(self) -> int:
        """Equal settings hash alike, so that they can be keys. Mappings cannot be hashed, and are left out."""
        return hash(tuple(value for _, value in self if not isinstance(value, dict)))
