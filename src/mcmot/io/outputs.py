"""Guards that keep commands from losing a file that mcmot did not write, or that was edited since.

A hidden ledger in each output folder lists mcmot's files, with a digest of what it wrote.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping
from itertools import count

from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place

UNFINISHED_FILE = "UNFINISHED-EXPORT"
_LEDGER = ".mcmot-files.json"
_EARLIER = ".earlier-export"  # hidden, so that it is not read as a part of the export
_CHUNK_BYTES = 2**24

Ledger = dict[str, list[str]]  # by name, the digests that the file may have; none where they were not recorded

log = logging.getLogger(__name__)


def check_folder(out: Place, names: Iterable[str]) -> Location:
    """Refuse a folder in which one of these names is taken by a file that is not mcmot's. Writes nothing."""
    folder = Location.of(out)
    if folder.exists() and not folder.is_folder():
        raise McmotError(f"{folder} is a file, but the output is a folder. Give --out another name.")
    own = _read_ledger(folder)
    for name in names:
        if name not in own and (folder / name).exists():
            raise McmotError(
                f"{folder / name} exists and mcmot did not write it. Move it, or give --out another folder."
            )
    return folder


def claim_folder(out: Place, names: Iterable[str]) -> Location:
    """`check_folder`, then record the names as mcmot's. A file that was edited since `seal_files` gets a copy."""
    names = sorted(set(names))
    folder = check_folder(out, names)
    ledger = _read_ledger(folder)
    for name in names:
        if ledger.get(name) and _differs(folder / name, ledger[name]):
            _keep_copy(folder / name)
    _write_ledger(folder, ledger | {name: [] for name in names})
    return folder


def seal_files(folder: Location, names: Iterable[str]) -> None:
    """Record what these claimed files hold, so that an edit will be known."""
    _write_ledger(folder, _read_ledger(folder) | {name: [_file_digest(folder / name)] for name in names})


def write_own_file(folder: Location, name: str, content: bytes) -> Location:
    """Claim, write and seal one file."""
    file = claim_folder(folder, [name]) / name
    file.write_bytes(content)
    seal_files(folder, [name])
    return file


def replace_export(out: Place, files: Mapping[str, bytes], suffix: str, *, overwrite: bool) -> Location:
    """Make these the folder's only exported files of their kind. Edited ones are replaced only on `overwrite`.

    Those whose digest was not recorded may have been edited, so they get a copy.
    """
    folder = check_folder(out, files)
    ledger = _read_ledger(folder)
    digests = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
    # A ledger that names a file outside its folder is not followed there.
    earlier = [name for name in ledger if name.endswith(suffix) and (folder / name).path.startswith(f"{folder.path}/")]
    either = {name: ledger.get(name, []) + digests.get(name, []) for name in (*earlier, *files)}
    changed = [] if overwrite else [name for name in earlier if _differs(folder / name, either[name])]
    if edited := [name for name in changed if ledger[name]]:
        more = f" and {len(edited) - 1} more" if len(edited) > 1 else ""
        raise McmotError(
            f"{folder / edited[0]}{more} has been edited since mcmot wrote it. Give --out another folder, or add "
            "--overwrite."
        )
    if changed:
        copies = next(own for n in count(1) if not (own := folder / f"{_EARLIER}-{n}").exists())
        for name in changed:
            _copy(folder / name, copies / name)
        log.warning(f"It is not known whether the earlier export was edited, so a copy is kept in {copies}.")
    _write_ledger(folder, ledger | either)
    (folder / UNFINISHED_FILE).write_bytes(b"This export is being written, or was stopped. Run `mcmot export` again.\n")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    if stale := [folder / name for name in earlier if name not in files and (folder / name).exists()]:
        log.warning(f"Removed {len(stale):,} file(s) of an earlier export that this one lacks, such as {stale[0]}.")
    for file in stale:
        file.delete()
    _write_ledger(folder, {name: own for name, own in ledger.items() if name not in either} | digests)
    (folder / UNFINISHED_FILE).delete()
    return folder


def check_finished(folder: Location) -> None:
    """Refuse to read a folder whose export was stopped."""
    if (folder / UNFINISHED_FILE).exists():
        raise McmotError(f"The export into {folder} was stopped before its end. Run `mcmot export` again.")


def claim_file(out: Place, *, overwrite: bool) -> Location:
    """Refuse to replace a lone file unless the user said so."""
    file = Location.of(out)
    if file.is_folder():
        raise McmotError(f"{file} is a folder, but the output is one file. Give --out a file name.")
    if file.exists() and not overwrite:
        raise McmotError(f"{file} exists. Give --out another name, or add --overwrite.")
    return file


def _differs(file: Location, digests: list[str]) -> bool:
    return file.info().is_file and _file_digest(file) not in digests


def _file_digest(file: Location) -> str:
    hasher = hashlib.sha256()
    with file.reading() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            hasher.update(chunk)
    return hasher.hexdigest()


def _keep_copy(file: Location) -> None:
    copies = (file.parent / f"{file.stem}.edited-{n}{file.suffix}" for n in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    _copy(file, copy)
    log.warning(f"{file} has changed since mcmot wrote it, so it is kept as {copy.name}.")


def _copy(file: Location, copy: Location) -> None:
    with file.reading() as source, copy.writing() as target:
        target.upload(source)


def _read_ledger(folder: Location) -> Ledger:
    file = folder / _LEDGER
    try:
        listed = json.loads(file.read_bytes()) if file.exists() else {}
        # Version 1 listed the names alone.
        return {str(name): list(listed[name]) if isinstance(listed, dict) else [] for name in listed}
    except (ValueError, TypeError) as error:
        raise McmotError(f"{file} is damaged. Give --out another folder.") from error


def _write_ledger(folder: Location, ledger: Ledger) -> None:
    (folder / _LEDGER).write_bytes(json.dumps(ledger, sort_keys=True).encode())
