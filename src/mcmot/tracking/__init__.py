"""Boxes to tracks: pure functions over arrays."""
