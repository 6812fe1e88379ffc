"""What people ask of tracks, as DataFrames: the traffic survey, journeys, origins and destinations, and the network."""

from mcmot.answers.survey import Survey
from mcmot.answers.totals import camera_links, counts, origin_destination
from mcmot.answers.visits import journeys, visit_of_box

__all__ = ["Survey", "camera_links", "counts", "journeys", "origin_destination", "visit_of_box"]
