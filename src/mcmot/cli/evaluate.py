"""`mcmot evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

import mcmot
from mcmot.cli import options

if TYPE_CHECKING:
    from mcmot.scoring import Scores

SCORE_TITLES = {"idf1": "IDF1", "mota": "MOTA", "hota": "HOTA", "deta": "DetA", "assa": "AssA"}
_COUNT_TITLES = {"labels": "labels", "misses": "missed", "false_positives": "false", "switches": "switches"}


def command(
    tracks: options.TracksOrTable,
    labels: options.Labels,
    as_json: Annotated[bool, Option("--json", help="Print the scores and counts as JSON, and nothing else.")] = False,
    engine: Annotated[
        str, Option("--engine", metavar="mcmot|motmetrics", help="`motmetrics` is a slow cross-check, without HOTA.")
    ] = "mcmot",
    address: options.Address = None,
) -> None:
    """Score tracks against labels: IDF1, MOTA and HOTA."""
    scores = mcmot.evaluate(tracks, labels=labels, engine=engine, address=address)
    if as_json:
        print(json.dumps(scores.to_dict(digits=4), indent=1))
    else:
        print_scores(scores)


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
