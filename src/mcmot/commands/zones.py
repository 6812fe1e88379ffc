"""`mcmot zones`."""

import threading
import webbrowser
from contextlib import suppress

from mcmot.io.locations import Location, Place
from mcmot.reporting.zone_editor import ZoneEditor
from mcmot.reporting.zone_server import ZoneServer
from mcmot.search.summary import CONFIG_FILE
from mcmot.store import open_features


def zones(store: Place, *, config: Place, features: str | None = None, port: int = 0, browser: bool = True) -> Location:
    """Serve a page for drawing restricted zones until its Done or Ctrl-C, and return the config that it saves into.

    The config is made if it is missing. The page's address is printed, since nothing can be done without it.
    """
    file = Location.of(config)
    file = file / CONFIG_FILE if file.is_folder() else file
    with ZoneServer(ZoneEditor(open_features(store, features), file), port) as server, suppress(KeyboardInterrupt):
        print(f"Draw zones at {server.url}\nPress Done there, or Ctrl-C here, to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
    return file
