"""Before any shard: check each new camera, and adapt the detector to those that need it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mcmot.adaptation.adapter import Adapter, CameraFootage, Checked, Hardware
from mcmot.adaptation.start import starting_weights
from mcmot.errors import McmotError
from mcmot.extraction.known_checks import KnownChecks
from mcmot.extraction.runner import Runner
from mcmot.extraction.timelines import ClipTimeline, SampledClip
from mcmot.models.cache import Weights
from mcmot.models.engine import runs_on_gpu, start_engine
from mcmot.runtime.progress import progress_bar
from mcmot.store.checks import CameraCheck, Choice, write_check
from mcmot.store.folder import Store

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 64
_CHECKS_WORTH_RAY = 8  # for each process that Ray would start
_PERCENT = 100
_MENTIONED_SHARE = 0.1


def choose_detectors(
    runner: Runner, request: str, dry_run: bool, known: KnownChecks, clips: Sequence[SampledClip]
) -> dict[str, Choice]:
    """By fingerprint, the detector of each of these clips, which no check covers."""
    job = runner.job
    assert job.detector is not None
    cameras = _cameras(job.store, clips, known.standing)
    if dry_run:
        log.info(f"Would check {len(cameras):,} camera(s), and adapt the detector where that is needed.")
        return {}
    adapter = Adapter(job.store, job.detector, job.settings, request, known.next_number)
    return KnownChecks(_Adaptation(runner, adapter).run(cameras, known.standing)).choices


def _cameras(store: Store, clips: Sequence[SampledClip], checks: Sequence[CameraCheck]) -> list[CameraFootage]:
    """A camera is known by its name, in whichever recording."""
    earlier: dict[str, list[CameraCheck]] = {}
    for check in checks:
        earlier.setdefault(check.camera, []).append(check)
    new: dict[str, list[SampledClip]] = {}
    for one in {one.fingerprint: one for one in clips}.values():
        new.setdefault(one.clip.camera, []).append(one)
    return [
        CameraFootage(name, tuple(one.fingerprint for one in own), ClipTimeline(store, own), earlier.get(name, ()))
        for name, own in new.items()
    ]


@dataclass(frozen=True)
class _Adaptation:
    runner: Runner
    adapter: Adapter

    def run(self, cameras: Sequence[CameraFootage], earlier: Sequence[CameraCheck]) -> list[CameraCheck]:
        """Each record is written as soon as it is final, so that a stopped job resumes."""
        done, wanting = [], []
        on_ray = self.runner.shares_out(len(cameras) // _CHECKS_WORTH_RAY)
        with progress_bar("Checking", len(cameras), "cameras", transient=True) as advance:
            results = self.runner.each(self._step(_check, [self.adapter.named.weights]), cameras, on_ray=on_ray)
            for camera, checked in zip(cameras, results, strict=True):
                if checked.assessment is None:
                    write_check(self.adapter.store, checked.record)
                    done.append(checked.record)
                else:
                    wanting.append((camera, checked))
                advance(1)
        return done + (self._find_students(wanting, earlier) if wanting else [])

    def _find_students(
        self, wanting: list[tuple[CameraFootage, Checked]], earlier: Sequence[CameraCheck]
    ) -> list[CameraCheck]:
        """In waves of doubling size, so that later cameras can share the students of earlier ones."""
        teachable = [checked for camera, checked in wanting if camera.can_teach]
        if start := starting_weights(self.adapter.named.weights) if teachable else None:
            _announce(teachable, is_small=start == self.adapter.named.weights)
        wanting = sorted(wanting, key=lambda item: not item[0].can_teach)
        models = [self.adapter.named.weights, *([start] if start else [])]
        done: list[CameraCheck] = []
        is_shared_out = self.runner.shares_out(len(wanting))
        with progress_bar("Adapting", _PERCENT * len(wanting), "%", transient=start is None) as advance:
            while len(done) < len(wanting):
                wave = wanting[len(done) :][: min(len(done) + 2, _MOST_AT_ONCE) if is_shared_out else 1]
                taught = [check for check in (*earlier, *done) if check.reason == "taught" and not check.is_repeat]
                shares = _Shares(advance)
                work = partial(_find_student, taught=taught, start=start, advance=None if is_shared_out else shares)
                for record in self.runner.each(self._step(work, models), wave, on_ray=is_shared_out):
                    write_check(self.adapter.store, record)
                    done.append(record)
                    shares.finish()
        return done

    def _step(self, work: Callable[..., Any], models: Sequence[Weights]) -> Callable[[Any, str, int], Any]:
        return _Step(work, self.adapter, {weights: weights.contents() for weights in models})


@dataclass(frozen=True)
class _Step:
    """Some work with the models that it needs, which the node may lack."""

    work: Callable[..., Any]
    adapter: Adapter
    models: Mapping[Weights, Mapping[str, bytes]]

    def __call__(self, item: Any, device: str, cores: int) -> Any:
        for weights, contents in self.models.items():
            if not weights.is_here():
                weights.install(contents)
        if "hardware" not in vars(self):  # In one process, all cameras use the same compiled networks.
            named = self.adapter.named
            kind = "cuda" if runs_on_gpu(named, device) else "cpu"
            vars(self)["hardware"] = Hardware(start_engine(named, None, kind, cores), kind, cores)
        return self.work(self.adapter, item, vars(self)["hardware"])


class _Shares:
    """Advances a bar by parts of one camera's work, and then by whatever is left of it."""

    def __init__(self, advance: Callable[[int], None]) -> None:
        self._advance, self._shown = advance, 0

    def __call__(self, share: float) -> None:
        self._advance(int(share * _PERCENT) - self._shown)
        self._shown = int(share * _PERCENT)

    def finish(self) -> None:
        self(1)
        self._shown = 0


def _check(adapter: Adapter, camera: CameraFootage, hardware: Hardware) -> Checked:
    try:
        return adapter.check(camera, hardware)
    except McmotError:
        raise
    except Exception as error:  # Odd footage can make anything fail, and one camera must not stop an archive.
        log.warning(f"Cannot check camera {camera.name} ({type(error).__name__}: {error}).")
        return Checked(adapter.unjudged(camera, "failed"))


def _find_student(
    adapter: Adapter,
    item: tuple[CameraFootage, Checked],
    hardware: Hardware,
    *,
    taught: Sequence[CameraCheck],
    start: Weights | None,
    advance: Callable[[float], None] | None,
) -> CameraCheck:
    camera, checked = item
    try:
        return adapter.find_student(camera, checked, taught, start, hardware, advance or (lambda share: None))
    except McmotError:
        raise
    except Exception as error:
        log.warning(f"Cannot adapt the detector to camera {camera.name} ({type(error).__name__}: {error}).")
        return checked.record.model_copy(update={"reason": "failed"})


def _announce(wanting: Sequence[Checked], *, is_small: bool) -> None:
    for record, assessment, _ in wanting[:10]:
        miscalled = assessment.named.miscalled if assessment else 0
        also = f", and gives about {miscalled:.0%} of its boxes a wrong class" if miscalled >= _MENTIONED_SHARE else ""
        log.info(
            f"Camera {record.camera}: the detector finds about {record.found_before:.0%} of the moving traffic{also}."
        )
    log.info(
        f"Adapting it to {len(wanting):,} camera(s), once, in about {'two' if is_small else 'five'} minutes or less "
        "each on two cores. --adapt never skips this."
    )
