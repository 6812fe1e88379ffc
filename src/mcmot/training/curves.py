"""The paper's Figures 6 and 7: the losses, and the held-out scores."""

import io

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def curves_png(history: pd.DataFrame, best_epoch: int) -> bytes:
    """From the table of `history.csv`."""
    curves = history.set_index("epoch").drop(columns="seconds")
    losses = curves.filter(like=" loss")
    figure = Figure((10, 4), dpi=100)
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.13, top=0.92, wspace=0.16)
    panels = {"Training losses": losses, "Held-out scores": curves.drop(columns=losses.columns)}
    for axes, (title, table) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.plot(table, ".-", label=list(table.columns))
        axes.axvline(best_epoch, color="0.5", linestyle=":", label="best epoch")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
