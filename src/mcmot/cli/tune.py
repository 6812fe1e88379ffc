"""`mcmot tune`."""

import shlex
from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options
from mcmot.cli.evaluate import print_table


def command(
    store: options.Store,
    labels: options.Labels,
    out: options.OutFolder,
    method: options.Method = None,
    space: Annotated[
        str | None, Option("--space", metavar="FILE", help="A YAML search space; by default the method's own.")
    ] = None,
    config: options.ConfigFile = None,
    objective: Annotated[
        str | None, Option("--objective", metavar="SCORES", help="What to maximise, such as idf1+mota or hota.")
    ] = None,
    budget_seconds: Annotated[
        float, Option("--budget-seconds", metavar="S", help="The time for sampling ranges. Grids are covered whole.")
    ] = 60,
    workers: Annotated[int | None, Option("--workers", metavar="N", help="By default one for each core.")] = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="Seeds the sampling of ranges.")] = 0,
    features: options.Features = None,
    address: options.Address = None,
) -> None:
    """Search tracking settings against labels, and score the result on held-out footage."""
    tuning = mcmot.tune(
        store,
        labels=labels,
        out=out,
        method=method,
        space=space,
        config=config,
        objective=objective,
        budget_seconds=budget_seconds,
        workers=workers,
        seed=seed,
        features=features,
        address=address,
    )
    summary, table = tuning.summary, tuning.to_pandas()
    print(f"Tried {summary['points']:,} points of `{summary['method']}`, for {summary['objective']}.")
    header = ["", "camera mean: IDF1", "MOTA", "HOTA", "overall: IDF1", "MOTA", "HOTA"]
    print_table(header, [[title, *(f"{value:.4f}" for value in row)] for title, *row in table.itertuples()])
    print(f"Held out: {summary['held_out_by']}.")
    print(f"Settings, tables and heat maps: {tuning.folder}")
    source = [store, "--features", features] if features else [store]
    print("Next: mcmot track", shlex.join([*source, "--config", str(tuning.folder / "config.yaml"), "--out", "tracks"]))
