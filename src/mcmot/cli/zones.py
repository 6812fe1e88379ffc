"""`mcmot zones`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options


def command(
    store: options.Store,
    config: Annotated[str, Option("--config", metavar="FILE", help="The config to save into; made if missing.")],
    features: options.Features = None,
    port: Annotated[int, Option(help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Draw each camera's restricted zones in a browser, over a frame and a heat map of the detections."""
    mcmot.zones(**locals())
