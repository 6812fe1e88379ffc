"""IDF1, MOTA and HOTA over arrays, equal to motmetrics and TrackEval."""

from mcmot.scoring.comparison import Comparison, Matching
from mcmot.scoring.counts import Counts
from mcmot.scoring.label_fit import check_labels
from mcmot.scoring.scores import Scores, match_boxes, score

__all__ = ["Comparison", "Counts", "Matching", "Scores", "check_labels", "match_boxes", "score"]
