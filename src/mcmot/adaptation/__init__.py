"""Checking each camera with no labels, and adapting the detector to those whose traffic it misses."""
