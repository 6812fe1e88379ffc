"""A user's table before its cells are trusted, and the conversions that name the row when they fail."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.errors import McmotError
from mcmot.formats.names import respelled
from mcmot.tables.boxes import BOX, vectors_from_arrow
from mcmot.tables.columns import text_column

# "1,234" and "1.234" match neither: their mark may group thousands.
_SURELY_DECIMAL = {
    mark: rf"^[-+]?([\d{other}]*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}}|\d+[{other}]\d+)[{mark}]\d+)([eE].*)?$"
    for mark, other in (".,", ",.")
}
_SAMPLE_ROWS = 2000
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")


def plain_headers(headers: Sequence[object], aliases: Mapping[str, str]) -> list[str]:
    """Headers in lower case with underscores for spaces. An alias stands in for a column that is missing."""
    names = [re.sub(r"[\s-]+", "_", str(header).strip().lower()) for header in headers]
    return [aliases[name] if name in aliases and aliases[name] not in names else name for name in names]


@dataclass(frozen=True)
class Cells:
    """Columns of text, or of whatever types a Parquet file or a DataFrame has."""

    table: pa.Table
    origin: str  # the file, for messages
    locate: Callable[[int], str]  # a row's place in the file, such as "line 12"

    def __len__(self) -> int:
        return self.table.num_rows

    def __contains__(self, name: str) -> bool:
        return name in self.table.column_names

    def where(self, row: int) -> str:
        """The file and the place of a row, to begin a message with."""
        return f"{self.origin}, {self.locate(row)}"

    def refuse(self, wrong: np.ndarray, name: str, cause: str) -> None:
        """Raise for the first row of the mask `wrong`, if there is one, quoting its cell in column `name`."""
        if wrong.any():
            self._fail(int(wrong.argmax()), name, cause)

    def keep(self, rows: np.ndarray) -> "Cells":
        """The rows of a mask, each still named by its place in the file."""
        if rows.all():
            return self
        return replace(self, table=self.table.filter(rows), locate=lambda n: self.locate(int(np.flatnonzero(rows)[n])))

    def with_column(self, name: str, column: pa.Array | pa.ChunkedArray) -> "Cells":
        """The same rows with one column added or replaced."""
        table = self.table.drop_columns(name) if name in self else self.table
        return replace(self, table=table.append_column(name, column))

    def with_exact_names(self, table: pa.Table) -> "Cells":
        """The same rows in a table whose names are to be taken as they stand."""
        return Cells(table, self.origin, self.locate)

    def blank(self, name: str) -> np.ndarray:
        """Which cells of a column are empty."""
        column = self._column(name)
        if _is_text(column):
            return np.asarray(pc.fill_null(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)), True))
        return np.asarray(pc.is_null(column, nan_is_null=True))

    def filled(self, name: str) -> bool:
        """Whether the table has this column with something in it. An empty table's columns count."""
        return name in self and not (len(self) and self.blank(name).all())

    def numbers(self, name: str, *, optional: bool = False) -> np.ndarray:
        """(N,) finite float64; NaN for the empty cells of an `optional` column."""
        column = self._column(name)
        if pa.types.is_temporal(column.type):
            self._fail(0, name, "it must be a plain number, not a date or a duration.")
        try:
            values = np.asarray(column.cast(pa.float64(), safe=False))
        except pa.ArrowException:
            values = None
        if values is None or (_is_text(column) and self._has_decimal_commas):  # There, 1.000 is a thousand.
            values = self._spelled_numbers(name)
        self.refuse(np.isinf(values) if optional else ~np.isfinite(values), name, "it must be a finite number.")
        return values

    def whole_numbers(self, name: str) -> np.ndarray:
        """(N,) int64. "7.0" is 7."""
        column = self._column(name)
        if not column.null_count and (_is_text(column) or pa.types.is_integer(column.type)):
            try:
                return np.asarray(column.cast(pa.int64()))
            except pa.ArrowInvalid:
                pass
        values = self.numbers(name)
        self.refuse(values != np.rint(values), name, "it must be a whole number.")
        self.refuse(np.abs(values) >= 2**53, name, "it is too large to be read exactly.")
        return values.astype(np.int64)

    def moments(self, name: str) -> pd.Series | None:
        """Datetimes or durations, also from ISO 8601 text, which is taken to UTC; None for a column of numbers."""
        column = self._column(name)
        if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
            moments = column.to_pandas()
        elif _is_text(column) and len(column) and _ISO_DATE.match(column[0].as_py() or ""):
            moments = pd.to_datetime(column.to_pandas(), format="ISO8601", utc=True, errors="coerce")
        else:
            return None
        self.refuse(moments.isna().to_numpy(), name, "it must be a date and a time, such as 2026-03-02T08:15:00.")
        return moments

    def placed(self) -> np.ndarray:
        """(N, 5): the columns frame, x, y, w and h."""
        return np.column_stack([self.numbers(name) for name in ("frame", *BOX)])

    def fractions(self, name: str) -> np.ndarray:
        """`numbers`, where "85%" is 0.85."""
        column = self._column(name)
        if not _is_text(column) or not pc.any(percent := pc.match_substring(column, "%")).as_py():
            return self.numbers(name)
        values = self.with_column(name, pc.utf8_rtrim(column, "% \N{NO-BREAK SPACE}")).numbers(name)
        return np.where(np.asarray(percent), (values / 100).round(12), values)

    def names(self, name: str, *, optional: bool = False) -> pd.Categorical:
        """A text column; numbers become their digits. Only an `optional` one may have empty cells."""
        column = self._cast(self._column(name), pa.string(), name, "it must be text.")
        encoded = pc.fill_null(column, "").combine_chunks().dictionary_encode()
        distinct = text_column(respelled(self.read_names(encoded.dictionary.to_pylist())))
        distinct = distinct.set_categories([text for text in distinct.categories if text])
        names = distinct[np.asarray(encoded.indices)]
        if not optional:
            self.refuse(names.codes < 0, name, "every row needs one.")
        return names

    def read_names(self, texts: list[str]) -> list[str]:
        """The names that a column's distinct cells stand for."""
        return texts

    def vectors(self, name: str) -> np.ndarray:
        """(N, D) finite float32, from lists or from text such as "[0.1, 0.2]"."""
        column = self._column(name)
        if _is_text(column):
            column = pc.split_pattern_regex(pc.utf8_trim(column, "[]() \t\r\n"), r"[\s,;]+")
        cause = "it must be a list of finite numbers."
        column = self._cast(column, pa.large_list(pa.float32()), name, cause)
        lengths = np.asarray(pc.fill_null(pc.list_value_length(column), 0))
        self.refuse(lengths == 0, name, cause)
        if len(lengths):
            self.refuse(lengths != lengths[0], name, f"it must hold {lengths[0]} numbers, as in the first row.")
        vectors = vectors_from_arrow(column)
        self.refuse(~np.isfinite(vectors).all(axis=1), name, cause)
        return vectors

    def _column(self, name: str) -> pa.ChunkedArray:
        if self.table.column_names.count(name) > 1:
            raise McmotError(f"{self.origin} has two columns for `{name}`. Remove or rename one.")
        column = self.table[name]
        return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column

    def _fail(self, row: int, name: str, cause: str) -> NoReturn:
        value = self._column(name)[row : row + 1].to_pylist() or [None]
        shown = "empty" if str(value[0]).strip() in ("", "None") else f"{value[0]!r:.40}"
        raise McmotError(f"{self.where(row)}: `{name}` is {shown}, but {cause}")

    def _cast(self, column: pa.ChunkedArray, kind: pa.DataType, name: str, cause: str) -> pa.ChunkedArray:
        """Convert a column, or else bisect for the first cell that cannot be converted."""
        try:
            return column.cast(kind)
        except pa.ArrowException:
            low, high = 0, len(column)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                column[low:middle].cast(kind)
                low = middle
            except pa.ArrowException:
                high = middle
        self._fail(low, name, cause)

    def _spelled_numbers(self, name: str) -> np.ndarray:
        """Numbers as people write them: padded, with a decimal comma, or with grouped thousands."""
        text = pc.utf8_trim_whitespace(self._cast(self._column(name), pa.string(), name, "it must be a number."))
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        if self._decimal_mark is None:
            unclear = np.asarray(pc.fill_null(pc.match_substring_regex(text, r"^[-+]?\d+,\d{3}$"), False))
            self.refuse(unclear, name, "its comma could mark decimals or thousands. Write numbers as 1234.5.")
        mark = self._decimal_mark or "."
        group = f"[{'.' if mark == ',' else ','}' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
        grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d?\d?({group}\d{{3}})+([{mark}]\d*)?$")
        if pc.any(grouped).as_py():
            text = pc.if_else(grouped, pc.replace_substring_regex(text, group, ""), text)
        text = pc.if_else(pc.equal(text, ""), None, pc.replace_substring(text, mark, "."))
        return np.asarray(self._cast(text, pa.float64(), name, "it must be a number."))

    @cached_property
    def _has_decimal_commas(self) -> bool:
        texts = [column for column in self.table[:_SAMPLE_ROWS].columns if _is_text(column)]
        return any(pc.any(pc.match_substring(column, ",")).as_py() for column in texts) and self._decimal_mark == ","

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that most of the table's first numbers leave no doubt about."""
        sample = [pc.utf8_trim_whitespace(column) for column in self.table[:_SAMPLE_ROWS].columns if _is_text(column)]
        votes = {
            mark: sum(pc.sum(pc.match_substring_regex(column, pattern)).as_py() or 0 for column in sample)
            for mark, pattern in _SURELY_DECIMAL.items()
        }
        return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
