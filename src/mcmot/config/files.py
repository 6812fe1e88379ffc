"""A config on disk: one YAML file, with any fitted models beside it."""

from typing import Any

import yaml

from mcmot.config.documents import read_yaml, validated
from mcmot.config.model import FORMAT_VERSION, Config
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place


def load_config(config: Place | Config | None) -> Config:
    """From a file, or from the folder that `tune` wrote. None gives the defaults."""
    if config is None or isinstance(config, Config):
        return config or Config()
    file = Location.of(config)
    if file.is_folder():
        file = file / "config.yaml"
    document = {key: value for key, value in read_yaml(file).items() if value is not None}
    version = document.get("version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise McmotError(f"{file} has format version {version}, and this mcmot reads {FORMAT_VERSION}. Upgrade mcmot.")
    if isinstance(cameras := document.get("cameras"), dict):
        document["cameras"] = {name: own or {} for name, own in cameras.items()}
    if isinstance(fitted := document.get("fitted"), dict) and "models" in fitted:
        fitted["models"] = _read_models(file, fitted["models"])
    if isinstance(extract := document.get("extract"), dict):
        for key in ("detector", "embedder"):
            if isinstance(extract.get(key), str) and _holds_weights(beside := file.parent.resolve(extract[key])):
                extract[key] = str(beside)
    return validated(Config, document, str(file))


def _holds_weights(place: Location) -> bool:
    """A weights file, or a detector's folder; not a folder that happens to be named like a model, such as `demo`."""
    if place.is_folder():
        return any((place / name).exists() for name in ("metadata.yaml", "config.json"))
    return bool(place.suffix) and place.exists()


def _read_models(file: Location, names: object) -> dict[str, bytes]:
    if not isinstance(names, list) or not all(isinstance(name, str) and "/" not in name for name in names):
        raise McmotError(f"{file}: `fitted.models` must list the names of files that lie beside it.")
    return {name: (file.parent / name).read_bytes() for name in names}


def save_config(config: Config, file: Location) -> None:
    """Write the settings that were set, and the fitted models beside them. The caller has claimed the names."""
    document = config.model_dump(mode="json", exclude_unset=True, exclude={"fitted": {"models"}})
    for name, content in config.fitted.models.items():
        (file.parent / name).write_bytes(content)
        document.setdefault("fitted", {}).setdefault("models", []).append(name)
    document = {"version": FORMAT_VERSION, "method": config.method, **document}
    file.write_bytes(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None).encode())


def with_flags(config: Config, *, method: str | None = None, **extract: Any) -> Config:
    """The config under a command's flags; None means that a flag was not given."""
    document = config.model_dump(exclude_unset=True)
    if given := {key: value for key, value in extract.items() if value is not None}:
        document["extract"] = {**document.get("extract", {}), **given}
    if method is not None:
        document["method"] = method
    return validated(Config, document, "Options")
