"""Users' names in file names and spreadsheets: harmless there, and unchanged when read back."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

_UNSAFE_IN_FILE_NAME = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*%]|^[.~ -]|[. ]\Z|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)).', re.IGNORECASE
)
FLOAT_NAME = re.compile(r"[0-9]+\.0")
_FORMULA = re.compile(rf"'*([=+\-@\s]|{FLOAT_NAME.pattern}\Z)")


def file_name(name: str) -> str:
    """The name with each character that a file system would act on written as %XX."""
    return _UNSAFE_IN_FILE_NAME.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)


def from_file_name(name: str) -> str:
    """The inverse of `file_name`. Other tools' names stay as they are, also with a % in them."""
    return plain if file_name(plain := unquote(name)) == name else name


def respelled(names: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Names that differ only in how their accents are stored, as on macOS, take the known spelling, else the first."""
    spellings = {unicodedata.normalize("NFC", name): name for name in known}
    exact = set(spellings.values())
    return [name if name in exact else spellings.setdefault(unicodedata.normalize("NFC", name), name) for name in names]


def cell_text(name: str) -> str:
    """The name behind an apostrophe, where a spreadsheet would take it for a formula or drop a part of it."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_cell_text(text: str) -> str:
    """The inverse of `cell_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
