"""`mcmot doctor`."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import NamedTuple

from mcmot.errors import McmotError, explaining_missing_libraries
from mcmot.io.cache import cache_folder
from mcmot.io.locations import Location, Place
from mcmot.models.gpu import check_gpu, has_nvidia_driver

_LIBRARIES = ("mcmot", "ray", "torch", "ultralytics", "timm", "openvino", "av", "pyarrow", "numba")


class Diagnosis(NamedTuple):
    topic: str
    text: str
    is_fine: bool


def doctor(storage: Sequence[Place] = ()) -> list[Diagnosis]:
    """What this machine will run on, and whether the given paths or URIs can be reached. It contacts nothing else."""
    checks: list[tuple[str, Callable[[], str]]] = [
        ("python", lambda: f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
        ("versions", lambda: ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)),
        ("device", _device),
        ("cache", _cache),
        *(("storage", partial(_storage, place)) for place in storage),
    ]
    findings = []
    for topic, check in checks:
        try:
            with explaining_missing_libraries():
                findings.append(Diagnosis(topic, check(), True))
        except (McmotError, ImportError) as error:
            findings.append(Diagnosis(topic, str(error), False))
    return findings


def _device() -> str:
    cores = import_module("cv2").getNumberOfCPUs()
    if has_nvidia_driver():
        check_gpu()
        cuda = import_module("torch").cuda
        return f"{cuda.device_count()} x {cuda.get_device_name()} and {cores} cores; runs torch in fp16"
    core = import_module("openvino").Core()
    name, precision = (core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "INFERENCE_PRECISION_HINT"))
    return f"no GPU, {cores} cores of {name.strip()}; runs OpenVINO in {precision.get_type_name()}"


def _cache() -> str:
    folder = Location.of(cache_folder())
    probe = folder / ".probe"
    probe.write_bytes(b"")
    probe.delete()
    files = folder.entries(recursive=True)
    models = sum(file.name == "card.json" for file in files)
    return f"{folder}: {models} model(s), {sum(info.size or 0 for info in files.values()) / 1e6:,.0f} MB"


def _storage(place: Place) -> str:
    location = Location.of(place)
    if not location.exists():
        raise McmotError(f"{location} does not exist.")
    return f"{location} can be reached"
