"""The tracker's stages in order, and the features that each one offers its trees."""

from mcmot.tracking.learned.features.context import LINK_FEATURES
from mcmot.tracking.learned.features.false_boxes import BOX_FEATURES
from mcmot.tracking.learned.features.gaps import FILL_FEATURES
from mcmot.tracking.learned.features.names import Names, named, prefixed
from mcmot.tracking.learned.features.pairs import PAIR_FEATURES
from mcmot.tracking.learned.features.rejoin import JOIN_FEATURES

LINK_PASSES = ("links-1", "links-2", "links-3", "links-4", "links-5")
JOIN_PASSES = ("joins-1", "joins-2")

STAGES: dict[str, Names] = {
    "pairs": PAIR_FEATURES,
    **dict.fromkeys(LINK_PASSES, LINK_FEATURES),
    **dict.fromkeys(JOIN_PASSES, JOIN_FEATURES),
    "real": BOX_FEATURES,
    "fill": FILL_FEATURES,
}

_PAIR_PLACE = prefixed(named("x y"), "source", "target", "displacement")
_PLACES = dict.fromkeys(LINK_PASSES + JOIN_PASSES, _PAIR_PLACE) | dict.fromkeys(("real", "fill"), named("x y w h"))
# Trees fitted on labels also see their base's verdict, the camera, and the place in it.
REFINING_STAGES: dict[str, Names] = {
    stage: (*STAGES[stage], "base_logit", *prefixed(("camera", *place), "place")) for stage, place in _PLACES.items()
}
