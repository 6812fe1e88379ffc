"""`mcmot report`."""

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksFolder, labels: options.OptionalLabels = None, store: options.MovedStore = None
) -> None:
    """Write report.html into a tracks folder: cameras, counts, journeys, and with labels the errors."""
    print(f"Report: {mcmot.report(tracks, labels=labels, store=store)}")
