"""The reference data and scorer, and the writing of `results/`."""

import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

PROJECT = Path(__file__).resolve().parents[1]
CACHE = PROJECT / ".peers" / "cache"


def shared_folder() -> Path:
    """The folder that holds the reference `data/` and `tools/`."""
    if not os.environ.get("MCMOT_DATA"):
        sys.exit("Skipped: this benchmark needs the reference data. Set MCMOT_DATA to the folder that holds data/.")
    return Path(os.environ["MCMOT_DATA"]).absolute()


def reference_score(tracks: pd.DataFrame, labels: pd.DataFrame) -> dict[str, Any]:
    """What the reference scorer, which runs motmetrics, prints for two box tables."""
    spec = importlib.util.spec_from_file_location("score", shared_folder() / "tools" / "score.py")
    assert spec is not None and spec.loader is not None
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    return scorer.score(*(table.astype({"recording": str, "camera": str}) for table in (tracks, labels)))


def simulated_appearance(split: str, table: str, level: str) -> Path:
    """AI CUP `boxes` or `detections` of `train` or `val`, with simulated embeddings at `trained` or `generic`."""
    out = CACHE / f"{split}-{table}-{level}.parquet"
    if not out.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        data, draft = shared_folder() / "data" / "aicup" / split, out.with_suffix(f".{os.getpid()}")
        simulate_appearance(data / f"{table}.csv", data / "labels.csv", draft, level)
        draft.replace(out)
    return out


def simulate_appearance(boxes: Path, labels: Path, out: Path, level: str) -> None:
    """Run the reference appearance simulator."""
    arguments = [shared_folder() / "tools" / "simulate_appearance.py", boxes, labels, out, "--level", level]
    subprocess.run([sys.executable, "-B", *map(str, arguments)], check=True)


def write_results(name: str, markdown: str) -> None:
    """Write `results/<name>.md`, closed by the command and the hardware, and print it."""
    module = sys.modules["__main__"].__spec__
    command = " ".join(
        ["python -m", module.name.removesuffix(".__main__") if module else f"benchmarks.{name}", *sys.argv[1:]]
    )
    text = f"{markdown.strip()}\n\nWritten by `{command}` on {_hardware()}.\n"
    (PROJECT / "results" / f"{name}.md").write_text(text)
    print(text)


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{os.cpu_count()} cores of {name}" + (" with bf16" if any("avx512_bf16" in line for line in lines) else "")
