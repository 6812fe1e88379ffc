"""What people ask of tracks, as DataFrames: journeys, counts, origins and destinations, and the camera network."""

from mcmot.answers.totals import camera_links, counts, origin_destination
from mcmot.answers.visits import journeys, visit_of_box

__all__ = ["camera_links", "counts", "journeys", "origin_destination", "visit_of_box"]
