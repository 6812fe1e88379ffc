"""Saving a page's edit of a camera whose entry may have been changed by another page, or by hand, since it was read."""

from typing import Any

from mcmot.errors import McmotError

Shapes = dict[str, Any]  # a camera's `zones`, `lines` and `sections`, as plain values


def merged_shapes(before: Shapes, after: Shapes, on_disk: Shapes) -> Shapes:
    """`on_disk` with the changes from `before` to `after`. An entry that both changed differently is refused."""
    zones = after["zones"]
    if on_disk["zones"] != before["zones"]:
        kept = [zone for zone in on_disk["zones"] if zone in zones or zone not in before["zones"]]
        zones = kept + [zone for zone in zones if zone not in before["zones"] and zone not in kept]
    named = {kind: _merged_entries(kind, before[kind], after[kind], on_disk[kind]) for kind in ("lines", "sections")}
    return {"zones": zones, **named}


def _merged_entries(kind: str, before: Shapes, after: Shapes, on_disk: Shapes) -> Shapes:
    merged = {}
    for name in on_disk | after:
        earlier, own, other = (entries.get(name) for entries in (before, after, on_disk))
        if own and other and own != other and earlier not in (own, other):
            raise McmotError(
                f'"{name}" among the {kind} was also changed in another page or by hand. Rename yours to keep both, or '
                "load this page again to drop yours."
            )
        merged[name] = other if own == earlier else own if other == earlier else own or other
    return {name: entry for name, entry in merged.items() if entry}
