"""UA-DETRAC's XML."""

from xml.etree.ElementTree import Element

import numpy as np

from mcmot.formats.box_table import TableFile
from mcmot.formats.naming import Names
from mcmot.formats.scope import Scope
from mcmot.formats.xml_tree import Row, element_cells
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX

ROOT = "sequence"
_PLACE = dict(zip(BOX, ("left", "top", "width", "height"), strict=True))


def read_tree(root: Element, file: Location, hints: Names) -> TableFile:
    """A sequence is a recording of one camera. Its ignored regions hold for every frame."""
    rows: list[Row] = [
        (target, {key: value for own in (*target, frame, target) for key, value in own.items()})
        for frame in root.iterfind("frame")
        for target in frame.iterfind("target_list/target")
    ]
    cells = element_cells(file, rows, {"frame": "num", "id": "id", **_PLACE, "label": "vehicle_type"})
    regions = element_cells(file, [(box, box.attrib) for box in root.iterfind("ignored_region/box")], _PLACE)
    name = root.get("name") or hints[1]
    scope = Scope(regions=np.column_stack([np.zeros(len(regions)), *map(regions.numbers, BOX)]))
    return TableFile(cells, (name, name), scope)
