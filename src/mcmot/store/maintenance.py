"""Verifying a store's files, and finding the files that nothing uses."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, get_args

from mcmot.errors import DamagedError
from mcmot.io.digests import digest
from mcmot.io.locations import Location, age_seconds
from mcmot.runtime.progress import progress_bar
from mcmot.store.checks import read_check, read_checks
from mcmot.store.features import list_features
from mcmot.store.folder import SHARD_KINDS, Kind, ShardKind, Store
from mcmot.store.manifest import read_manifests
from mcmot.store.plans import silent_seconds
from mcmot.store.shards import read_detections, read_vectors

# A job that has been silent for the first has stopped; after the second, nobody is going to resume it.
STOPPED_SECONDS, ABANDONED_SECONDS = 3600, 7 * 24 * 3600
_FILES_A_LOOK = 200


class Fault(NamedTuple):
    """A shard, a check or a student that a feature set needs and cannot read."""

    file: Location
    is_damaged: bool  # else it is missing
    footage: str

    @property
    def is_shard(self) -> bool:
        return self.file.parent.name in SHARD_KINDS


def find_faults(store: Store) -> tuple[int, list[Fault]]:
    """Read every shard in use, with its checksums. Returns how many there are, and the files at fault."""
    uses: dict[str, tuple[str, set[tuple[ShardKind, str]]]] = {}
    for source in (source for features in list_features(store) for source in features.sources):
        for number, key in enumerate(source.detections):
            vectors = {(kind, getattr(source, kind)[number]) for kind in SHARD_KINDS[1:]}
            if key:
                uses.setdefault(key, (source.title, set()))[1].update(pair for pair in vectors if pair[1])

    present = {kind: store.files(kind) for kind in SHARD_KINDS}  # After the manifests, which a job writes last.

    def check(key: str) -> list[Fault]:
        footage, vectors = uses[key]
        faults, detections = [], None
        for kind, own in [(SHARD_KINDS[0], key), *sorted(vectors)]:
            try:
                if own not in present[kind]:
                    faults.append(Fault(store.file(kind, own), False, footage))
                elif kind == "detections":
                    detections = read_detections(store, own)
                elif detections is not None:
                    read_vectors(store, kind, own, detections)
                else:
                    store.file(kind, own).read_parquet()
            except DamagedError:
                faults.append(Fault(store.file(kind, own), True, footage))
        return faults

    faults = []
    with ThreadPoolExecutor(8) as pool, progress_bar("Verifying", len(uses), "shards") as advance:
        for found in pool.map(check, uses):
            faults += found
            advance(1)
    return sum(1 + len(vectors) for _, vectors in uses.values()), faults + _adaptation_faults(store)


def _adaptation_faults(store: Store) -> list[Fault]:
    """Checks that cannot be read, footage that has lost its check, and students that are gone or have changed."""
    sets, faults = list_features(store), []  # First, since a job writes its manifest after its checks.
    checks = []
    for key in store.files("checks"):
        try:
            checks.append(read_check(store, key))
        except DamagedError:
            faults.append(Fault(store.file("checks", key), True, "a camera's check"))
    checks.sort(key=lambda check: check.number)
    of_source = {(check.request, fingerprint): check for check in checks for fingerprint in check.fingerprints}
    unchecked, students = {}, {}
    for features in (features for features in sets if features.recipe.checks):
        for source in (source for source in features.sources if source.path and source.detections):
            if (check := of_source.get((features.recipe.checks, source.fingerprint))) is None:
                unchecked[source.camera] = source.title
            elif check.choice.student:
                students[check.choice.student] = source.title
    if not faults:  # Else these are most likely the damaged ones.
        faults += [Fault(store.folder / "checks", False, footage) for footage in unchecked.values()]
    digests = {check.choice.student: check.student_digest for check in checks if check.student_digest}
    for key, footage in students.items():
        file = store.file("detectors", key)
        if not file.exists() or (key in digests and digest(file.read_bytes()) != digests[key]):
            faults.append(Fault(file, file.exists(), footage))
    return faults


def find_unused(store: Store, dropped: Sequence[str], patience_seconds: float) -> dict[Location, int]:
    """The files, with their sizes, that no job and no feature set but the dropped ones uses.

    A job counts until it has been silent for `patience_seconds`. Files are listed before plans are read, and plans
    before manifests: a job that starts or ends meanwhile is seen. Manifests and plans come first in the answer, so
    that a removal that is cut short leaves nothing that names a removed shard.
    """
    kinds: tuple[Kind, ...] = ("manifests", "plans", "progress", *SHARD_KINDS, "indexes", "checks", "detectors")
    files = {kind: store.files(kind) for kind in kinds}
    silence = silent_seconds(store)
    plans = [plan for plan in read_manifests(store, "plans") if silence.get(plan.key, 0) < patience_seconds]
    sets = [features for features in list_features(store) if features.name not in dropped]
    sources = [source for user in (plans, sets) for one in user for source in one.sources]
    used = {plan.key for plan in plans}.union(
        *(features.part_keys for features in sets), *(source.shard_keys | {source.fingerprint} for source in sources)
    )
    # A job indexes its videos and checks its cameras before it can write its plan.
    early: tuple[Kind, ...] = ("indexes", "checks", "detectors")
    used.update(key for kind in early for key, info in files[kind].items() if age_seconds(info) < ABANDONED_SECONDS)
    requests = {one.recipe.checks for user in (plans, sets) for one in user}
    for key, check in read_checks(store).items():
        if check.request in requests or key in used:
            used |= {key, check.choice.student}
    unused = {
        store.file(kind, key): info.size for kind in kinds for key, info in files[kind].items() if key not in used
    }
    for kind in get_args(Kind):
        unused |= (store.folder / kind).abandoned_drafts()
    return unused


def remove_unused(
    store: Store, shown: dict[Location, int], dropped: Sequence[str], patience_seconds: float
) -> dict[Location, int]:
    """Remove those of the files that are still unused. Whenever a job starts or ends, they are judged afresh."""
    removed, files, jobs = {}, list(shown), None
    for first in range(0, len(files), _FILES_A_LOOK):
        if jobs != (now := {*store.files("plans"), *store.files("manifests")}):
            jobs, unused = now, find_unused(store, dropped, patience_seconds)
        for file in files[first : first + _FILES_A_LOOK]:
            if file in unused:
                file.delete()
                removed[file] = shown[file]
    return removed
