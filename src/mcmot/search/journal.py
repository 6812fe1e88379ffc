"""Finished blocks of points, kept as they arrive so that a killed search resumes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.io.locations import Location

JOURNAL_FOLDER = ".search"
_BLOCK_FILE = re.compile(r"[0-9a-f]+-[0-9]+\.parquet")


@dataclass(frozen=True, eq=False)
class Block:
    """P evaluated points."""

    numbers: np.ndarray  # (P,)
    points: np.ndarray  # (P, A)
    figures: np.ndarray  # (P, R, 2 + S)
    seconds: np.ndarray  # (P,) how long the stage had been sampling when each was done

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """In the order of the points' numbers, each once."""
        numbers, first = np.unique(np.concatenate([block.numbers for block in blocks]), return_index=True)
        columns = ("points", "figures", "seconds")
        return cls(numbers, *(np.concatenate([getattr(block, name) for block in blocks])[first] for name in columns))


@dataclass(frozen=True)
class Journal:
    """The blocks of one stage. `key` is a digest of all that shaped them, so stale ones are never read."""

    out: Location
    key: str

    def add(self, block: Block) -> None:
        arrays = {name: np.ascontiguousarray(getattr(block, name)) for name in ("points", "figures")}
        tensors = {name: pa.FixedShapeTensorArray.from_numpy_ndarray(array) for name, array in arrays.items()}
        table = pa.table({"numbers": block.numbers, **tensors, "seconds": block.seconds})
        (self.out / JOURNAL_FOLDER / f"{self.key}-{block.numbers[0]}.parquet").write_parquet(table)

    def read(self) -> list[Block]:
        """What an earlier run finished. The points of a damaged file are simply evaluated again."""
        blocks = []
        for file in _block_files(self.out):
            if file.name.startswith(f"{self.key}-"):
                try:
                    table = file.read_parquet()
                except McmotError:
                    continue
                points, figures = (table[name].combine_chunks().to_numpy_ndarray() for name in ("points", "figures"))
                blocks.append(Block(table["numbers"].to_numpy(), points, figures, table["seconds"].to_numpy()))
        return blocks


def clear_journals(out: Location) -> None:
    """Once the results are written, the blocks are of no more use."""
    for file in _block_files(out):
        file.delete()


def _block_files(out: Location) -> list[Location]:
    return [file for file in (out / JOURNAL_FOLDER).entries() if _BLOCK_FILE.fullmatch(file.name)]
