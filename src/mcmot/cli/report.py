"""`mcmot report`."""

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksFolder,
    labels: options.OptionalLabels = None,
    config: options.SurveyConfig = None,
    pictures: options.Pictures = "all",
    store: options.MovedStore = None,
) -> None:
    """Write report.html into a tracks folder: counts, movements, journeys to review, and with labels the errors."""
    print(f"Report: {mcmot.report(**locals())}")
