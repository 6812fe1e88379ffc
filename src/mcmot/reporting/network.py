"""The report's part on travel between cameras."""

from typing import Any

import pandas as pd

from mcmot import answers
from mcmot.reporting.wording import tenths
from mcmot.tables.columns import natural_key

MAX_CAMERAS = 40


def network(visits: pd.DataFrame) -> dict[str, Any]:
    """The links and trips among the busiest cameras. Times are written here, so that each reads the same everywhere."""
    cameras = sorted(visits["camera"].astype(str).value_counts().index[:MAX_CAMERAS], key=natural_key)
    links, trips = (
        table[table.iloc[:, :2].isin(cameras).all(axis=1)]
        for table in (answers.camera_links(visits), answers.origin_destination(visits))
    )
    links = links.assign(**{name: links[name].map(tenths) for name in links if name.startswith("travel")})
    moved = trips["vehicles"][trips["origin"].astype(str) != trips["destination"].astype(str)]
    return {
        "linked": bool((visits.groupby(["recording", "id"], observed=True)["camera"].nunique() > 1).any()),
        "cameras": cameras,
        "links": links.to_dict("records"),
        "trips": trips.set_index(["origin", "destination"])["vehicles"].to_dict(),
        "most": max(moved, default=1),
    }
