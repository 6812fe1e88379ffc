"""What the check of each camera found, and the detector that it chose. A check holds no pixels."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcmot.errors import DamagedError
from mcmot.io.digests import digest
from mcmot.store.folder import Store
from mcmot.store.manifest import Recipe, Source

# A camera that finds less of its moving traffic than this is named as poor.
TRUSTED_SHARE = 0.75
DISTRUST = "Do not trust its counts."

Share = Annotated[float, Field(ge=0, le=1)]
Box = tuple[float, float, float, float]  # x, y, w and h, in fractions of the frame
Reason = Literal["good", "no traffic", "too short", "too weak", "no start", "no gain", "failed", "taught", "shared"]

_REASONS: dict[Reason, str] = {
    "good": "",
    "no traffic": "There is too little footage, or too little moves in it, to judge the detector.",
    "too short": "There is too little traffic in the footage to learn from.",
    "too weak": "The detector sees too little here to teach another.",
    "no start": "It was not adapted, since no small detector could be fetched to start from.",
    "no gain": "An adapted detector did no better.",
    "failed": "Checking or adapting it failed; the next `extract` tries again.",
    "taught": "",
    "shared": "",
}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Choice(_Record):
    """How a camera's detector differs from the one that the user named."""

    student: Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")] = ""  # a key under `detectors/`
    size: Annotated[int, Field(ge=32, le=4096)] | None = None
    car_classes: tuple[int, ...] = ()
    score_shift: float = 0.0

    @property
    def key(self) -> str:
        """What a manifest records; "" for the user's detector as it is."""
        return "" if self == Choice() else digest(self.model_dump())


class Example(_Record):
    """One frame of the sample, to show. Its pixels stay in the footage."""

    fingerprint: str  # of its source
    source_frame: int
    before: tuple[Box, ...]  # what the user's detector finds
    after: tuple[Box, ...]  # what the chosen one finds


class CameraCheck(_Record):
    """One look at some of a camera's footage."""

    request: str  # a digest of the user's detector and settings
    camera: str
    fingerprints: tuple[str, ...]  # the sources that it holds for
    number: int  # a later job's checks have a higher one
    reason: Reason
    choice: Choice = Choice()
    found_before: Share | None = None  # of the moving traffic; None where too little moves to tell
    found_after: Share | None = None
    vehicle_side: Annotated[float, Field(gt=0)] = 1.0  # the usual one, in parts of the frame's long side
    example: Example | None = None
    is_repeat: bool = False  # whether it only found that an earlier choice holds
    student_digest: str = ""  # of the file, where this check wrote it

    @property
    def is_poor(self) -> bool:
        return self.found_after is not None and self.found_after < TRUSTED_SHARE

    @property
    def verdict(self) -> str:
        """How far to trust the camera, in a sentence or three."""
        if self.found_after is None:
            return _REASONS[self.reason]
        share = "nearly all" if self.found_after >= 0.98 else f"about {self.found_after:.0%}"
        words = f"Finds {share} of the moving traffic"
        if self.choice != Choice() and self.found_before is not None:
            how = "adapting" if self.choice.student else "adjusting"
            words += f" ({self.found_before:.0%} before {how} the detector)"
        warning = DISTRUST if self.is_poor else ""
        cause = _REASONS[self.reason] if self.is_poor or self.reason in ("no start", "failed") else ""
        return " ".join(filter(None, [f"{words}.", cause, warning]))


def write_check(store: Store, check: CameraCheck) -> None:
    store.create()
    store.file("checks", digest(check.request, check.fingerprints)).write_bytes(check.model_dump_json().encode())


def read_check(store: Store, key: str) -> CameraCheck:
    file = store.file("checks", key)
    try:
        return CameraCheck.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise DamagedError(f"{file} is damaged. Remove it, and `mcmot extract` checks its camera again.") from error


def read_checks(store: Store) -> dict[str, CameraCheck]:
    """All of a store's checks by key, oldest first."""
    read, keys = partial(read_check, store), sorted(store.files("checks"))
    with ThreadPoolExecutor(8) as pool:
        return dict(sorted(zip(keys, pool.map(read, keys), strict=True), key=lambda pair: pair[1].number))


def checks_by_camera(store: Store, recipe: Recipe, sources: Sequence[Source]) -> dict[str, CameraCheck]:
    """For each camera of these sources, the check that found least, so that a bad night is not hidden by a good day."""
    checks = [check for check in read_checks(store).values() if check.request == recipe.checks] if recipe.checks else []
    of_source = {fingerprint: check for check in checks for fingerprint in check.fingerprints}
    own: dict[str, list[CameraCheck]] = {}
    for source in sources:
        if source.fingerprint in of_source:
            own.setdefault(source.camera, []).append(of_source[source.fingerprint])
    return {
        camera: min(found, key=lambda check: 2 if check.found_after is None else check.found_after)
        for camera, found in own.items()
    }
