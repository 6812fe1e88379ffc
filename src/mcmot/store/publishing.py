"""Making a job's finished shards visible to readers."""

import logging
from collections.abc import Sequence

from mcmot.errors import McmotError
from mcmot.store.compaction import compact_if_bloated
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Source, by_camera, current_sources, replaced, write_manifest

log = logging.getLogger(__name__)


def publish(store: Store, manifest: ManifestFile, manifests: Sequence[ManifestFile]) -> None:
    """Add the sources that change the set, and say which footage they push out of it."""
    older = by_camera(current_sources(known for known in manifests if known.name == manifest.name))
    changed, lost = [], []
    for camera, sources in by_camera(manifest.sources).items():
        known = {(source.start, source.path): source for source in older.get(camera, [])}
        if fresh := [source for source in sources if known.get((source.start, source.path)) != source]:
            changed += sources
            kept = {name for source in sources for name in (source.fingerprint, source.path) if name}
            lost += [old for old in replaced(list(known.values()), fresh) if not {old.fingerprint, old.path} & kept]
    for old in lost[:5]:
        what = old.path or ("the table imported before" if old.is_imported else "a file that has been overwritten")
        log.warning(f"Camera {old.camera} of recording {old.recording} in `{manifest.name}` no longer reads {what}.")
    if changed:
        _note_doubles(manifest, [source for sources in older.values() for source in sources])
        write_manifest(store, "manifests", ManifestFile(manifest.name, manifest.recipe, changed))
        compact_if_bloated(store, manifest.name)


def check_time_zones(manifest: ManifestFile, manifests: Sequence[ManifestFile]) -> None:
    """Refuse to put local times beside placed ones in one recording: they would be hours apart, or hours together."""
    kinds: dict[str, dict[bool, Source]] = {}
    recordings = {source.recording for source in manifest.sources if source.dated}
    for source in current_sources(
        [*(known for known in manifests if known.name == manifest.name), manifest] if recordings else []
    ):
        if source.dated and source.version > 1 and source.recording in recordings:
            kinds.setdefault(source.recording, {})[bool(source.timezone)] = source
    for recording, own in kinds.items():
        if len(own) > 1:
            raise McmotError(
                f"In recording {recording}, {own[True].title} has a time zone and {own[False].title} has none. Give "
                f"--timezone {own[True].timezone} with all of its footage; finished shards are reused."
            )


def _note_doubles(manifest: ManifestFile, older: Sequence[Source]) -> None:
    """Footage that comes again under another name, as after a folder is renamed, would be counted twice."""
    cameras = by_camera(manifest.sources)
    fresh = {source.fingerprint: source for source in manifest.sources if source.path and any(source.detections)}
    doubles = [old for old in older if old.fingerprint in fresh and (old.recording, old.camera) not in cameras]
    if doubles:
        old = doubles[0]
        log.warning(
            f"`{manifest.name}` now has {len(doubles):,} file(s) twice: {fresh[old.fingerprint].path} is also camera "
            f"{old.camera} of recording {old.recording}. To keep only the new names, run this again with --features "
            f"and a new name, which reuses the shards; then `mcmot store prune --drop {manifest.name}`."
        )
