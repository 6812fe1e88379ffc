"""`mcmot track`."""

from mcmot.archive.tracking import TrackingPlan, plan_features, track_features
from mcmot.config import Config, load_config, with_flags
from mcmot.io.locations import Location, Place
from mcmot.store import open_features
from mcmot.tracks.folder import Tracks


def track(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
    address: str | None = None,
) -> Tracks:
    """Join a store's boxes into tracks, within and across cameras, and write them to the folder `out`.

    Recordings that the folder already has, from the same features and settings, are not tracked again.
    """
    settings = with_flags(load_config(config), method=method)
    return track_features(open_features(store, features), settings, out, config, address=address)


def plan_tracking(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
) -> TrackingPlan:
    """What `track` would compute and reuse. Writes nothing."""
    settings, opened = with_flags(load_config(config), method=method), open_features(store, features)
    opened.check(settings)
    return plan_features(opened, settings, Location.of(out))
