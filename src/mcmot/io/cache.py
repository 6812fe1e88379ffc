"""This machine's cache of models and compiled kernels."""

import atexit
import logging
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """`MCMOT_CACHE`, else `mcmot` in the user's cache folder, else a folder that lasts as long as this process."""
    if named := os.environ.get("MCMOT_CACHE"):
        return Path(named).absolute()
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "mcmot"
    except RuntimeError:  # The user has no home.
        return _passing_folder()
    nearest = next(one for one in (folder, *folder.parents) if os.path.exists(one))  # noqa: PTH110
    return folder if nearest == folder or os.access(nearest, os.W_OK) else _passing_folder()


@cache
def _passing_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="mcmot-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["MCMOT_CACHE"] = folder  # for the processes that this one starts
    log.warning("There is no home to keep models and compiled kernels in. Set MCMOT_CACHE to start faster next time.")
    return Path(folder)
