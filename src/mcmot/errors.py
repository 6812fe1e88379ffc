"""The one family of errors that a user can cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class McmotError(Exception):
    """Bad input or a missing resource. The message names the place, the cause and the mend."""


class DamagedError(McmotError):
    """A file's content is at fault, so reading it again will not help."""


@contextmanager
def explaining_missing_libraries() -> Iterator[None]:
    """ultralytics requires the OpenCV build that links to desktop libraries, which slim servers lack."""
    try:
        yield
    except ImportError as error:
        if not any(library in str(error) for library in ("libGL", "libglib", "libgthread", "libxcb")):
            raise
        raise McmotError(
            f"OpenCV needs a system library ({error}). On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0. "
            "With no root: pip uninstall -y opencv-python && pip install opencv-python-headless."
        ) from error
