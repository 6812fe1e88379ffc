import numpy as np

from mcmot.config import Config
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.pipeline import track_within


def test_the_gap_that_a_zone_cuts_in_a_track_is_not_filled():
    step, names = np.arange(70), repeated_text("a", 70)
    xywh = np.array([[20 + 190 * (n % 7), 300, 110, 70] for n in step], float)
    boxes = Boxes(names, names, step + 1, xywh, score=np.full(70, 0.9))
    [view] = split_views(boxes, Frames.covering(boxes, (1280, 720)))
    zone = [(0.45, 0), (0.55, 0), (0.55, 1), (0.45, 1)]
    tracks = track_within(view, Config(defaults={"zones": [zone]})).boxes
    assert tracks.frame.tolist() == (step[step % 7 != 3] + 1).tolist()
    assert len(set(tracks.id)) == 10
