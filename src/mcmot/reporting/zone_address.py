"""The address of an editor that was stopped before Done. Its page may still be open, with work that is not saved."""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcmot.io.cache import cache_folder
from mcmot.io.digests import digest
from mcmot.io.locations import Location


class Address(NamedTuple):
    port: int  # 0 for any free one
    secret: str


def new_address(port: int) -> Address:
    return Address(port, secrets.token_urlsafe(24))


def last_address(config: Location) -> Address | None:
    """Where this config was being edited."""
    with suppress(OSError, ValueError, TypeError):
        return Address(*json.loads(_note(config).read_bytes()))
    return None


def keep_address(config: Location, address: Address | None) -> None:
    """Note it where only this user can read it, or with None forget it. The editor runs without, too."""
    with suppress(OSError):
        _note(config).unlink(missing_ok=True)
        if address:
            _note(config).parent.mkdir(parents=True, exist_ok=True)
            _note(config).touch(0o600, exist_ok=False)
            _note(config).write_text(json.dumps(address))


def _note(config: Location) -> Path:
    return cache_folder() / "editors" / f"{digest(str(config))}.json"
