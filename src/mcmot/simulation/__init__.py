"""Simulated traffic: random scenes of boxes to fit trackers on, and the town that the demo films."""

from mcmot.simulation.demo_footage import write_demo_footage
from mcmot.simulation.drawing.lighting import Lighting
from mcmot.simulation.scenes import SimulatedScene, random_scene
from mcmot.simulation.town import Town

__all__ = ["Lighting", "SimulatedScene", "Town", "random_scene", "write_demo_footage"]
