"""CSV and its relatives, as spreadsheets and people save them."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from mcmot.errors import McmotError
from mcmot.formats.cells import Cells, plain_headers
from mcmot.formats.names import FLOAT_NAME, cell_text, from_cell_text
from mcmot.io.locations import Location

_SEPARATORS = ",;\t| "
_HEAD_BYTES = 65_536
_HEAD_LINES = 100
_NUMBER = re.compile(r'\s*"?[-+]?(\d+([.,]\d*)?|[.,]\d+|nan)(e[-+]?\d+)?"?\s*', re.IGNORECASE)


class TextCells(Cells):
    """Cells of a text file, where names may be padded or guarded against spreadsheets."""

    def read_names(self, texts: list[str]) -> list[str]:
        texts = [text.strip() for text in texts]
        if all(FLOAT_NAME.fullmatch(text) for text in texts):  # A column of whole numbers, saved as floats.
            return [text.removesuffix(".0") for text in texts]
        return [from_cell_text(text) for text in texts]


def read_text_table(location: Location, required: Set[str], aliases: Mapping[str, str] | None = None) -> Cells:
    """The rows under the first line that names the `required` columns, as text, without blank rows."""
    return parse_text_table(location.read_bytes(), str(location), required, aliases or {})


def parse_text_table(
    data: bytes, origin: str, required: Set[str], aliases: Mapping[str, str], optional: Set[str] = frozenset()
) -> Cells:
    """`read_text_table` for bytes at hand. Of lines that could be the header, that with most `optional` columns is."""
    lines = _first_lines(data, origin)
    readings = [
        (
            number,
            separator,
            plain_headers(next(csv.reader([line], delimiter=separator, skipinitialspace=True)), aliases),
        )
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    # `max` takes the first of equals: the first line that names the most, with the commonest separator.
    number, separator, names = max(
        readings, key=lambda reading: [len(own & {*reading[2]}) for own in (required, optional)], default=(0, ",", [])
    )
    if missing := sorted(required - {*names}):
        nearest = f"Line {number + 1} lacks {', '.join(missing)}." if required & {*names} else "No line names them."
        raise McmotError(f"{origin} needs a header with the columns {', '.join(sorted(required))}. {nearest}")
    return _parse_rows(data, origin, names, separator, skip=number + 1)


def parse_headerless(data: bytes, origin: str, header_word: str) -> Cells | None:
    """The rows from the first line that is mostly numbers, as `column 1`, ...; None if a header comes before it."""
    for number, line in enumerate(_first_lines(data, origin)):
        for separator in ";\t, ":
            values = line.split(separator.strip(" ") or None)
            if len(values) > 2 and any(value.strip(' "').lower().startswith(header_word) for value in values):
                return None
            if sum(bool(_NUMBER.fullmatch(value)) for value in values) > max(len(values) / 2, 2):
                cells = _parse_rows(data, origin, [f"column {n + 1}" for n in range(len(values))], separator, number)
                return cells if values[-1].strip() else replace(cells, table=cells.table.remove_column(len(values) - 1))
    return None


def decoded(data: bytes, origin: str) -> str:
    """UTF-8 text, less a byte-order mark and a last character that is cut short."""
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError as error:
        raise _not_utf8(origin) from error
    if "\0" in text:
        raise _not_utf8(origin)
    return text


def _first_lines(data: bytes, origin: str) -> list[str]:
    return re.split(r"\r\n?|\n", decoded(data[:_HEAD_BYTES], origin))[:_HEAD_LINES]


def _parse_rows(data: bytes, origin: str, names: Sequence[str], separator: str, skip: int) -> Cells:
    """The rows after the first `skip` lines, as text columns of these names."""
    if separator == " ":
        data = re.sub(rb"(?m)^[ \t]+|[ \t]+(?=[ \t\r\n]|\Z)", b"", data).replace(b"\t", b" ")
    if not data.endswith(b"\n"):
        data += b"\n"
    try:
        table = pacsv.read_csv(
            pa.BufferReader(data),
            pacsv.ReadOptions(column_names=names, skip_rows=skip, block_size=1 << 24),
            pacsv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.replace(separator, "").strip() else "skip",
            ),
            pacsv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise _explain(error, data, origin, len(names), separator, skip) from error

    def locate(row: int) -> str:
        return f"line {next(islice(_records(data, separator, skip), row, None), ('?',))[0]}"

    cells = TextCells(table, origin, locate)
    blank = np.ones(len(cells), bool)
    for column in table.columns:
        if blank.any():
            blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), ""))
    return TextCells(table.filter(~blank), origin, locate) if blank.any() else cells


def _records(data: bytes, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row that is not blank. It is slow, and serves messages only."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace", newline="")
    reader = csv.reader(islice(lines, skip, None), delimiter=separator)
    start = skip + 1
    try:
        for record in reader:
            if "".join(record).strip():
                yield start, record
            start = skip + reader.line_num + 1
    except csv.Error:  # A quote that is never closed swallows the rest of the file.
        yield start, []


def _explain(error: Exception, data: bytes, origin: str, width: int, separator: str, skip: int) -> McmotError:
    for line, record in _records(data, separator, skip):
        if any("\N{REPLACEMENT CHARACTER}" in cell for cell in record):
            return _not_utf8(f"{origin}, line {line},")
        if len(record) != width:
            return McmotError(
                f"{origin}, line {line} has {len(record)} cells where the table has {width} columns: "
                f"{separator.join(record)!r:.80}. Mend or remove that line, and check its quotes."
            )
    return McmotError(f"{origin} is not a readable table: {error}")


def _not_utf8(place: str) -> McmotError:
    return McmotError(f'{place} is not UTF-8 text. Save the table as "CSV UTF-8".')


def write_csv(table: pa.Table, file: Location) -> None:
    """Write UTF-8 CSV in which no text is a formula to a spreadsheet. NaN becomes an empty cell."""
    safe = pa.table([_safe_column(column) for column in table.columns], list(map(cell_text, table.column_names)))
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(safe.column_names)
    with file.writing() as stream:
        stream.write(header.getvalue().encode())
        pacsv.write_csv(safe, stream, pacsv.WriteOptions(include_header=False))


def _safe_column(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column)
    if column.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(column.type):
        encoded = column.cast(pa.string()).combine_chunks().dictionary_encode()
        return pa.array(map(cell_text, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
    return column


def fixed_point(values: np.ndarray, digits: int) -> pa.Array:
    """Numbers that are written with exactly this many decimals."""
    return pa.array(np.ascontiguousarray(values)).cast(pa.decimal128(38, digits), safe=False)


def headerless_text(columns: Sequence[np.ndarray | pa.Array], separator: str) -> bytes:
    """Rows of numbers."""
    stream = pa.BufferOutputStream()
    options = pacsv.WriteOptions(include_header=False, delimiter=separator)
    pacsv.write_csv(pa.table(list(columns), [""] * len(columns)), stream, options)
    return stream.getvalue().to_pybytes()
