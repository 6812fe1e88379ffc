"""Linking across cameras, and `find`: writes results/across-cameras.md. It downloads the default embedder.

Name some parts to measure only those, and keep the page's other sections.
"""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks.across import aicup, corridor, crops, real, scale, strangers, town
from benchmarks.reference import CACHE, PROJECT, write_results

# The stores of pixels are kept, so that a second run extracts only what has changed.
PARTS = {
    "freeway": real.freeway_section,
    "pixels": real.pixels_section,
    "street": real.street_section,
    "strangers": lambda _: strangers.section(),
    "aicup": aicup.section,
    "corridor": lambda _: corridor.section(),
    "town": lambda _: town.section(CACHE / "across"),
    "find": lambda _: crops.section(CACHE / "across"),
    "scale": lambda _: scale.section(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    wanted = parser.parse_args().parts or list(PARTS)
    if unknown := set(wanted) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        measured = {name: PARTS[name](Path(folder)) for name in wanted}
    page = (PROJECT / "results" / "across-cameras.md").read_text()
    sections = dict(re.findall(r"<!-- (\w+) -->\n(.*?)\n\n(?=<!--|Written by)", page, re.DOTALL)) | measured
    parts = (f"<!-- {name} -->\n{sections[name]}" for name in PARTS if name in sections)
    write_results("across-cameras", "\n\n".join(["# Across cameras", *parts]))


if __name__ == "__main__":
    main()
