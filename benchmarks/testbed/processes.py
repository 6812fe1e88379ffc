"""A network namespace with nothing but loopback, and the servers that run in it."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

Value = TypeVar("Value")

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


def leave_the_network() -> None:
    """Move this thread, and all threads and processes that it starts from now on, into a namespace of their own."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        cause = os.strerror(ctypes.get_errno())
        raise SystemExit(f"Cannot make a network namespace ({cause}). Run this as root, or under `unshare -r`.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


class Process:
    """A program with its output in a file."""

    def __init__(self, command: Sequence[object], log: Path, environment: Mapping[str, str] | None = None) -> None:
        self.log = log
        with log.open("wb") as output:
            self._process = psutil.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | dict(environment or {}),
            )

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def wait(self) -> int:
        until(lambda: self.status is not None, f"the end of {self.log}")
        return self._process.returncode

    def tree(self) -> list[psutil.Process]:
        """The program and all that it started, while it runs."""
        with suppress(psutil.NoSuchProcess):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def kill(self) -> None:
        """SIGKILL for it and all that it started, as when a machine vanishes."""
        for process in self.tree():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    def wait_for(self, condition: Callable[[], object]) -> None:
        """Fails with the program's output if it ends first."""
        until(lambda: self.status is not None or condition(), str(self.log))
        if self.status is not None:
            raise RuntimeError(f"{self.log.stem} ended with {self.status}:\n{self.output[-3000:]}")


def until(condition: Callable[[], Value], what: str, seconds: float = 600) -> Value:
    """Counts its own naps and not the clock, so a machine that is paused does not time out."""
    for _ in range(int(seconds * 10)):
        if value := condition():
            return value
        time.sleep(0.1)
    raise TimeoutError(f"Waited {seconds} s for {what}.")
