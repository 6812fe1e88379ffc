"""Rebuild the trees that `learned` ships with, from simulated scenes alone.

python scripts/train_tracker.py [--scenes N] [--seed S] [--out FILE]
"""

import argparse
import logging
from pathlib import Path

from mcmot.tracking.learned.model_files import pack
from mcmot.tracking.learned.models import SHIPPED_FILE
from mcmot.training.tracker.simulated import train_tracker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=15000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=SHIPPED_FILE)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    options.out.write_bytes(pack(train_tracker(options.scenes, options.seed)))


if __name__ == "__main__":
    main()
