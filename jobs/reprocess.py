"""Bring a whole archive's store and tracks up to date, computing only what they lack. Run it again as footage grows."""

import sys
from argparse import ArgumentParser

from mcmot.cli import main
from mcmot.cli.options import INCOMPLETE


def status_of(*arguments: str) -> int:
    try:
        main(list(arguments))
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def reprocess() -> int:
    parser = ArgumentParser(description=__doc__, epilog="Other options go to `mcmot extract`.", allow_abbrev=False)
    parser.add_argument("footage", help="a manifest, or a folder of recordings")
    parser.add_argument("--store", required=True)
    parser.add_argument("--out", required=True, help="the tracks folder")
    parser.add_argument("--features", default="archive", help="the feature set; new models need a new name")
    parser.add_argument("--config")
    parser.add_argument("--labels", help="score the tracks on these")
    given, others = parser.parse_known_args()
    shared = ["--features", given.features, *(["--config", given.config] if given.config else [])]
    extracted = status_of("extract", given.footage, "--store", given.store, *shared, *others)
    if extracted not in (0, INCOMPLETE) or "--dry-run" in others:
        return extracted
    return (
        status_of("track", given.store, "--out", given.out, *shared)
        or (given.labels and status_of("evaluate", given.out, "--labels", given.labels))
        or extracted
    )


if __name__ == "__main__":
    sys.exit(reprocess())
