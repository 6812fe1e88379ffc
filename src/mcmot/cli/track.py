"""`mcmot track`."""

from typing import TYPE_CHECKING

import mcmot
from mcmot.cli import options

if TYPE_CHECKING:
    from mcmot.tracks.folder import Tracks


def command(
    store: options.Store,
    out: options.OutFolder,
    config: options.ConfigFile = None,
    method: options.Method = None,
    features: options.Features = None,
    address: options.Address = None,
    dry_run: options.DryRun = False,
) -> None:
    """Join a store's boxes into tracks, within and across cameras."""
    if dry_run:
        plan = mcmot.plan_tracking(store, out=out, config=config, method=method, features=features)
        print(f"Would track {len(plan.to_track):,} recording(s) and reuse {len(plan.reused):,}.")
        print("".join(f"  track {name}\n" for name in plan.to_track), end="")
    else:
        print_tracks(mcmot.track(store, out=out, config=config, method=method, features=features, address=address))


def print_tracks(tracks: "Tracks") -> None:
    boxes, vehicles = (sum(getattr(one, name) for one in tracks.recordings.values()) for name in ("boxes", "vehicles"))
    print(f"Tracks in {tracks.folder}: {vehicles:,} vehicles in {boxes:,} boxes.")
