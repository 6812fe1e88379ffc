"""What the driver and the workers tell each other. None of it is pixels."""

from dataclasses import dataclass
from typing import NamedTuple

from mcmot.config import ExtractSettings
from mcmot.io.locations import Location
from mcmot.models.cache import Weights
from mcmot.models.detection import Detector
from mcmot.store.checks import Choice
from mcmot.store.folder import ShardKind, Store
from mcmot.tables.boxes import Boxes


@dataclass(frozen=True)
class Job:
    """What all the shards of a run share."""

    store: Store
    settings: ExtractSettings
    detector: Detector | None  # None where boxes are given
    embedder: Weights | None
    device: str

    @property
    def models(self) -> list[Weights]:
        return [weights for weights in (self.detector and self.detector.weights, self.embedder) if weights]


@dataclass(frozen=True)
class ShardTask:
    """Up to `SHARD_FRAMES` sampled frames of one clip."""

    location: Location  # the video, or the images' folder
    fingerprint: str
    number: int  # among the clip's shards, from 0
    frame_count: int
    images: tuple[tuple[int, str], ...]  # frame and file name; empty for a video
    keys: dict[ShardKind, str]  # the files to have afterwards
    boxes: Boxes | None = None  # given boxes, by source frame
    source_fps: float | None = None  # the user's rate for a video with no timestamps
    image_fingerprints: tuple[str, ...] = ()
    video_bytes: int = 0  # how much of the video its fingerprint covers
    choice: Choice = Choice()  # noqa: RUF009  # It is frozen.

    @property
    def key(self) -> str:
        return self.keys["detections"]


class Outcome(NamedTuple):
    """How a task ended."""

    key: str
    problem: str = ""  # frames that are damaged; the shard holds the rest
    failure: str = ""  # why there is no shard; a rerun tries again
    fatal: str = ""  # why the whole run must stop
    node: str = ""
