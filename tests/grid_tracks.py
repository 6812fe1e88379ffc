"""Tracks of the simulated camera grid, as the linking tests need them."""

from dataclasses import replace

from mcmot.config import AcrossSettings
from mcmot.scoring import score
from mcmot.simulation.camera_grid import visit_tracks
from mcmot.tables.boxes import Boxes
from mcmot.tracking.cross_camera import link_cameras


def joined(views):
    return Boxes.concat([view.boxes for view in views])


def with_columns(views, **columns):
    """The views with columns replaced by functions of their boxes."""
    return [v.with_boxes(replace(v.boxes, **{name: f(v.boxes) for name, f in columns.items()})) for v in views]


def linked(views, models=None, **settings):
    return link_cameras(visit_tracks(views), AcrossSettings(**settings), models or {})


def idf1(views, truth):
    return score(joined(views), joined(truth)).overall.idf1


def spanning(views):
    """The share of ids that are in several cameras."""
    return (joined(views).to_pandas().groupby("id")["camera"].nunique() > 1).mean()
