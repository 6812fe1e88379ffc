"""The speed of `tune`: against other tuners (`python -m benchmarks.tuning`), and on a large search (`.scale`)."""
