"""Counts, movements and speeds against the truth. `python -m benchmarks.counting` writes `results/counting.md`."""
