"""Linking across cameras, and `find`: writes results/across-cameras.md. It downloads the default embedder."""

import tempfile
from pathlib import Path

from benchmarks.across import aicup, crops, scale, town
from benchmarks.reference import write_results
from mcmot.cluster import ray_session


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ray_session():
        sections = [part.section(Path(folder)) for part in (aicup, town, crops)]
    write_results("across-cameras", "\n\n".join(["# Across cameras", *sections, scale.section()]))


if __name__ == "__main__":
    main()
