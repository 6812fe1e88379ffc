"""`mcmot zones`."""

import threading
import webbrowser
from contextlib import suppress

from mcmot.io.locations import Location, Place
from mcmot.reporting.zone_editor import ZoneEditor
from mcmot.reporting.zone_server import ZoneServer
from mcmot.search.summary import CONFIG_FILE
from mcmot.store import open_features
from mcmot.tracks.folder import Tracks


def zones(store: Place, *, config: Place, features: str | None = None, port: int = 0, browser: bool = True) -> Location:
    """Serve a page for drawing lines and zones until its Done or Ctrl-C, and return the config that it saves into.

    `store` may be a tracks folder, whose tracks the lines are then counted on. The config is made if it is missing.
    The page's address is printed, since nothing can be done without it.
    """
    file = Location.of(config)
    file = file / CONFIG_FILE if file.is_folder() else file
    tracks = Tracks.open(store) if Tracks.is_at(store) else None
    found = open_features(tracks.store, tracks.features) if tracks else open_features(store, features)
    with ZoneServer(ZoneEditor(found, file, tracks), port) as server, suppress(KeyboardInterrupt):
        print(f"Draw lines and zones at {server.url}\nPress Done there, or Ctrl-C here, to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
    return file
