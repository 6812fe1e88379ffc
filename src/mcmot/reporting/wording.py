"""Numbers as people say them."""

import math

DASH = "\N{EN DASH}"


def counted(count: int, noun: str) -> str:
    """As in "1 camera" and "1,200 boxes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "ch", "ss")) else "s")


def duration(seconds: float) -> str:
    """As in "45 s", "2.5 min", "16 min" and "2.5 h"."""
    for unit, length, limit, digits in (("s", 1, 120, 0), ("min", 60, 1200, 1), ("min", 60, 7200, 0)):
        if seconds < limit:
            return f"{round(seconds / length, digits):g} {unit}"
    return f"{round(seconds / 3600, 1):,g} h"


def elapsed(seconds: float) -> str:
    """As in "4:05" and "1:04:05"."""
    minutes, second = divmod(int(abs(seconds) + 1e-6), 60)
    hours, minute = divmod(minutes, 60)
    return "-" * bool(seconds <= -1) + (f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}")


def tenths(value: float | None) -> str:
    """As in "18" and "18.5"; a dash for no value."""
    return DASH if value is None or math.isnan(value) else f"{round(value, 1) + 0:,.1f}".removesuffix(".0")
