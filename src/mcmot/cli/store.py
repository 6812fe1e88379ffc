"""`mcmot store`."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

import mcmot
from mcmot.cli import options

if TYPE_CHECKING:
    from mcmot.io.locations import Location

command = typer.Typer(help="Look into, check and tidy a feature store.", no_args_is_help=True, rich_markup_mode=None)


@command.command()
def info(store: options.Store, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List a store's feature sets."""
    found = mcmot.store_info(store)
    if as_json:
        print(json.dumps(asdict(found), indent=1))
        return
    print(f"Store {found.folder}")
    for one in found.feature_sets:
        print(f"\n{one.name}")
        print(f"  boxes       {one.detector}" + (f", at {one.fps:g} FPS" if one.fps else ""))
        print(f"  embedder    {one.embedder or 'none'}" + (", with parts" if one.has_parts else ""))
        for title, names in (("recordings", one.recordings), ("cameras", one.cameras)):
            print(f"  {title:<12}{len(names):,}: {', '.join(names[:8])}{', ...' if len(names) > 8 else ''}")
        print(f"  size        {one.frames:,} frames in {one.shards:,} shard(s), {one.bytes / 1e6:,.1f} MB")
        for check in one.checks:
            print(f"  camera      {check.camera}: {check.verdict}")
            if check.detector:
                print(f"              adapted detector: {check.detector}")
        for problem in one.problems:
            print(f"  incomplete  {problem}")
    for job in found.unfinished_jobs:
        seen = timedelta(seconds=max(0, job.silent_seconds))
        print(f"\nA job on `{job.features}` is unfinished, last seen {seen} ago. If it has stopped, run it again.")


@command.command()
def verify(store: options.Store) -> None:
    """Find missing and damaged files, so that the next `extract` rebuilds them. Exits with 3 if there are any."""
    found = mcmot.store_verify(store)
    for fault in found.faults:
        print(f"{'damaged, removed' if fault.is_damaged else 'missing'}: {fault.file} (of {fault.footage})")
    print(
        f"{found.shards - sum(fault.is_shard for fault in found.faults):,} of {found.shards:,} shard files are sound."
    )
    if found.faults:
        print("Run the same `mcmot extract` or `mcmot import` again to rebuild the rest.")
        raise typer.Exit(options.INCOMPLETE)


@command.command()
def prune(
    store: options.Store,
    drop: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove this feature set too.")] = None,
    stopped_jobs: Annotated[
        bool, typer.Option("--stopped-jobs", help="Give up jobs that have been silent for an hour, not a week.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Show the files that no feature set or job uses, then remove them."""

    def confirm(files: dict["Location", int]) -> bool:
        for kind, count in Counter(file.parent.name for file in files).items():
            size = sum(size for file, size in files.items() if file.parent.name == kind)
            print(f"unused: {count:,} file(s) in {kind}/, {size / 1e6:,.1f} MB")
        agreed = yes or (sys.stdin.isatty() and typer.confirm("Remove them?"))
        print("Removing them." if agreed else "Nothing was removed. Add --yes to remove them.")
        return agreed

    if not mcmot.store_prune(store, confirm=confirm, drop=drop or (), stopped_jobs=stopped_jobs):
        print("Nothing is unused.")
