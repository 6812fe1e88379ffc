"""Simulated traffic: random scenes of boxes to fit trackers on, and the town that the demo films."""

from mcmot.simulation.scenes import Scene, random_scene

__all__ = ["Scene", "random_scene"]
