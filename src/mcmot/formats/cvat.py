"""CVAT for video 1.1: one XML file a camera, whose frames count from 0."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.naming import Names
from mcmot.formats.xml_tree import Row, element_cells
from mcmot.io.locations import Location
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

ROOT = "annotations"
# CVAT renumbers tracks in each task, so the id that holds across cameras travels as an attribute.
ID_ATTRIBUTE = "vehicle_id"
DEFAULT_LABEL = "vehicle"

_COLUMNS = {"x": "xtl", "y": "ytl", "x2": "xbr", "y2": "ybr"} | {
    key: key for key in ("frame", "id", "label", "rotation")
}
_LABEL = (
    "<label><name>{}</name><type>rectangle</type><attributes><attribute>"
    f"<name>{ID_ATTRIBUTE}</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute></attributes></label>"
)
_BOX = (
    '    <box frame="{}" outside="{}" occluded="0" keyframe="1" xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}"'
    f' z_order="0"><attribute name="{ID_ATTRIBUTE}">{{}}</attribute></box>'
)


def read_tree(root: Element, file: Location, hints: Names) -> TableFile:
    """The visible boxes of every track."""
    tracks = root.findall("track")
    if root.find("image") is not None or len({track.get("task_id") for track in tracks}) > 1:
        raise McmotError(f'{file} holds images or several tasks. Export each task as "CVAT for video 1.1".')
    boxes = [(track, box) for track in tracks for box in track.findall("box") if box.get("outside") != "1"]
    own_ids = [box.findtext(f"attribute[@name='{ID_ATTRIBUTE}']") for _, box in boxes]
    rows: list[Row] = [(box, {**track.attrib, **box.attrib}) for track, box in boxes]
    if any(own_ids):
        rows = [(box, {**values, "id": own}) for (box, values), own in zip(rows, own_ids, strict=True)]
    cells = element_cells(file, rows, _COLUMNS)
    cells.refuse(np.nan_to_num(cells.numbers("rotation", optional=True)) != 0, "rotation", "boxes must be upright.")
    frame = cells.whole_numbers("frame")
    cells.refuse(frame < 0, "frame", "CVAT's frames count from 0.")
    cells = replace(cells, table=cells.table.drop_columns("frame").append_column("frame", pa.array(frame + 1)))
    if file.stem == ROOT and (video := Location(root.findtext("meta//source", "").strip()).stem):
        hints = (video, video)
    return TableFile(cells, hints)


def text(boxes: Boxes, name: str, frames: Frames | None) -> bytes:
    """One camera's file. CVAT draws a track on until it is marked `outside`, so each unbroken run ends with that."""
    boxes = boxes.take(np.lexsort((boxes.frame, boxes.ids)))
    if frames is None:
        step = boxes.frame // max(np.gcd.reduce(np.diff(np.unique(boxes.frame))), 1)
    else:
        step = np.searchsorted(frames.frame, boxes.frame)
    last = int((boxes if frames is None else frames).frame.max(initial=1))
    starts = np.flatnonzero(np.diff(boxes.ids, prepend=boxes.ids[:1] - 1))
    run_ends = np.append((np.diff(boxes.ids) != 0) | (np.diff(step) != 1), True)[: len(boxes)] & (boxes.frame < last)
    corners = np.hstack([boxes.xywh[:, :2], boxes.xywh[:, :2] + np.maximum(boxes.xywh[:, 2:], 0.02)]).tolist()
    frame, ids = boxes.frame.tolist(), boxes.ids.tolist()
    lines, labels = [], set()
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], len(boxes)], strict=False)):
        labels.add(label := _escaped(_commonest_label(boxes, slice(start, stop))))
        lines.append(f'  <track id="{number}" label="{label}" source="auto">')
        for row in range(start, stop):
            lines.append(_BOX.format(frame[row] - 1, 0, *corners[row], ids[row]))
            if run_ends[row]:
                lines.append(_BOX.format(frame[row], 1, *corners[row], ids[row]))
        lines.append("  </track>")
    task = (
        f"<name>{_escaped(name)}</name><size>{last}</size><mode>interpolation</mode><start_frame>0</start_frame>"
        f"<stop_frame>{last - 1}</stop_frame><labels>{''.join(map(_LABEL.format, sorted(labels)))}</labels>"
    )
    head = ['<?xml version="1.0" encoding="utf-8"?>', f"<{ROOT}>", "  <version>1.1</version>"]
    return "\n".join([*head, f"  <meta><task>{task}</task></meta>", *lines, f"</{ROOT}>\n"]).encode()


def _commonest_label(boxes: Boxes, rows: slice) -> str:
    if boxes.label is None:
        return DEFAULT_LABEL
    code = int(np.bincount(boxes.label.codes[rows].astype(np.int64) + 1).argmax())
    return boxes.label.categories[code - 1] if code else DEFAULT_LABEL


def _escaped(name: str) -> str:
    """Fit for an element's text or an attribute. XML has no way to write control characters."""
    return escape(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", name), {'"': "&quot;"})
