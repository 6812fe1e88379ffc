"""All that the rest of mcmot knows of a tracking method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from mcmot.config.section import Section
from mcmot.tables.views import View

FittedModels = Mapping[str, bytes]


@dataclass(frozen=True)
class OnFirstUse:
    """A function named as `module:function`, so that reading a config loads no method's kernels."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        return resolve_name(self.name)(*arguments)


def _search_each_stage(search: Any, space: Any) -> None:
    search.run(space.stages)


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to join boxes into tracks. No two methods may give different settings the same name."""

    settings: type[Section]  # what it reads under `defaults` and `cameras`
    across_settings: type[Section] = Section  # what it reads under `across`
    track_camera: Callable[[View, Any, FittedModels], View]  # gives one camera's boxes ids of that camera's own
    link_cameras: Callable[[Sequence[View], Any, FittedModels], list[View]]  # gives ids that hold across cameras
    needs_embeddings: bool = False
    min_score: float = 0.0  # where the config sets none
    why_unlinked: Callable[[Any], str | None] = lambda across: None  # a warning, if these settings link no cameras
    frames_worth_ray: int = 100_000  # fewer are tracked before Ray would have started

    space: str  # the YAML of the search space that `tune` takes by default
    tune: Callable[[Any, Any], None] = _search_each_stage  # given the running `Search` and the `Space`
    folds: int = 1  # how many splits of the labels `tune` holds out in turn
