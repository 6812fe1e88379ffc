"""`mcmot zones`."""

from typing import Annotated

from typer import Argument, Option

import mcmot
from mcmot.cli import options


def command(
    store: Annotated[str, Argument(metavar="TRACKS|STORE", help="A tracks folder, or the feature store.")],
    config: Annotated[str, Option("--config", metavar="FILE", help="The config to save into; made if missing.")],
    features: options.Features = None,
    port: Annotated[int, Option(help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Draw each camera's count lines, speed sections and restricted zones in a browser, with live counts."""
    mcmot.zones(**locals())
