"""`mcmot demo`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options
from mcmot.cli.run import print_run


def command(
    out: options.OutFolder = "demo",
    seconds: Annotated[int, Option(help="How long each camera films.")] = 240,
    method: options.Method = None,
) -> None:
    """Run the whole pipeline on simulated footage, offline."""
    done = mcmot.demo(out, seconds=seconds, method=method)
    print("This footage is simulated. For your own: mcmot run FOOTAGE --out DIR")
    print_run(done)
