"""Guards that keep commands from overwriting files that mcmot did not write."""

import json
from collections.abc import Iterable

from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place

_LEDGER = ".mcmot-files.json"


def check_folder(out: Place, names: Iterable[str]) -> Location:
    """Refuse a folder in which one of these names is taken by a file that is not mcmot's. Writes nothing."""
    folder = Location.of(out)
    if folder.exists() and not folder.is_folder():
        raise McmotError(f"{folder} is a file, but the output is a folder. Give --out another name.")
    own = _written(folder)
    for name in names:
        if name not in own and (folder / name).exists():
            raise McmotError(
                f"{folder / name} exists and mcmot did not write it. Move it, or give --out another folder."
            )
    return folder


def claim_folder(out: Place, names: Iterable[str]) -> Location:
    """`check_folder`, then record the names as mcmot's, so that a later run may replace them."""
    names = set(names)
    folder = check_folder(out, names)
    (folder / _LEDGER).write_bytes(json.dumps(sorted(_written(folder) | names)).encode())
    return folder


def claim_file(out: Place, *, overwrite: bool) -> Location:
    """Refuse to replace a lone file unless the user said so."""
    file = Location.of(out)
    if file.is_folder():
        raise McmotError(f"{file} is a folder, but the output is one file. Give --out a file name.")
    if file.exists() and not overwrite:
        raise McmotError(f"{file} exists. Give --out another name, or add --overwrite.")
    return file


def _written(folder: Location) -> set[str]:
    ledger = folder / _LEDGER
    try:
        return set(json.loads(ledger.read_bytes())) if ledger.exists() else set()
    except (ValueError, TypeError) as error:
        raise McmotError(f"{ledger} is damaged. Give --out another folder.") from error
