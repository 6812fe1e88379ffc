"""The report's first screen: the survey's headline figures, how far to trust them, and a row for each camera."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from mcmot.answers import Survey
from mcmot.reporting.times import Times
from mcmot.reporting.wording import DASH, counted, duration

MAX_ROWS = 1_000


class Trust(NamedTuple):
    """One thing to know before believing a camera's counts."""

    camera: str
    text: str
    is_poor: bool
    picture: str | None = None  # a data URI, of pixels that have passed `shareable`


class _Cell(NamedTuple):
    text: str
    value: float | str  # to sort by


def first_screen(survey: Survey, times: Times, checks: Sequence[Trust]) -> dict[str, Any]:
    """Of the whole survey, also where the rest of the report is of a sample."""
    totals, names = survey.totals, survey.totals["recording"].unique()
    peaks = survey.peak_hours.sort_values("count", ascending=False, kind="stable")
    peaks = peaks.drop_duplicates(["recording", "camera"])
    peaks = peaks.assign(hour=[times.period(*own) for own in peaks[["recording", "start_time", "end_time"]].to_numpy()])
    several = len(names) > 1
    filmed = f"{duration(totals['seconds_filmed'].sum())} filmed" + " in all" * (len(totals) > 1)
    findings = [
        Trust(f"{own.camera}, {own.recording}" if several else own.camera, own.text, is_poor=True)
        for own in survey.findings
    ]
    return {
        "heading": counted(len(names), "recording") if several else names[0],
        "lede": " · ".join(filter(None, [times.span(), counted(totals["camera"].nunique(), "camera"), filmed])),
        "tiles": list(_tiles(survey, peaks)),
        "findings": sorted([*checks, *findings], key=lambda trust: not trust.is_poor),
        "totals": _rows(totals.iloc[:MAX_ROWS], peaks, several),
    }


def _tiles(survey: Survey, peaks: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    totals, passages = survey.totals, survey.passages
    several = totals["camera"].nunique() > 1
    yield (
        "Vehicles counted",
        f"{totals['count'].sum():,}",
        "summed over the cameras" if several else "passing the camera",
    )
    if len(passages):
        (camera, movement), count = next(passages[["camera", "movement"]].value_counts().items())
        yield "Busiest movement", f"{count:,}", f"{camera}: " * several + movement
    if len(peaks):
        peak: Any = peaks.iloc[0]
        yield "Peak hour", f"{peak['count']:,}", f"{peak.camera}: " * several + f"{peak.hour}, factor {peak.factor:.2f}"
    elif len(totals) == 1 and totals["per_hour"].notna().all():
        yield "Per hour", f"{totals['per_hour'].iloc[0]:,.0f}", "of filmed time"
    if len(passages) and len(survey.classes) > 1:
        shares = passages["label"].value_counts(normalize=True)
        others = ", ".join(f"{share:.0%}\N{NO-BREAK SPACE}{label}" for label, share in shares.iloc[1:4].items())
        yield f"Share of {shares.index[0]}", f"{shares.iloc[0]:.0%}", others


def _rows(totals: pd.DataFrame, peaks: pd.DataFrame, several: bool) -> list[dict[str, _Cell]]:
    """A column that no camera has a value for is left out."""
    peaks = peaks.rename(columns={"count": "peak"}).set_index(["recording", "camera"])[["hour", "peak", "factor"]]
    table = totals.join(peaks, on=["recording", "camera"])
    whole = "{:,.0f}".format
    columns: dict[str, tuple[str, Any]] = {
        **({"Recording": ("recording", str)} if several else {}),
        "Camera": ("camera", str),
        "Vehicles": ("count", whole),
        "Per hour": ("per_hour", whole),
        "Peak hour": ("hour", str),
        "In that hour": ("peak", whole),
        "Factor": ("factor", "{:.2f}".format),
        "Parked": ("parked", whole),
        "Filmed": ("seconds_filmed", duration),
    }
    cells = {
        title: [
            _Cell(DASH, "" if words is str else -1) if pd.isna(own) else _Cell(words(own), own) for own in table[name]
        ]
        for title, (name, words) in columns.items()
        if table[name].notna().any()
    }
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
