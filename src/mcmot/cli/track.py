"""`mcmot track`."""

import mcmot
from mcmot.cli import options


def command(
    store: options.Store,
    out: options.OutFolder,
    config: options.ConfigFile = None,
    method: options.Method = None,
    features: options.Features = None,
) -> None:
    """Join a store's boxes into tracks, within and across cameras."""
    print(f"Tracks: {mcmot.track(store, out=out, config=config, method=method, features=features).folder}")
