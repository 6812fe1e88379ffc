"""This machine's cache of models and compiled kernels."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`MCMOT_CACHE`, else `mcmot` in the user's cache folder."""
    if named := os.environ.get("MCMOT_CACHE"):
        return Path(named).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "mcmot"
