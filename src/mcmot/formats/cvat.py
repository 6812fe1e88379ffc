"""CVAT for video 1.1: one XML file a camera, whose frames count from 0."""

import re
from itertools import pairwise
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.errors import McmotError
from mcmot.formats.box_table import MAX_FRAME, TableFile
from mcmot.formats.delimited import fixed_point
from mcmot.formats.naming import Names
from mcmot.formats.scope import Scope
from mcmot.formats.xml_tree import Row, element_cells
from mcmot.io.locations import Location
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

ROOT = "annotations"
# CVAT renumbers tracks in each task, so the id that holds across cameras travels as an attribute.
ID_ATTRIBUTE = "vehicle_id"
DEFAULT_LABEL = "vehicle"

_RANGE_TAGS = ("start_frame", "stop_frame", "frame_filter")
_COLUMNS = {"x": "xtl", "y": "ytl", "x2": "xbr", "y2": "ybr"} | {
    key: key for key in ("frame", "id", "label", "rotation")
}
_HEAD = f'<?xml version="1.0" encoding="utf-8"?>\n<{ROOT}>\n  <version>1.1</version>\n'
_LABEL = (
    "<label><name>{}</name><type>rectangle</type><attributes><attribute>"
    f"<name>{ID_ATTRIBUTE}</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute></attributes></label>"
)
_BOX = (
    '    <box frame="{}" outside="{}" occluded="0" keyframe="1" xtl="{}" ytl="{}" xbr="{}" ybr="{}"'
    f' z_order="0"><attribute name="{ID_ATTRIBUTE}">{{}}</attribute></box>\n'
)


def read_tree(root: Element, file: Location, hints: Names) -> TableFile:
    """The visible boxes of every track, and the frames that the task holds."""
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
    scope = Scope(frames=_task_frames(root, file))
    cells.refuse(~scope.holds(frame + 1), "frame", "the task's start_frame, stop_frame and step leave that frame out.")
    if file.stem == ROOT and (video := Location(root.findtext("meta//source", "").strip()).stem):
        hints = (video, video)
    return TableFile(cells.with_column("frame", pa.array(frame + 1)), hints, scope)


def _task_frames(root: Element, file: Location) -> range | None:
    """The frames, from 1, that the task or the job shows to its labellers."""
    start, stop, rule = (root.findtext(f"meta//{tag}", "").strip() for tag in _RANGE_TAGS)
    if not (start or stop or rule):
        return None
    numbers = re.fullmatch(r"(\d{0,10}) (\d{0,10}) (?:step\s*=\s*([1-9]\d{0,9}))?", f"{start} {stop} {rule}")
    if numbers is None:
        raise McmotError(f"{file}: start_frame and stop_frame must be whole numbers, and frame_filter like step=10.")
    return range(int(start or 0) + 1, int(stop or MAX_FRAME) + 2, int(numbers[3] or 1))


def text(boxes: Boxes, name: str, frames: Frames | None) -> bytes:
    """One camera's file. CVAT draws a track on until it is marked `outside`, so each unbroken run ends with that."""
    boxes = boxes.take(np.lexsort((boxes.frame, boxes.ids)))
    if frames is None:
        step = boxes.frame // max(np.gcd.reduce(np.diff(np.unique(boxes.frame))), 1)
    else:
        step = np.searchsorted(frames.frame, boxes.frame)
    last = int((boxes if frames is None else frames).frame.max(initial=1))
    begins = np.diff(boxes.ids, prepend=boxes.ids[:1] - 1) != 0
    run_ends = np.append(begins[1:] | (np.diff(step) != 1), True)[: len(boxes)] & (boxes.frame < last)
    labels = [_escaped(label) for label in _commonest_labels(boxes, np.cumsum(begins) - 1)]
    task = (
        f"<name>{_escaped(name)}</name><size>{last}</size><mode>interpolation</mode><start_frame>0</start_frame>"
        f"<stop_frame>{last - 1}</stop_frame><labels>{''.join(map(_LABEL.format, sorted({*labels})))}</labels>"
    )
    lines, starts = _box_lines(boxes, run_ends)
    pieces = [f"{_HEAD}  <meta><task>{task}</task></meta>\n".encode()]
    bounds = starts[np.append(np.flatnonzero(begins), len(boxes))].tolist()
    for number, (label, (start, stop)) in enumerate(zip(labels, pairwise(bounds), strict=True)):
        pieces += [
            f'  <track id="{number}" label="{label}" source="auto">\n'.encode(),
            lines[start:stop],
            b"  </track>\n",
        ]
    return b"".join([*pieces, f"</{ROOT}>\n".encode()])


def _box_lines(boxes: Boxes, run_ends: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Every box's line, then one marked `outside` where a run ends; and the (N + 1,) offsets at which boxes begin."""
    if not len(boxes):
        return b"", np.zeros(1, np.int64)
    row = np.repeat(np.arange(len(boxes)), 1 + run_ends)
    outside = (np.diff(row, prepend=-1) == 0).astype(np.int64)
    near = boxes.xywh[row, :2]
    corners = [fixed_point(values, 2) for values in (*near.T, *(near + np.maximum(boxes.xywh[row, 2:], 0.02)).T)]
    values = [pa.array(boxes.frame[row] - 1 + outside), pa.array(outside), *corners, pa.array(boxes.ids[row])]
    words = [pa.scalar(text, pa.large_string()) for text in (*_BOX.split("{}"), "")]
    filled = [part for word, column in zip(words, values, strict=False) for part in (word, column.cast(word.type))]
    _, offsets, data = pc.binary_join_element_wise(*filled, *words[-2:]).buffers()
    starts = np.frombuffer(offsets, np.int64)[np.append(np.flatnonzero(outside == 0), len(row))]
    return data.to_pybytes(), starts


def _commonest_labels(boxes: Boxes, track: np.ndarray) -> list[str]:
    """For each track, numbered from 0."""
    names = [DEFAULT_LABEL, *(() if boxes.label is None else boxes.label.categories)]
    code = 0 if boxes.label is None else boxes.label.codes + np.int64(1)
    votes = np.bincount(track * len(names) + code, minlength=(track.max(initial=-1) + 1) * len(names))
    return [names[winner] for winner in votes.reshape(-1, len(names)).argmax(axis=1)]


def _escaped(name: str) -> str:
    """Fit for an element's text or an attribute. XML has no way to write control characters."""
    return escape(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", name), {'"': "&quot;"})
