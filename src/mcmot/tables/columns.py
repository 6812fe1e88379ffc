"""What the box table and the frames table share: equal-length columns, keyed by recording and camera."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd


def natural_key(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts "cam2" before "cam10"."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))], name


def text_column(values: Iterable[str]) -> pd.Categorical:
    """Names as a categorical whose codes follow their natural order."""
    column = pd.Categorical(values)
    return column.reorder_categories(sorted(column.categories, key=natural_key))


def repeated_text(value: str, count: int) -> pd.Categorical:
    """A text column that holds one name."""
    return pd.Categorical.from_codes(np.zeros(count, np.int8), [value])


def _join(parts: Sequence[Any]) -> Any:
    """Join one column of several tables. It survives only if every table has it."""
    if any(part is None for part in parts):
        return None
    if isinstance(parts[0], pd.Categorical):
        names = sorted({name for part in parts for name in part.categories}, key=natural_key)
        code = {name: n for n, name in enumerate(names)}
        recoded = [np.array([*(code[name] for name in part.categories), -1], np.int32)[part.codes] for part in parts]
        return pd.Categorical.from_codes(np.concatenate(recoded), names)
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Columns:
    """Rows that each belong to a frame. Build the text columns with `text_column` or `repeated_text`."""

    recording: pd.Categorical
    camera: pd.Categorical
    frame: np.ndarray  # (N,) int64, from 1

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows that an index, a mask or a slice picks."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """One or more tables, end to end. Empty ones have no say in which optional columns survive."""
        tables = [table for table in tables if len(table)] or tables[:1]
        if len(tables) == 1:
            return tables[0]
        return cls(**{field.name: _join([getattr(table, field.name) for table in tables]) for field in fields(cls)})

    def camera_rows(self) -> dict[tuple[str, str], np.ndarray]:
        """The row numbers of each (recording, camera), in natural order of the names."""
        recordings, cameras = list(self.recording.categories), list(self.camera.categories)
        key = self.recording.codes.astype(np.int64) * len(cameras) + self.camera.codes
        order = np.argsort(key, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []
        return {(recordings[key[g[0]] // len(cameras)], cameras[key[g[0]] % len(cameras)]): g for g in groups}

    def by_camera(self) -> Iterator[tuple[str, str, Self]]:
        """Each camera of each recording with its rows, in natural order of the names."""
        for (recording, camera), rows in self.camera_rows().items():
            yield recording, camera, self.take(rows)
