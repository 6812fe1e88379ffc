"""Fitting a trained detector's classes to those of the labels, without losing what it knows."""

from collections.abc import Sequence
from typing import Any

from ultralytics.nn.tasks import DetectionModel


def with_classes(model: Any, wanted: Sequence[str], vehicles: Sequence[int]) -> tuple[Any, dict[str, int]]:
    """A copy of the model that has every wanted class, and each one's number.

    A new class starts as a copy of `car`, or of the first of the `vehicles`. It takes the place of a class that the
    labels do not use where there is one, because ultralytics sizes the whole head by the number of classes.
    """
    names = [str(model.names[n]) for n in range(len(model.names))]
    known = {name.lower(): n for n, name in enumerate(names)}
    model_class = known.get("car", vehicles[0] if vehicles else 0)
    number = {name: known[name.lower()] for name in wanted if name.lower() in known}
    spare = [n for n in dict.fromkeys([model_class, *reversed(range(len(names)))]) if n not in number.values()]
    origin = list(range(len(names)))
    for name in (name for name in wanted if name not in number):
        number[name] = place = spare.pop(0) if spare else len(names)
        names[place : place + 1], origin[place : place + 1] = [name], [model_class]

    copy = DetectionModel(dict(model.yaml), nc=len(names), verbose=False)
    copy.names = dict(enumerate(names))
    tensors = model.state_dict()
    for path, layer in model.named_modules():
        if path.endswith("cv3") and path.startswith(f"model.{len(model.model) - 1}."):
            for level, layers in enumerate(layer):
                for key in (f"{path}.{level}.{len(layers) - 1}.{part}" for part in ("weight", "bias")):
                    tensors[key] = tensors[key][origin]
    copy.load_state_dict(tensors)
    return copy, number
