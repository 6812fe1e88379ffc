"""An archive's labels, one recording at a time. A large table is parsed in pieces and sorted out on disk."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.formats.box_table import ALIASES, REQUIRED, check_repeats, checked_boxes, typed_cells
from mcmot.formats.cells import Cells
from mcmot.formats.classes import vehicles_only
from mcmot.formats.delimited import parse_text_table
from mcmot.formats.reading import Table, read_truth
from mcmot.formats.truth import Truth
from mcmot.io.locations import Location
from mcmot.tables.boxes import Boxes
from mcmot.tracks.folder import Tracks

PIECE_BYTES = 2**25
PIECE_ROWS = 500_000

Readers = dict[str, Callable[[], Truth]]


@contextmanager
def truth_by_recording(labels: Table, tracks: Tracks) -> Iterator[Readers]:
    """A reader for each recording that has labels.

    Only a CSV or Parquet file whose rows name their recording and camera is streamed; other labels are read whole.
    """
    file = None if isinstance(labels, pd.DataFrame | Boxes | Tracks) else Location.of(labels)
    if file is None or not _can_stream(file):
        whole = read_truth(labels, frames=tracks.frames)
        yield {name: partial(whole.of_recording, name) for name in whole.boxes.recording.unique()}
        return
    with TemporaryDirectory(prefix="mcmot-labels-") as scratch:
        spilled, numbers = defaultdict(list), count()
        for cells in _pieces(file):
            boxes = checked_boxes(cells, "labels")
            bare = Boxes(boxes.recording, boxes.camera, boxes.frame, boxes.xywh, label=boxes.label, id=boxes.id)
            for code in np.unique(bare.recording.codes):
                spill = Location.of(scratch) / f"{next(numbers)}.parquet"
                spill.write_parquet(bare.take(bare.recording.codes == code).to_arrow())
                spilled[bare.recording.categories[code]].append(spill)
        yield {name: partial(_gathered, own, f"{file}, recording {name}") for name, own in spilled.items()}


def _gathered(spills: list[Location], origin: str) -> Truth:
    boxes = Boxes.concat([Boxes.from_arrow(spill.read_parquet()) for spill in spills])
    single = check_repeats(boxes, lambda row: f"{origin}, camera {boxes.camera[row]}", "labels")
    return vehicles_only(Truth(single), origin)


def _can_stream(file: Location) -> bool:
    if file.suffix not in (".csv", ".tsv", ".parquet") or not file.info().is_file:
        return False
    first = next(_pieces(file), None)
    return first is not None and first.filled("recording") and first.filled("camera")


def _pieces(file: Location) -> Iterator[Cells]:
    return _parquet_pieces(file) if file.suffix == ".parquet" else _text_pieces(file)


def _parquet_pieces(file: Location) -> Iterator[Cells]:
    before = 0
    with file.parquet() as parquet:
        for batch in parquet.iter_batches(PIECE_ROWS):
            yield typed_cells(pa.table(batch), f"{file}, after row {before}" if before else str(file))
            before += len(batch)


def _text_pieces(file: Location) -> Iterator[Cells]:
    """Blank lines between the header and a piece keep the line numbers in messages true."""
    header, rest, lines = b"", b"", 0
    with file.reading() as stream:
        while data := rest + (fresh := stream.read(PIECE_BYTES)):
            end = _last_row_end(data) if len(fresh) == PIECE_BYTES else len(data)
            piece, rest = data[:end], data[end:]
            if piece:
                blank = b"\n" * (lines - header.count(b"\n"))
                yield (cells := parse_text_table(header + blank + piece, str(file), REQUIRED, ALIASES))
                lines += piece.count(b"\n")
                if not header and len(cells):
                    first_row = int(cells.locate(0).removeprefix("line "))
                    header = b"".join(piece.splitlines(keepends=True)[: first_row - 1])


def _last_row_end(data: bytes) -> int:
    """Just after the last line break, unless that lies inside quotes; 0 where more must be read first."""
    end = data.rfind(b"\n") + 1
    if data.count(b'"', 0, end) % 2:
        end = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
    return 0 if data.count(b'"', 0, end) % 2 else end
