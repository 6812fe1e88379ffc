"""Pixels for the town. Nothing here affects motion or labels."""
