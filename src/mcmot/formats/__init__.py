"""Other tools' files, in and out."""

from mcmot.formats.reading import Table, read_boxes, read_labels

__all__ = ["Table", "read_boxes", "read_labels"]
