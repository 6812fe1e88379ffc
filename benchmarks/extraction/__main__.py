"""Time extraction side by side with its peers, and write `results/extraction.md`."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import mcmot.models  # noqa: F401  (keeps ultralytics and OpenVINO from sending analytics)

# isort: split
import torch

from benchmarks.extraction.cases import Case, all_cases
from benchmarks.extraction.ours import CORES, Steady, limit, whole_command
from benchmarks.extraction.peers import plain_loop, stock_loops
from benchmarks.reference import write_results

METHOD = """
Frames a second at 1 FPS sampling, with YOLO11n and MobileNetV3-small unless a row says otherwise. All contenders
have the same frames, weights and thresholds, and take turns in one process after a warm-up. A figure is the median
of {rounds} turn(s); a case takes no more turns once it has run for {patience} s.

- **plain**: OpenCV, ultralytics' `predict` and timm in fp32, a frame at a time.
- **stock**: {stock}, in the faster of two batch sizes; OpenCV grabs skipped frames without converting them.
- **limit**: the two networks alone, on ready tensors, in mcmot's precision.
- **mcmot**: steady state, which is all of an extraction into an empty store once the networks are loaded.
- **command**: `mcmot extract` in a new process, start-up included, in seconds, with the models cached.

The paper's models have random weights, which find nothing: each contender detects, then embeds the same given boxes.
The command cannot do both, so that row has none. boxmot is absent: its detection step is the plain loop's
`predict`, and its embedders are ReID networks of its own, so it cannot run the models compared here.
"""
STOCK = {
    "cpu": "ultralytics' OpenVINO export, and the embedder converted likewise",
    "cuda": "`half=True` for both networks",
}
PATIENCE_SECONDS = 20


def seconds(run: Callable[[], object]) -> float:
    time.sleep(0.25)  # The last contender's idle threads spin for a moment.
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


def measure(case: Case, device: str, rounds: int) -> tuple[Steady, dict[str, float]]:
    """Each contender's median seconds."""
    steady, plain, stock = Steady(case, device), plain_loop(case, device), stock_loops(case, device)
    steady()
    for loop in (plain, *stock.values()):
        loop(2 if case.given_corners or loop is plain else 9)
    torch.set_num_threads(CORES)  # ultralytics lowers it in its first prediction.
    contenders: dict[str, Callable[[], object]] = {"plain": plain, **stock, "limit": limit(steady), "mcmot": steady}
    if not case.given_corners:
        contenders["command"] = partial(whole_command, case, device)
    turns: list[dict[str, float]] = []
    while len(turns) < rounds and sum(sum(turn.values()) for turn in turns) < PATIENCE_SECONDS:
        turns.append({name: seconds(run) for name, run in contenders.items()})
    medians = {name: statistics.median(turn[name] for turn in turns) for name in contenders} if turns else {}
    return steady, medians and {**medians, "stock": min(medians[name] for name in stock)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="0 only makes the footage and converts the models")
    parser.add_argument("--only", nargs="+", help="time these cases, and write nothing")
    arguments = parser.parse_args()
    rows, gains = [], []
    for key, case in all_cases().items():
        if arguments.only and key not in arguments.only:
            continue
        steady, took = measure(case, arguments.device, arguments.rounds)
        if took:
            rates = " | ".join(f"{steady.frames / took[name]:.1f}" for name in ("plain", "stock", "limit", "mcmot"))
            gains.append((took["plain"] / took["mcmot"], took["stock"] / took["mcmot"]))
            command = f"{took['command']:.1f} s" if "command" in took else ""
            rows.append(
                f"| {case.name} | {steady.frames} | {steady.boxes / steady.frames:.1f} | {rates} | {command} | "
                f"{gains[-1][0]:.2f}x | {gains[-1][1]:.2f}x | {took['limit'] / took['mcmot']:.0%} |"
            )
            print(rows[-1], file=sys.stderr)
    if arguments.only or not rows:
        return
    means = " | ".join(f"**{statistics.geometric_mean(column):.2f}x**" for column in zip(*gains, strict=True))
    header = "| case | frames | boxes a frame | plain | stock | limit | mcmot | command | / plain | / stock | / limit |"
    table = "\n".join([header, "|---" * 11 + "|", *rows, f"| geometric mean {'| ' * 8}{means} | |"])
    method = METHOD.format(rounds=arguments.rounds, patience=PATIENCE_SECONDS, stock=STOCK[arguments.device])
    name = "extraction" if arguments.device == "cpu" else "extraction-cuda"
    write_results(name, f"# Extraction speed ({arguments.device.upper()})\n\n{table}\n{method}")


main()
