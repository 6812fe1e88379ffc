"""How `tune` searches `buffer`."""

from mcmot.search.buffer_scorers import Regrouping, Rematching
from mcmot.search.session import Search
from mcmot.search.space import Space

_SECOND_BUFFER = {"second_buffer", "edge_margin", "part_threshold"}


def tune(search: Search, space: Space) -> None:
    """Run the stages in their order. The settings hold only for the embedder that they were tuned on."""
    for split in search.splits:
        fitted = split.config.fitted.model_copy(update={"embedder": search.embedder})
        split.config = split.config.model_copy(update={"fitted": fitted})
    has_parts = any(view.boxes.parts is not None for segment in search.recordings for view in segment.views)
    for stage in space.stages:
        if not has_parts and set(stage.settings) <= _SECOND_BUFFER:
            search.note(f"Skipped `{stage.name}`: the store has no part embeddings. `extract --parts` makes them.")
        else:
            search.run([stage], prepare=Rematching, prepare_across=Regrouping)
