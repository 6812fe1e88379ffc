"""The paper's Tables 2 to 4 for the user's own footage, as Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from mcmot.config import METHODS
from mcmot.search.figures import value_text
from mcmot.search.summary import score_table


def has_second_buffer(method: str) -> bool:
    """Whether the paper's Table 4 applies."""
    return "second_buffer" in METHODS[method].settings.model_fields


def tables_page(summary: dict[str, Any]) -> str:
    scores, overview = summary["scores"], score_table(summary)
    parts = [
        f"# Tuning `{summary['method']}` for {summary['objective']}",
        _table(["", *overview], [[title, *(f"{value:.4f}" for value in row)] for title, *row in overview.itertuples()]),
        f"Held out: {_text(summary['held_out_by'])}.",
        "\n".join(f"- {_text(note)}" for note in summary["notes"]),
        "## Settings (the paper's Table 2)",
        settings_table(summary),
        "## Scores (the paper's Table 3)",
        camera_table({"tuned on": scores["tuned_on"], "held out": scores["held_out"], "before": scores["defaults"]}),
    ]
    if has_second_buffer(summary["method"]):
        without = scores["without_second_buffer"]
        parts += [
            "## Without the second buffer (the paper's Table 4)",
            camera_table({"tuned on": without}) if without else "As Table 3, since the store has no part embeddings.",
        ]
    return "\n\n".join(part for part in parts if part) + "\n"


def settings_table(summary: dict[str, Any]) -> str:
    names = list(dict.fromkeys(name for values in summary["cameras"].values() for name in values))
    settings = [[camera, *(value_text(own[name]) for name in names)] for camera, own in summary["cameras"].items()]
    across = [f"`across.{name}`: {value_text(value)}" for name, value in summary["across"].items()]
    return "\n\n".join([_table(["camera", *names], settings), *across] if names else across)


def camera_table(columns: dict[str, Any]) -> str:
    """Each camera's IDF1 and MOTA under each title. The first title's scores say which cameras there are."""
    shown = {title: scores for title, scores in columns.items() if scores}

    def cells(rows: Iterable[dict[str, float] | None]) -> list[str]:
        return [f"{row[name]:.4f}" if row else "" for row in rows for name in ("idf1", "mota")]

    cameras = next(iter(columns.values()))["per_camera"]
    rows = [[camera, *cells(scores["per_camera"].get(camera) for scores in shown.values())] for camera in cameras]
    rows += [[key.replace("_", " "), *cells(own[key] for own in shown.values())] for key in ("camera_mean", "overall")]
    return _table(["camera", *(f"{name}, {title}" for title in shown for name in ("IDF1", "MOTA"))], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(name), *cells] for name, *cells in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Users' names stay text."""
    return re.sub(r"[\\<>|\[\]*&!]", r"\\\g<0>", " ".join(text.splitlines()))
