"""A stage's points as a table, and as heat maps."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from mcmot.search.evaluation import IDF1, MOTA, OBJECTIVE
from mcmot.search.outcome import StageResult
from mcmot.search.stages import RANGE_STEPS, Axis

MAX_CELLS = 60  # along a side of a heat map


def points_table(outcomes: Sequence[StageResult]) -> pa.Table:
    """A row for each point on each camera. Point 0 is the current settings, also where the grid holds them."""
    tables = [_camera_points(outcome, row) for outcome in outcomes for row in range(len(outcome.cameras))]
    return (
        pa.concat_tables(tables, promote_options="permissive") if tables else pa.table({"stage": pa.array([], "str")})
    )


def _camera_points(outcome: StageResult, row: int) -> pa.Table:
    stage, block, current = outcome.stage, outcome.block, outcome.current(row)
    settings, repeats_current = {}, block.numbers > 0
    for axis, coordinates in zip(stage.axes, block.points[1:].T, strict=True):
        distinct, index = np.unique(coordinates, return_inverse=True)
        values = [current[axis.setting], *map(axis.value, distinct.tolist())]
        index = np.append(0, index + 1)
        repeats_current &= np.array([value == values[0] for value in values])[index]
        cells = [json.dumps(value) if isinstance(value, tuple) else value for value in values]
        settings["across." * stage.across + axis.setting] = pa.array(cells).take(index)
    chosen = outcome.chosen(row)
    table = pa.table(
        {
            "stage": pa.repeat(stage.name, len(block.numbers)),
            "camera": pa.repeat(pa.scalar(outcome.cameras[row], pa.string()), len(block.numbers)),
            "point": block.numbers,
            "score": block.figures[:, row, OBJECTIVE],
            "idf1": block.figures[:, row, IDF1],
            "mota": block.figures[:, row, MOTA],
            "chosen": np.arange(len(block.numbers)) == (0 if repeats_current[chosen] else chosen),
            **settings,
        }
    )
    return table.filter(~repeats_current)


def heat_maps(outcome: StageResult) -> Iterator[dict[str, Any]]:
    """Each camera's best score for each pair of values of the stage's first two settings."""
    if len(outcome.block.numbers) < 2:
        return
    axes = outcome.stage.axes[:2]
    sides = [_cells(axis, outcome.block.points[1:, n]) for n, axis in enumerate(axes)]
    (x_cell, x_values), (y_cell, y_values) = [*sides, (np.zeros(1, np.int64), [None])][:2]
    for row, camera in enumerate(outcome.cameras):
        scores = np.full((len(y_values), len(x_values)), np.nan)
        np.fmax.at(scores, (y_cell, x_cell), outcome.block.figures[1:, row, OBJECTIVE])
        yield {
            "stage": outcome.stage.name,
            "camera": camera,
            "x": axes[0].setting,
            "y": axes[1].setting if len(axes) > 1 else None,
            "x_values": x_values,
            "y_values": y_values,
            "scores": np.where(np.isnan(scores), None, scores.round(4)).tolist(),  # type: ignore[call-overload]
            "chosen": outcome.values(row, outcome.chosen(row)),
        }


def _cells(axis: Axis, coordinates: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each point's cell along an axis, and the value that each cell starts at."""
    if not axis.is_range:
        width = -(-len(axis.values) // MAX_CELLS)
        return coordinates.astype(np.int64) // width, list(axis.values[::width])
    edges = (np.geomspace if axis.log else np.linspace)(axis.values[0], axis.values[1], RANGE_STEPS + 1)
    starts = np.unique([axis.value(float(f"{edge:.4g}")) for edge in edges[:-1]])
    return np.maximum(np.searchsorted(starts, coordinates, "right") - 1, 0), starts.tolist()


def buffer_size_curves(outcomes: Sequence[StageResult]) -> dict[str, Any] | None:
    """The paper's Figure 4: each camera's best score at each buffer size."""
    for outcome in outcomes:
        if "buffer_frames" in outcome.stage.settings and len(outcome.block.numbers) > 1:
            n = outcome.stage.settings.index("buffer_frames")
            distinct, index = np.unique(outcome.block.points[1:, n], return_inverse=True)
            best = np.full((len(distinct), len(outcome.cameras)), -np.inf)
            np.maximum.at(best, index, outcome.block.figures[1:, :, OBJECTIVE])
            sizes = [outcome.stage.axes[n].value(coordinate) for coordinate in distinct]
            return {
                "buffer_frames": sizes,
                "cameras": dict(zip(outcome.cameras, best.T.round(4).tolist(), strict=True)),
            }
    return None


def stage_summary(outcome: StageResult) -> dict[str, Any]:
    """For each camera: the current, the best and the chosen point, with their scores on all labels."""
    rows = []
    for row, camera in enumerate(outcome.cameras):
        scores = outcome.block.figures[:, row, OBJECTIVE]
        named = {"current": 0, "best": int(scores.argmax()), "chosen": outcome.chosen(row)}
        points = {name: {"score": float(scores[n]), "settings": outcome.values(row, n)} for name, n in named.items()}
        rows.append({"camera": camera, **points})
    return {"name": outcome.stage.name, "points": max(1, len(outcome.block.numbers) - 1), "cameras": rows}
