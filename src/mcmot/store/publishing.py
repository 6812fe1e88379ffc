"""Making a job's finished shards visible to readers."""

import logging
from collections.abc import Sequence

from mcmot.store.folder import Store
from mcmot.store.manifest import Part, by_camera, current_sources, replaced, write_part

log = logging.getLogger(__name__)


def publish(store: Store, part: Part, manifests: Sequence[Part]) -> None:
    """Add the sources that change the set, and say which footage they push out of it."""
    older = by_camera(current_sources(known for known in manifests if known.name == part.name))
    changed, lost = [], []
    for camera, sources in by_camera(part.sources).items():
        known = {(source.start, source.path): source for source in older.get(camera, [])}
        if fresh := [source for source in sources if known.get((source.start, source.path)) != source]:
            changed += sources
            kept = {name for source in sources for name in (source.fingerprint, source.path) if name}
            lost += [old for old in replaced(list(known.values()), fresh) if not {old.fingerprint, old.path} & kept]
    for old in lost[:5]:
        what = old.path or "the table imported before"
        log.warning(f"Camera {old.camera} of recording {old.recording} in `{part.name}` no longer reads {what}.")
    if changed:
        write_part(store, "manifests", Part(part.name, part.recipe, changed))
