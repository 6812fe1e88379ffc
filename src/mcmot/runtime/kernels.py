"""Compiled kernels, cached under a name that follows from all the code and constants that they can reach.

numba's own cache watches only a kernel's file, so it keeps running the old version of a kernel from another file.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.extending import is_jitted

from mcmot.io.cache import cache_folder
from mcmot.io.digests import digest

_VERSIONS: dict[str, str] = {}  # by module, of all its kernels so far


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(**options)`, cached where a cache can be written. Import the kernels that it calls by name."""

    def decorate(function: Callable[..., Any]) -> Any:
        module, given = function.__module__, json.dumps(options, sort_keys=True, default=sorted)
        _VERSIONS[module] = digest(_VERSIONS.get(module), _version(function.__globals__), given)
        kernel = numba.njit(**options)(function)
        if is_jitted(kernel):  # NUMBA_DISABLE_JIT leaves it as it is.
            kernel._cache = _Cache(function)
        return kernel

    return decorate


def _version(namespace: Mapping[str, Any]) -> str:
    """A digest of a module's source, of the kernels that it imports, and of the constants that numba freezes."""
    reached: list[object] = [_source(namespace["__file__"])]
    for name, value in namespace.items():
        if is_jitted(value) and value.__module__ != namespace["__name__"]:
            reached.append(_VERSIONS.get(value.__module__))
        elif isinstance(value, np.ndarray):
            reached.append(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            reached.append(getattr(value, "_fields", None))
        elif _is_constant(value) and not name.startswith("__"):
            reached.append(repr(value))
    return digest(*reached)


def _is_constant(value: object) -> bool:
    return all(map(_is_constant, value)) if isinstance(value, tuple) else isinstance(value, int | float | str)


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()


class _Locator(UserProvidedCacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        root = Path(numba.config.CACHE_DIR or cache_folder() / "kernels")
        self._folder = root / f"{function.__module__}-{_VERSIONS[function.__module__]}"

    def get_cache_path(self) -> str:
        return str(self._folder)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)


class _Cache(FunctionCache):
    """A cache that is read-only or full is still read, and what it lacks is compiled for this process alone."""

    class _impl_class(CompileResultCacheImpl):
        _locator_classes = (_Locator,)

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)
