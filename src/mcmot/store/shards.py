"""The columns of the shard files."""

from base64 import b64decode, b64encode
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mcmot.errors import DamagedError
from mcmot.footage.dead import SIGNS
from mcmot.footage.picture_log import PictureLog
from mcmot.io.digests import digest
from mcmot.store.folder import ShardKind, Store
from mcmot.tables.boxes import BOX, vectors_from_arrow, vectors_to_arrow

DETECTIONS = pa.schema(
    [
        ("source_frame", pa.int64()),
        ("time", pa.float64()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        *((name, pa.float64()) for name in (*BOX, "score")),
        ("label", pa.string()),
    ]
)
# Shards of imported boxes, and those of format version 1, end before these.
_PICTURE_COLUMNS = (*SIGNS, "shift_x", "shift_y")
_WITH_PICTURES = pa.schema([*DETECTIONS, *((name, pa.float32()) for name in _PICTURE_COLUMNS)])
_BACKGROUND = b"mcmot.background"
_PROBLEM = b"mcmot.problem"
_BOXES = b"mcmot.boxes"


@dataclass(frozen=True)
class Detections:
    """The content of a detections shard: F frames of one source and the N boxes on them."""

    source_frame: np.ndarray  # (F,) rising
    time: np.ndarray  # (F,) seconds since the source began
    size: np.ndarray  # (F, 2) width and height
    step: np.ndarray  # (N,) each box's frame as a row of the above, rising
    xywh: np.ndarray  # (N, 4)
    score: np.ndarray  # (N,)
    label: pa.Array  # (N,) text or null
    problem: str = ""  # why some of the shard's frames could not be read
    pictures: PictureLog | None = None

    def to_arrow(self) -> pa.Table:
        """One row a box, and one with a null box for each frame that has none."""
        counts = np.bincount(self.step, minlength=len(self.source_frame))
        frame = np.repeat(np.arange(len(counts)), np.maximum(counts, 1))
        real = counts[frame] > 0
        box = pa.array(np.cumsum(real) - 1, mask=~real)
        of_frames = [self.source_frame[frame], self.time[frame], *self.size[frame].T]
        of_boxes = [column.take(box) for column in (*map(pa.array, self.xywh.T), pa.array(self.score), self.label)]
        table = pa.table([*of_frames, *of_boxes], names=DETECTIONS.names).cast(DETECTIONS)
        if self.pictures is None:
            return table.replace_schema_metadata({_PROBLEM: self.problem})
        noted = np.hstack([self.pictures.signs, self.pictures.shift]).astype(np.float32)[frame]
        metadata = {_PROBLEM: self.problem, _BACKGROUND: b64encode(self.pictures.background)}
        return pa.table([*table.columns, *noted.T], schema=_WITH_PICTURES.with_metadata(metadata))

    @staticmethod
    def from_arrow(table: pa.Table) -> "Detections":
        numbers = {name: np.asarray(table[name]) for name in DETECTIONS.names[:-1]}
        source_frame, first, step = np.unique(numbers["source_frame"], return_index=True, return_inverse=True)
        real = ~np.isnan(numbers["x"])
        metadata, pictures = table.schema.metadata or {}, None
        if table.schema.equals(_WITH_PICTURES):
            noted = np.column_stack([np.asarray(table[name], np.float64)[first] for name in _PICTURE_COLUMNS])
            pictures = PictureLog(
                noted[:, : len(SIGNS)], noted[:, len(SIGNS) :], b64decode(metadata.get(_BACKGROUND, b""))
            )
        return Detections(
            source_frame=source_frame,
            time=numbers["time"][first],
            size=np.column_stack([numbers["width"][first], numbers["height"][first]]).astype(np.int64),
            step=step[real],
            xywh=np.column_stack([numbers[name][real] for name in BOX]),
            score=numbers["score"][real],
            label=table["label"].combine_chunks().filter(real),
            problem=metadata.get(_PROBLEM, b"").decode(),
            pictures=pictures,
        )


def read_detections(store: Store, key: str) -> Detections:
    table = store.file("detections", key).read_parquet()
    if not (table.schema.equals(DETECTIONS) or table.schema.equals(_WITH_PICTURES)):
        raise DamagedError(f"{store.file('detections', key)} does not have the columns of a detections shard.")
    return Detections.from_arrow(table)


def vectors_table(of: Detections, box: np.ndarray, vectors: np.ndarray) -> pa.Table:
    """An embeddings or parts shard. `box` counts the boxes of its detections shard, from 0."""
    columns = {"box": box.astype(np.int32), "embedding": vectors_to_arrow(vectors)}
    return pa.table(columns, metadata={_BOXES: digest(of.xywh)})


def read_vectors(store: Store, kind: ShardKind, key: str, of: Detections) -> tuple[np.ndarray, np.ndarray]:
    """A shard's box numbers and vectors. It is refused if its detections have been rebuilt and came out otherwise."""
    table = store.file(kind, key).read_parquet()
    if (table.schema.metadata or {}).get(_BOXES) != digest(of.xywh).encode():
        raise DamagedError(f"{store.file(kind, key)} was computed for other boxes.")
    return np.asarray(table["box"]), vectors_from_arrow(table["embedding"])
