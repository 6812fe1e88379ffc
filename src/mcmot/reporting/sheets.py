"""Tables on a workbook's sheets. Text is always written as text, so no name becomes a formula, a number or a link."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, BinaryIO

import numpy as np
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from mcmot.errors import McmotError

MAX_ROWS = 1_048_575
_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#24405E", "text_wrap": True, "valign": "vcenter"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16},
    "heading": {"bold": True, "font_size": 12, "font_color": "#24405E"},
    "warning": {"font_color": "#B00020"},
    "note": {"font_color": "#555555"},
    "text header": _HEADER,
    "figure header": _HEADER | {"align": "right"},
    "text": {},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss", "align": "left"},
    "elapsed": {"num_format": "[h]:mm:ss", "align": "left"},
}


class Sheets:
    """A workbook that is being written to a stream."""

    def __init__(self, stream: BinaryIO) -> None:
        self.book = xlsxwriter.Workbook(stream, {"in_memory": True})
        self.styles = {name: self.book.add_format(style) for name, style in _STYLES.items()}

    def add(self, name: str) -> Worksheet:
        """An empty sheet that prints one page wide."""
        sheet = self.book.add_worksheet(name)
        sheet.set_landscape()
        sheet.set_header("&C&A")
        sheet.fit_to_pages(1, 0)
        return sheet

    def add_table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """A sheet that is one table, if that has rows."""
        if len(rows) > MAX_ROWS:
            raise McmotError(
                f"The sheet {name!r} would have {len(rows):,} rows, and a workbook holds {MAX_ROWS:,}. Give a longer "
                "--interval-seconds, or export the tables as CSV."
            )
        if not rows:
            return
        sheet = self.add(name)
        self.table(sheet, 0, header, rows)
        for column, title in enumerate(header):
            longest = max(len(str(row[column])) for row in rows[:: len(rows) // 500 + 1])
            sheet.set_column(column, column, min(max(longest + 2, len(title) + 4), 40))
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, len(rows), len(header) - 1)

    def table(self, sheet: Worksheet, top: int, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> int:
        """Write a table from row `top`, and return the row after the empty one below it."""
        for column, title in enumerate(header):
            is_figure = bool(rows) and isinstance(rows[0][column], int | float | np.number)
            sheet.write_string(top, column, title, self.styles["figure header" if is_figure else "text header"])
        for n, row in enumerate(rows, top + 1):
            self.row(sheet, n, row)
        return top + len(rows) + 2

    def row(self, sheet: Worksheet, number: int, values: Iterable[Any], style: str = "text") -> int:
        """Write one row, with its text in a style, and return the next one's number."""
        for column, value in enumerate(values):
            if isinstance(value, str):
                sheet.write_string(number, column, value, self.styles[style])
            elif isinstance(value, datetime | timedelta):
                sheet.write_datetime(
                    number, column, value, self.styles["moment" if isinstance(value, datetime) else "elapsed"]
                )
            elif not math.isnan(value):
                sheet.write_number(number, column, value)
        return number + 1
