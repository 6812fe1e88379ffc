"""Other tools' files, in and out."""

from mcmot.formats.reading import Table, read_boxes, read_labels, read_tracks, read_truth
from mcmot.formats.truth import Truth

__all__ = ["Table", "Truth", "read_boxes", "read_labels", "read_tracks", "read_truth"]
