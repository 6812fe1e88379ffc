"""XML as elements that remember their lines."""

from collections.abc import Mapping, Sequence
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.cells import Cells
from mcmot.io.locations import Location

_LINE = " line"  # No attribute's name has a space.

Row = tuple[Element, Mapping[str, str | None]]


def read_xml(file: Location) -> Element:
    """The root element. Entities are refused: a few lines of them can fill the memory."""

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise McmotError(f"{file}, line {parser.CurrentLineNumber} declares the entity `{name}`. Remove it.")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, own: builder.start(tag, {**own, _LINE: str(parser.CurrentLineNumber)})
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(file.read_bytes(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise McmotError(f"{file} is not valid XML: {error}.") from error
    return builder.close()


def element_cells(file: Location, rows: Sequence[Row], columns: Mapping[str, str]) -> Cells:
    """A table of the rows' values, where `columns` gives each column's key. A row is named by its element's line."""
    table = {name: pa.array([values.get(key) for _, values in rows], pa.string()) for name, key in columns.items()}
    return Cells(pa.table(table), str(file), lambda row: f"line {rows[row][0].get(_LINE)}")
