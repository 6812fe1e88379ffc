"""Rebuild the trees that `learned` ships with, from simulated scenes alone.

python scripts/train_tracker.py [--scenes N] [--seed S] [--out FILE] [--from-scratch]
"""

import argparse
import logging
from pathlib import Path

from mcmot.tracking.learned.model_files import pack
from mcmot.tracking.learned.models import FIRST_SHIPPED_FILE, SHIPPED_FILE, shipped
from mcmot.training.tracker.simulated import train_tracker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=SHIPPED_FILE)
    parser.add_argument("--from-scratch", action="store_true", help="do not boost on from the first shipped trees")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    base = {} if options.from_scratch else shipped(FIRST_SHIPPED_FILE)
    options.out.write_bytes(pack(train_tracker(options.scenes, base, options.seed)))


if __name__ == "__main__":
    main()
