"""Commands that measure mcmot and write `results/`."""
