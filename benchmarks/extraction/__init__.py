"""Extraction beside a plain loop, the best stock set-up and the networks alone."""
