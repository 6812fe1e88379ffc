"""`python -m benchmarks.counting [PART ...]` measures the named parts, or all, and keeps the others' figures."""

import re
import sys

from benchmarks.counting import footage, junctions, sampled, scale
from benchmarks.reference import PROJECT, shared_folder, write_results

PARTS = {
    "sampled": ("Line counts on real tracks", sampled.section),
    "road": ("One camera from pixels", footage.road),
    "freeway-boxes": ("Two cameras, given boxes", footage.given_boxes),
    "freeway-pixels": ("Two cameras from pixels", footage.pixels),
    "junctions": ("Movements and speeds on simulated junctions", junctions.section),
    "scale": ("A large survey", scale.section),
}


def main() -> None:
    shared_folder()
    if unknown := set(wanted := sys.argv[1:] or list(PARTS)) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()!r}. The parts are {', '.join(PARTS)}.")
    for name in wanted:
        _write({PARTS[name][0]: PARTS[name][1]().strip()})


def _write(fresh: dict[str, str]) -> None:
    page = PROJECT / "results" / "counting.md"
    earlier = page.read_text().rpartition("\n\nWritten by")[0] if page.exists() else ""
    bodies = dict(re.findall(r"(?ms)^## (.*?) \(`\S+`\)\n\n(.*?)\s*(?=^## |\Z)", earlier)) | fresh
    sections = [f"## {title} (`{name}`)\n\n{bodies[title]}" for name, (title, _) in PARTS.items() if title in bodies]
    introduction = (
        "# Counting\n\n`python -m benchmarks.counting PART` measures one part again, by the name in its heading."
    )
    write_results("counting", "\n\n".join([introduction, *sections]))


if __name__ == "__main__":
    main()
