"""`mcmot evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import mcmot
from mcmot.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from mcmot.scoring import Scores

SCORE_TITLES = {"idf1": "IDF1", "mota": "MOTA", "hota": "HOTA", "deta": "DetA", "assa": "AssA"}
_COUNT_TITLES = {"labels": "labels", "misses": "missed", "false_positives": "false", "switches": "switches"}
_TALLY_NAMES = ("recording", "camera", "movement", "line", "direction", "label", "start", "end")
_TALLY_FIGURES = {
    "seconds_filmed": ("s filmed", ",.0f"),
    "tally": ("tally", ","),
    "count": ("mcmot", ","),
    "error": ("error", "+,"),
    "error_percent": ("%", "+.1f"),
    "geh": ("GEH", ".2f"),
    "geh_hourly": ("hourly GEH", ".2f"),
}


def command(
    tracks: options.TracksOrTable,
    labels: options.OptionalLabels = None,
    tally: Annotated[str | None, Option("--tally", metavar="FILE", help="A manual count, as CSV or XLSX.")] = None,
    config: options.SurveyConfig = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores and counts as JSON, and nothing else.")] = False,
    engine: Annotated[
        str, Option("--engine", metavar="mcmot|motmetrics", help="`motmetrics` is a slow cross-check, without HOTA.")
    ] = "mcmot",
    address: options.Address = None,
) -> None:
    """Score tracks against labels (IDF1, MOTA and HOTA), or the survey against a manual count (error and GEH)."""
    given: dict[str, Any] = {"labels": labels, "tally": tally, "config": config, "engine": engine, "address": address}
    result = mcmot.evaluate(tracks, **given)
    if tally is not None:
        print_tally(result, as_json)
    elif as_json:
        print(json.dumps(result.to_dict(digits=4), indent=1))
    else:
        print_scores(result)


def print_tally(table: "pd.DataFrame", as_json: bool) -> None:
    """A row for each of a manual count's, and how many are within the usual limit."""
    if as_json:
        print(table.to_json(orient="records", indent=1, force_ascii=False))
        return
    names = [name for name in _TALLY_NAMES if (table[name] != "").any()]
    figures = [
        [f"{value:{form}}".replace("+nan", "") for value in table[name]] for name, (_, form) in _TALLY_FIGURES.items()
    ]
    header = [*(name.replace("label", "class") for name in names), *(title for title, _ in _TALLY_FIGURES.values())]
    print_table(header, [list(row) for row in zip(*(table[name] for name in names), *figures, strict=True)])
    plain, hourly = ((table[name] < 5).sum() for name in ("geh", "geh_hourly"))
    print(f"GEH is under 5, the usual limit, in {plain} of {len(table)} rows; as hourly flows, in {hourly}.")


def print_scores(scores: "Scores") -> None:
    """A table with a row for each camera, their mean, and the overall scores."""
    figures = scores.to_dict(digits=4)
    named = [*figures["per_camera"].items(), ("camera mean", figures["camera_mean"]), ("overall", figures["overall"])]
    shown = scores.overall.score_names
    rows = [
        [name, *(f"{row[key]:.4f}" for key in shown), *(f"{row[key]:,}" if key in row else "" for key in _COUNT_TITLES)]
        for name, row in named
    ]
    print_table(["camera", *(SCORE_TITLES[key] for key in shown), *_COUNT_TITLES.values()], rows)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Names to the left and figures to the right, never cut short or read as markup."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for name, *cells in (header, *rows):
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print("  ".join([name + " " * (widths[0] - cell_len(name)), *figures]).rstrip())
