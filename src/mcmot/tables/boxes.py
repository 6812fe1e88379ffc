"""The box table: detections, labels and tracks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.tables.columns import Columns, text_column

BOX = ("x", "y", "w", "h")
PARTS = ("upper", "left", "right")
# Part embeddings exist for boxes this near the frame's edge, as a fraction of the frame.
MAX_EDGE_MARGIN = 0.1

_NUMBERS = {"time": np.float64, "score": np.float64, "id": np.int64, "filled": np.bool_, "link_probability": np.float64}
_ORDER = ("recording", "camera", "frame", "time", *BOX, "score", "label", "id", "filled", "link_probability")


@dataclass(frozen=True, eq=False)
class Boxes(Columns):
    """N boxes as columns. An optional column is None where the table lacks it."""

    xywh: np.ndarray  # (N, 4) float64: top-left corner and size in the source's pixels
    time: np.ndarray | None = None  # (N,) seconds since the recording began
    score: np.ndarray | None = None  # (N,) confidence
    label: pd.Categorical | None = None  # class name
    id: np.ndarray | None = None  # (N,) int64: the vehicle, unique within a recording
    embedding: np.ndarray | None = None  # (N, D) float32; of unit length when read from a store
    parts: np.ndarray | None = None  # (N, 3, D) float32 in the order of PARTS; zeros far from the frame's edge
    filled: np.ndarray | None = None  # (N,) bool: drawn by the tracker across a gap, not detected
    link_probability: np.ndarray | None = None  # (N,) that this visit is the vehicle of its earlier one, else NaN
    clock: np.ndarray | None = None  # (N,) as a user's table gives it, for `import`; tracks take theirs from `Frames`
    timezone: pd.Categorical | None = None  # of `clock`: see `mcmot.tables.clock`

    @property
    def confidence(self) -> np.ndarray:
        """The scores, or ones where the table has none."""
        return np.ones(len(self)) if self.score is None else self.score

    @property
    def ids(self) -> np.ndarray:
        """The ids of labels or tracks, which always have them."""
        assert self.id is not None
        return self.id

    def sorted(self) -> Self:
        """The canonical row order, which makes results independent of the order of the input."""
        first_value = () if self.embedding is None else (self.embedding[:, 0],)
        place = (self.frame, self.camera.codes, self.recording.codes)
        return self.take(np.lexsort((*first_value, self.confidence, *self.xywh.T[::-1], *place)))

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        """From clean, typed columns. `mcmot.formats.read_boxes` is the door for users' files."""
        present = set(table.column_names)
        texts = {
            name: text_column(table[name].dictionary_encode().to_pandas())
            for name in ("recording", "camera", "label")
            if name in present
        }
        numbers: dict[str, np.ndarray] = {
            name: np.asarray(table[name], kind) for name, kind in _NUMBERS.items() if name in present
        }
        return cls(
            frame=np.asarray(table["frame"], np.int64),
            xywh=np.column_stack([np.asarray(table[name], np.float64) for name in BOX]),
            embedding=vectors_from_arrow(table["embedding"]) if "embedding" in present else None,
            **texts,
            **numbers,
        )

    def to_arrow(self) -> pa.Table:
        """The documented columns; part embeddings stay behind."""
        columns = {name: self.xywh[:, BOX.index(name)] if name in BOX else getattr(self, name) for name in _ORDER}
        arrays = {name: arrow_column(column) for name, column in columns.items() if column is not None}
        if self.embedding is not None:
            arrays["embedding"] = vectors_to_arrow(self.embedding)
        return pa.table(arrays)

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a box."""
        return self.to_arrow().to_pandas()

    def _repr_html_(self) -> str | None:
        return self.to_pandas()._repr_html_()


def arrow_column(column: np.ndarray | pd.Categorical) -> pa.Array:
    """Numbers as they are, names as plain text."""
    if isinstance(column, pd.Categorical):
        return pa.array(list(column.categories), pa.string()).take(pa.array(column.codes, mask=column.codes < 0))
    return pa.array(column)


def vectors_to_arrow(vectors: np.ndarray) -> pa.Array:
    """(N, D) floats as a column of fixed-size lists."""
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.astype(np.float32, copy=False).ravel()), vectors.shape[1])


def vectors_from_arrow(column: pa.ChunkedArray) -> np.ndarray:
    """A column of equally long lists as (N, D) float32."""
    lists = column.combine_chunks()
    length = len(lists[0]) if len(lists) else getattr(lists.type, "list_size", 1)
    return np.asarray(lists.flatten(), np.float32).reshape(len(lists), length)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1, as float32; zero vectors stay zero."""
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)).astype(np.float32, copy=False)


def to_xywh(corners: np.ndarray) -> np.ndarray:
    """(N, 4) boxes as x, y, w, h, from their left, top, right and bottom edges."""
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, M) the area that each of (N, 4) boxes shares with each of (M, 4) others."""
    near, far = np.maximum(a[:, None, :2], b[:, :2]), np.minimum((a[:, :2] + a[:, 2:])[:, None], b[:, :2] + b[:, 2:])
    return (far - near).clip(0).prod(axis=2)


def edge_distance(xywh: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
    """How near each box comes to the frame's edge, as a fraction of the frame. `frame_size` is (2,) or (N, 2)."""
    corner, size = xywh[:, :2], xywh[:, 2:]
    return np.minimum(corner / frame_size, 1 - (corner + size) / frame_size).min(axis=1)
