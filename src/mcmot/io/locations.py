"""Files and folders named by a path or a `pyarrow.fs` URI."""

import os
import posixpath
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from mcmot.errors import DamagedError, McmotError

_URI = re.compile(r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]+)://(?P<host>[^/?]*)(?P<path>[^?]*)(?P<options>\?.*)?", re.DOTALL)
_CREDENTIALS = re.compile(
    r"^[^/]*//[^/?@:]*:(?![0-9]{1,5}/).*@"  # a user and a password, where what follows the colon is no port
    r"|^(s3|gc?s)://[^/?]*:.*@"  # a bucket has no port
    r"|^(s3|gc?s|https?)://[^/?]*@"  # a lone token
    r"|[?&][\w-]*(sig|secret|token|passw|key)[\w-]*=",  # a secret among the options
    re.IGNORECASE,
)
_DRAFT = re.compile(r"\.[0-9a-f]{32}\.draft")
_DRAFT_SECONDS = 24 * 3600
_RAY_JOB_FOLDER = "/runtime_resources/working_dir_files/"


@cache
def _filesystem(root: str) -> tuple[pafs.FileSystem, str]:
    try:
        return pafs.FileSystem.from_uri(root)
    except (OSError, pa.ArrowException) as error:
        raise McmotError(f"Cannot reach {root}: {error}") from error


def _at_home(path: str | os.PathLike[str]) -> Path:
    """A leading `~` stays as it is where there is no such home, as in `~$draft.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@dataclass(frozen=True, order=True)
class Location:
    """An absolute path, on this machine or under a URI's root. `str()` gives what `Location.of` reads back."""

    path: str
    root: str = ""  # "s3://bucket", or "" on this machine
    options: str = ""  # a URI's query, such as "?region=eu-west-1"

    @staticmethod
    def of(place: "Place") -> "Location":
        """From what a user types."""
        if isinstance(place, Location):
            return place
        uri = _URI.fullmatch(os.fspath(place))
        if uri is None or uri["scheme"].lower() == "file":
            return Location(Path(os.path.normpath(_at_home(uri["path"] if uri else place).absolute())).as_posix())
        if _CREDENTIALS.search(uri[0]):
            raise McmotError(
                "A URI must not hold credentials, because logs and manifests repeat it. Put them where the storage's "
                "own tools look: for S3, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials."
            )
        return Location(uri["path"].rstrip("/"), f"{uri['scheme'].lower()}://{uri['host']}", uri["options"] or "")

    def __str__(self) -> str:
        return self.root + self.path + self.options

    def __truediv__(self, name: str) -> "Location":
        return Location(posixpath.normpath(posixpath.join(self.path or "/", name)), self.root, self.options)

    def resolve(self, place: str) -> "Location":
        """A place named in a file of this folder: relative names count from here."""
        return Location.of(place) if _URI.fullmatch(place) or _at_home(place).is_absolute() else self / place

    @property
    def is_local(self) -> bool:
        return not self.root

    @property
    def name(self) -> str:
        return posixpath.basename(self.path) or self.root.partition("://")[2]

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        """The extension in lower case, with its dot."""
        return posixpath.splitext(self.name)[1].lower()

    @property
    def parent(self) -> "Location":
        return Location(posixpath.dirname(self.path), self.root, self.options)

    @contextmanager
    def _using(self, verb: str) -> Iterator[tuple[pafs.FileSystem, str]]:
        filesystem, base = (pafs.LocalFileSystem(), "") if self.is_local else _filesystem(self.root + self.options)
        try:
            yield filesystem, base.rstrip("/") + self.path
        except FileNotFoundError as error:
            raise McmotError(f"Cannot {verb} {self}: it does not exist.") from error
        except OSError as error:
            raise McmotError(f"Cannot {verb} {self}: {os.strerror(error.errno) if error.errno else error}") from error

    def info(self) -> pafs.FileInfo:
        """Type, size and modification time."""
        with self._using("look at") as (filesystem, path):
            return filesystem.get_file_info(path)

    def exists(self) -> bool:
        return self.info().type != pafs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == pafs.FileType.Directory

    def entries(self, *, recursive: bool = False) -> dict["Location", pafs.FileInfo]:
        """What a folder holds, in no order; nothing where the folder is missing."""
        with self._using("list") as (filesystem, path):
            found = filesystem.get_file_info(pafs.FileSelector(path, allow_not_found=True, recursive=recursive))
        skip = len(path.rstrip("/"))
        return {Location(self.path.rstrip("/") + info.path[skip:], self.root, self.options): info for info in found}

    def open(self) -> pa.NativeFile:
        """For reading, with seeks."""
        with self._using("read") as (filesystem, path):
            return filesystem.open_input_file(path)

    @contextmanager
    def reading(self) -> Iterator[pa.NativeFile]:
        """`open`, for a block in which a failed read is a `McmotError` too."""
        with self._using("read") as (filesystem, path), filesystem.open_input_file(path) as file:
            yield file

    def read_bytes(self) -> bytes:
        with self.reading() as file:
            return file.read()

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except MemoryError as error:  # The file may well be sound.
            raise McmotError(f"Cannot read {self}: there is too little memory.") from error
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DamagedError(f"{self} is not a readable Parquet file: {error}") from error

    @contextmanager
    def parquet(self) -> Iterator[pq.ParquetFile]:
        """A Parquet file, to read parts of. Its checksums are checked."""
        with self.reading() as stream, self._parsing():
            yield pq.ParquetFile(stream, page_checksum_verification=True)

    def read_parquet(self, columns: list[str] | None = None) -> pa.Table:
        """A whole Parquet file. It is fetched before it is parsed, so a `DamagedError` is never a failed read."""
        with self.reading() as stream:
            data = pa.BufferReader(stream.read_buffer())
        with self._parsing():
            return pq.ParquetFile(data, page_checksum_verification=True).read(columns)

    @contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """A stream whose file appears whole or not at all. Missing folders are made."""
        if _RAY_JOB_FOLDER in self.path:
            raise McmotError(
                f"Cannot write {self}: Ray deletes a job's working folder. Give the output a URI or an absolute path."
            )
        with self._using("write") as (filesystem, path):
            if not self.is_local:
                # An upload that is left early still makes its object, so all is gathered on disk and sent in one call.
                # The file is never open twice, which Windows forbids.
                with TemporaryDirectory(prefix="mcmot-") as folder:
                    with pa.OSFile(spool := f"{folder}/spool", "wb") as file:
                        yield file
                    with pa.memory_map(spool) as whole, filesystem.open_output_stream(path, None) as upload:
                        upload.write(whole.read_buffer())
                return
            draft = Path(path).with_name(f".{uuid.uuid4().hex}.draft")
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with pa.OSFile(str(draft), "wb") as file:
                    with suppress(OSError):  # A file that was made private stays so.
                        shutil.copymode(path, draft)
                    yield file
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def abandoned_drafts(self) -> dict["Location", int]:
        """The half-written files, with their sizes, that killed writers left in this folder a day ago or more."""
        entries = self.entries().items() if self.is_local else ()
        drafts = {file: info for file, info in entries if _DRAFT.fullmatch(info.base_name)}
        return {file: info.size for file, info in drafts.items() if age_seconds(info) > _DRAFT_SECONDS}

    def write_bytes(self, data: bytes) -> None:
        with self.writing() as file:
            file.write(data)

    def write_parquet(self, table: pa.Table) -> None:
        with self.writing() as file:
            pq.write_table(table, file, **parquet_options(table))

    def delete(self) -> None:
        """Remove a file."""
        with self._using("delete") as (filesystem, path):
            filesystem.delete_file(path)


def age_seconds(info: pafs.FileInfo) -> float:
    """How long ago a file was last written."""
    return (time.time_ns() - (info.mtime_ns or 0)) / 1e9


def parquet_options(table: pa.Table) -> dict[str, Any]:
    """How mcmot writes Parquet: with checksums, and with dictionaries for text alone."""
    texts = [field.name for field in table.schema if pa.types.is_string(field.type)]
    return {"use_dictionary": texts, "write_page_checksum": True}


Place = str | os.PathLike[str] | Location
