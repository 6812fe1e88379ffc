"""Telling which format a file or a folder has."""

import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats import aicup, cityflow, coco, cvat, detrac, motchallenge, yolo
from mcmot.formats.box_table import ALIASES, REQUIRED, TableFile, typed_cells
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import parse_headerless, parse_text_table
from mcmot.formats.names import from_file_name
from mcmot.formats.naming import Names, Setting
from mcmot.formats.xml_tree import read_xml
from mcmot.io.locations import Location
from mcmot.io.outputs import UNFINISHED_FILE, check_finished

_TABLES = (".csv", ".tsv", ".txt", ".xml", ".parquet")


def read_table_files(place: Location, setting: Setting) -> list[TableFile]:
    """One table for each file, or for each camera of a format that has rules or sizes for each."""
    files = _box_files(place) if place.is_folder() else [place]
    if files == [place] and place.info().size == 0:
        raise McmotError(f"{place} is empty.")
    sequences = [file for file in files if motchallenge.is_in_sequence(file)]
    if sequences:
        files = [file for file in sequences if file.stem == "gt"] or sequences
    elif labels := yolo.label_files(files):
        return yolo.read_files(labels, place, setting)
    return [table for file in files for table in _read_file(file, _hints(file, place), setting)]


def _box_files(folder: Location) -> list[Location]:
    if (folder / "mcmot-store.json").exists():
        raise McmotError(f"{folder} is a store, not a table. Run `mcmot track` on it, and give that --out folder.")
    found = sorted(
        file
        for file, info in folder.entries(recursive=True).items()
        if info.is_file and "/." not in file.path[len(folder.path) :]
    )
    for own in (folder.parent, *(file.parent for file in found if file.name == UNFINISHED_FILE)):
        check_finished(own)
    tables = [file for file in found if file.suffix in _TABLES and not motchallenge.is_class_list(file)]
    if files := tables or [file for file in found if file.suffix == ".json"]:  # Beside tables, JSON is about them.
        return files
    raise McmotError(f"{folder} holds no boxes: it has no {', '.join(_TABLES)} or .json file.")


def _hints(file: Location, root: Location) -> Names:
    """`<recording>/<camera>.txt` and `<recording>/<camera>/gt/gt.txt`; a file or a sequence alone is both."""
    if motchallenge.is_in_sequence(file):
        folder = file.parent.parent
        in_recording = motchallenge.sequence_file(file.parent) is None and len(folder.path) > len(root.path)
        recording, camera = folder.parent.name if in_recording else folder.name, folder.name
    else:
        recording, camera = file.stem if root in (file, file.parent) else file.parent.name, file.stem
    return from_file_name(recording), from_file_name(camera)


def _read_file(file: Location, hints: Names, setting: Setting) -> list[TableFile]:
    if file.suffix == ".parquet":
        return [TableFile(typed_cells(file.read_parquet(), str(file)), hints)]
    if file.suffix == ".json":
        return coco.read_file(file, hints, setting)
    if file.suffix == ".xml":
        root = read_xml(file)
        for reader in (cvat, detrac):
            if root.tag == reader.ROOT:
                return [reader.read_tree(root, file, hints)]
        raise McmotError(f"{file} begins with <{root.tag}>, so it is neither CVAT's nor UA-DETRAC's XML.")
    data = file.read_bytes()
    cells = _numeric_rows(data, file) if file.suffix == ".txt" else None
    if cells is None:
        return [TableFile(parse_text_table(data, str(file), REQUIRED, ALIASES), hints)]
    if cityflow.fits(cells):
        return cityflow.read_rows(cells, file, hints, setting)
    table = motchallenge.read_rows(cells, file, hints, setting.role)
    if setting.frames is not None and aicup.is_submission(table, setting):
        return [aicup.split_cameras(table, setting.frames)]
    is_truth = setting.role == "labels" and motchallenge.is_in_sequence(file)
    return [cityflow.with_rules(table, file) if is_truth else table]


def _numeric_rows(data: bytes, file: Location) -> Cells | None:
    """The rows of a text file with no header. An empty one in a folder is a camera that saw nothing."""
    if not data or data.isspace():
        return Cells(pa.table(dict.fromkeys(motchallenge.COLUMNS, pa.array([], pa.string()))), str(file), str)
    cells = parse_headerless(data, str(file), "frame")
    if cells is not None and not 6 <= cells.table.num_columns <= len(motchallenge.COLUMNS):
        raise McmotError(
            f"{file} has no header and {cells.table.num_columns} columns. MOTChallenge text has 6 to 10 "
            "(frame, id, x, y, w, h, ...) and CityFlow has 9. Any other table needs a header."
        )
    return cells
