"""Linking across cameras, and `find`: writes results/across-cameras.md. It downloads the default embedder."""

import tempfile
from pathlib import Path

from benchmarks.across import aicup, crops, scale, town
from benchmarks.reference import CACHE, write_results
from mcmot.runtime.cluster import ray_session


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ray_session():
        # The stores of pixels are kept, so that a second run extracts only what has changed.
        sections = [aicup.section(Path(folder)), town.section(CACHE / "across"), crops.section(CACHE / "across")]
    write_results("across-cameras", "\n\n".join(["# Across cameras", *sections, scale.section()]))


if __name__ == "__main__":
    main()
