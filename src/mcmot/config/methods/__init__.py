"""The registry of tracking methods. To add one, write a module here that has a `METHOD`, and name it below."""

from importlib import import_module

from mcmot.config.methods.record import Method

_NAMES = ("learned", "buffer")

METHODS: dict[str, Method] = {name: import_module(f"{__name__}.{name}").METHOD for name in _NAMES}
