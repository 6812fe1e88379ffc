"""From the names that users give to weights in the cache."""

import http.client
import logging
import re
import shutil
import urllib.request
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from mcmot.config import ExtractSettings
from mcmot.config.documents import parse_yaml
from mcmot.config.extraction import VEHICLE_CLASSES
from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.models.cache import SHIPPED, Card, Weights, cached_weights, remembered
from mcmot.models.graphs import HUB_FILES, check_hub_extra

log = logging.getLogger(__name__)

_PUBLISHED_DETECTORS = "https://github.com/ultralytics/assets/releases/download/v8.4.0/"
_DETECTOR_FILES = (".pt", ".safetensors")
SWINREID_BACKBONE = "swin_base_patch4_window7_224.ms_in22k_ft_in1k"


def resolve_detector(settings: ExtractSettings) -> Weights:
    """The detector, checked to have a vehicle class."""
    given = settings.detector
    file = Location.of(SHIPPED / "demo-detector.safetensors" if given == "demo" else given)
    if file.is_folder():
        weights = _hub_detector(file.name, file) if (file / HUB_FILES[0]).exists() else _exported_detector(file)
    elif file.exists():
        weights = detector_from_bytes("demo" if given == "demo" else file.stem, file.suffix, file.read_bytes())
    elif re.fullmatch(r"(yolo|rtdetr)[\w-]+(\.pt)?", given):
        name = given.removesuffix(".pt")
        weights = remembered(name, lambda: detector_from_bytes(name, ".pt", _download_detector(f"{name}.pt")))
    elif re.fullmatch(r"\w[\w-]*/\w[\w.-]*", given) and not (file.parent.exists() or file.suffix in _DETECTOR_FILES):
        weights = remembered(["hub", given], lambda: _hub_detector(file.name, _download_hub_detector(given)))
    else:
        raise McmotError(f"--detector: {file} does not exist. Give a weights file, or a name such as yolov9c.pt.")
    if not vehicle_classes(weights, settings):
        raise McmotError(
            f"The detector {given} has no vehicle class. Its classes are: {', '.join(weights.card['names'][:20])}. "
            "Name those to track with --classes, or give other weights."
        )
    known = {name.strip().lower() for name in (*weights.card["names"], *VEHICLE_CLASSES)}
    if unknown := [name for name in settings.classes if name.strip().lower() not in known]:
        log.warning(f"The detector {given} has no class named {', '.join(map(repr, unknown))}.")
    fixed = weights.card["fixed_shape"]
    if fixed and settings.detector_size not in (None, max(fixed)):
        raise McmotError(f"The detector {given} works at {max(fixed)} pixels only. Remove `detector_size`.")
    return replace(weights, origin=str(file)) if given != "demo" and file.exists() else weights


def vehicle_classes(detector: Weights, settings: ExtractSettings) -> list[int]:
    wanted = {name.strip().lower() for name in settings.classes}
    return [n for n, name in enumerate(detector.card["names"]) if name.strip().lower() in wanted]


def detector_from_bytes(name: str, suffix: str, data: bytes) -> Weights:
    def describe(weights: Weights) -> Card:
        from mcmot.models.checkpoints import describe_detector

        return cast(Card, describe_detector(weights.path))

    if suffix not in _DETECTOR_FILES:
        raise McmotError(
            f"--detector: {name}{suffix} is not a .pt or .safetensors file, or an OpenVINO export's folder."
        )
    return _checked("--detector", "ultralytics detector", name, {f"detector{suffix}": data}, describe)


def _exported_detector(folder: Location) -> Weights:
    graphs = [entry for entry in folder.entries() if entry.suffix == ".xml"]
    if len(graphs) != 1:
        raise McmotError(f"--detector: the folder {folder} is not an OpenVINO export: it needs one .xml file.")
    files = {
        "model.xml": graphs[0],
        "model.bin": folder / f"{graphs[0].stem}.bin",
        "metadata.yaml": folder / "metadata.yaml",
    }
    contents = {name: file.read_bytes() for name, file in files.items()}

    def describe(weights: Weights) -> Card:
        facts = parse_yaml(contents["metadata.yaml"], str(files["metadata.yaml"]))
        options = facts.get("args", {})
        if facts["task"] in ("obb", "classify"):
            raise ValueError("it does not give upright boxes")
        corners = facts.get("end2end") or options.get("nms")
        return {
            "names": list(map(str, facts["names"].values())),
            "size": max(facts["imgsz"]),
            "stride": facts["stride"],
            "output": "fractions" if facts.get("head") == "RTDETRDecoder" else "corners" if corners else "dense",
            "fixed_shape": None if options.get("dynamic") else facts["imgsz"],
        }

    return _checked("--detector", "ultralytics export", folder.name, contents, describe)


def _download_detector(name: str) -> bytes:
    log.warning(f"Downloading the detector {name} from {_PUBLISHED_DETECTORS} (once).")
    try:
        with urllib.request.urlopen(_PUBLISHED_DETECTORS + name, timeout=20) as response:
            return response.read()
    except (OSError, http.client.HTTPException) as error:
        raise McmotError(f"Cannot download the detector {name}: {error}. Give --detector a weights file.") from error


def _hub_detector(name: str, folder: Location) -> Weights:
    def describe(weights: Weights) -> Card:
        from mcmot.models.hub import describe_hub_detector

        return describe_hub_detector(weights.folder)

    check_hub_extra()
    if missing := [file for file in HUB_FILES if not (folder / file).exists()]:
        raise McmotError(f"--detector: {name} is not a `transformers` detector in safetensors: it has no {missing[0]}.")
    contents = {file: (folder / file).read_bytes() for file in HUB_FILES}
    return _checked("--detector", "transformers detector", name, contents, describe)


def _download_hub_detector(name: str) -> Location:
    from huggingface_hub import snapshot_download

    check_hub_extra()
    log.warning(f"Downloading the detector {name} from huggingface.co (once).")
    try:
        return Location.of(snapshot_download(name, allow_patterns=list(HUB_FILES)))
    except Exception as error:  # The hub's client raises many kinds.
        cause = str(error).partition("\n")[0]
        raise McmotError(f"Cannot download the detector {name}: {cause} Give --detector another, or a file.") from error


def resolve_embedder(settings: ExtractSettings) -> Weights | None:
    """The embedder; None where the user wants no appearance."""
    given, size = settings.embedder, settings.embedder_size
    if given.lower() == "none":
        return None
    if given.lower() == "swinreid":
        log.warning("This SwinReID is not trained on vehicles, so it gives the features of its Swin-B backbone.")
        given = SWINREID_BACKBONE
    file = Location.of(SHIPPED / "demo-embedder.safetensors" if given == "demo" else given)
    if file.exists():
        weights = _embedder_file("demo" if given == "demo" else file.stem, file.read_bytes())
        if size not in (None, weights.card["size"]):
            raise McmotError(f"The embedder {given} works at {weights.card['size']} pixels. Remove `embedder_size`.")
        return weights if given == "demo" else replace(weights, origin=str(file))
    name = given.removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")
    if "/" in name or file.suffix in (".safetensors", ".pt", ".pth"):
        raise McmotError(f"--embedder: {file} does not exist. Give a checkpoint, or the name of a timm model.")
    return remembered([name, size], lambda: _download_embedder(name, size))


def _embedder_file(name: str, data: bytes) -> Weights:
    def describe(weights: Weights) -> Card:
        from mcmot.models.reid import load_reid

        network = load_reid(weights.path)
        return {"size": network.size, "dimensions": network.dimensions}

    return _checked("--embedder", "mcmot ReID checkpoint", name, {"embedder.safetensors": data}, describe)


def _download_embedder(name: str, size: int | None) -> Weights:
    import timm

    from mcmot.models.reid import ReidNetwork, reid_bytes

    if not timm.is_model(name):
        raise McmotError(f"--embedder: timm has no model named {name}. Give one such as resnet18, or a checkpoint.")
    log.warning(f"Downloading the embedder {name} from huggingface.co (once).")
    try:
        network = ReidNetwork(name, size, None, pretrained=True)
    except Exception as error:  # The hub's client raises many kinds.
        cause = str(error).partition("\n")[0]
        raise McmotError(f"Cannot download the embedder {name}: {cause} Give --embedder another, or `none`.") from error
    return _embedder_file(name.partition(".")[0], reid_bytes(network))


def _checked(
    flag: str, kind: str, name: str, contents: dict[str, bytes], describe: Callable[[Weights], Card]
) -> Weights:
    """Cache a model, or leave nothing behind where it does not load."""

    def explained(weights: Weights) -> Card:
        try:
            return describe(weights)
        except Exception as error:  # A foreign file can make a loader raise anything.
            shutil.rmtree(weights.folder)
            cause = str(error).partition("\n")[0].replace(str(weights.path), "it").removeprefix("ERROR ❌️ ")
            raise McmotError(f"{flag}: {name} is not a usable {kind} ({type(error).__name__}: {cause}).") from error

    weights = cached_weights(name, contents, explained)
    if weights.is_embedder != (flag == "--embedder"):  # The cache knows this file from the other flag.
        raise McmotError(f"{flag}: {name} is not a usable {kind}. Are --detector and --embedder swapped?")
    return weights
