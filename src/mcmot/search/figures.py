"""Heat maps and the paper's Figure 4, drawn from the summary."""

import io
import math
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MAX_TICKS = 15
MAX_LEGEND = 10
SHOWN_SPAN = 0.25  # Colours are spent on the scores this near the best.

_PLAIN_TEXT: Any = {"text.parse_math": False}


@rc_context(_PLAIN_TEXT)
def heat_map_png(heat_map: dict[str, Any], objective: str) -> bytes:
    scores = np.array(heat_map["scores"], float)
    one_row = heat_map["y"] is None
    figure, axes = _canvas(2.4 if one_row else 4.5)
    best, worst = np.nanmax(scores), np.nanmin(scores)
    image = axes.imshow(scores, origin="lower", aspect="auto", vmin=max(worst, best - SHOWN_SPAN), vmax=best)
    figure.colorbar(image, label=objective, extend="min" if worst < best - SHOWN_SPAN else "neither")
    x = _label_axis(axes.xaxis, heat_map["x"], heat_map["x_values"], heat_map["chosen"])
    y = _label_axis(axes.yaxis, heat_map["y"], heat_map["y_values"], heat_map["chosen"])
    if x is not None and y is not None:
        axes.plot(x, y, "o", markersize=9, markerfacecolor="none", markeredgecolor="crimson", markeredgewidth=2)
    name = "All cameras" if heat_map["camera"] is None else f"Camera {heat_map['camera']}"
    chosen = ", ".join(f"{setting} {value_text(value)}" for setting, value in heat_map["chosen"].items())
    axes.set_title(f"{name}. Chosen: {chosen}", loc="left", fontsize=10, wrap=True)
    return _png(figure)


@rc_context(_PLAIN_TEXT)
def buffer_size_png(curves: dict[str, Any], objective: str) -> bytes:
    figure, axes = _canvas(4.5)
    sizes, cameras = curves["buffer_frames"], curves["cameras"]
    few = len(cameras) <= MAX_LEGEND
    for camera, scores in cameras.items():
        axes.plot(sizes, scores, linewidth=1, alpha=0.7, color=None if few else "0.7", label=f"camera {camera}" * few)
    axes.plot(sizes, np.mean(list(cameras.values()), axis=0), "o-", color="black", linewidth=2, label="camera mean")
    axes.set(xlabel="buffer_frames", ylabel=objective)
    axes.set_title("The best score at each buffer size", loc="left", fontsize=10)
    axes.xaxis.set_major_locator(MaxNLocator(MAX_TICKS, integer=True))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.subplots_adjust(right=0.82)
    return _png(figure)


def value_text(value: Any) -> str:
    """A setting's value, briefly."""
    if isinstance(value, tuple | list):
        return f"{len(value)} listed"
    return f"{value:.4g}" if isinstance(value, float) else "unset" if value is None else str(value).lower()


def _canvas(height: float) -> tuple[Figure, Axes]:
    figure = Figure((8, height), dpi=100)
    figure.subplots_adjust(left=0.1, right=0.98, bottom=0.55 / height, top=1 - 0.45 / height)
    return figure, figure.add_subplot()


def _label_axis(axis: Axis, setting: str | None, values: list[Any], chosen: dict[str, Any]) -> int | None:
    """Name the cells, and return the one that holds the chosen value."""
    if setting is None:
        axis.set_ticks([])
        return 0
    ticks = range(len(values) - 1, -1, -math.ceil(len(values) / MAX_TICKS))
    axis.set_ticks(ticks, [value_text(values[n]) for n in ticks], fontsize=8)
    axis.set_label_text(setting)
    value = chosen[setting]
    if value in values:
        return values.index(value)
    below = [n for n, start in enumerate(values) if {type(start), type(value)} <= {int, float} and start <= value]
    return max(below, default=None)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The bundled font lacks the letters of some cameras' names.
        figure.savefig(file, format="png")
    return file.getvalue()
