"""How `tune` searches `learned`: refine the shipped trees, search the few settings, then fit the camera network."""

from functools import partial

from mcmot.search.cross_camera import tune_network
from mcmot.search.learned_refining import CLEANING, LINKING, refine
from mcmot.search.session import Search
from mcmot.search.space import Space

_CLEANING_SETTINGS = {"keep_probability", "sure_score", "fill_probability", "max_fill_seconds"}


def tune(search: Search, space: Space) -> None:
    """Each step is kept only if it wins on the held-out footage."""
    search.fit("refined link models", partial(refine, stages=LINKING, embedder=search.embedder))
    detected = any((view.boxes.confidence < 1).any() for segment in search.recordings for view in segment.views)
    if detected:
        search.fit(
            "refined models of false and missed boxes", partial(refine, stages=CLEANING, embedder=search.embedder)
        )
    for stage in space.within:
        if not detected and set(stage.settings) <= _CLEANING_SETTINGS:
            search.note(f"Skipped `{stage.name}`: no box has a confidence below 1, so none is dropped or added.")
        else:
            search.run([stage], must_win=True)
    tune_network(search)
    search.run(space.across, must_win=True)
