"""Frames of a town, put together from its ground, scenery, shadows and vehicles."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from mcmot.simulation.camera import NEAR_METRES, Camera
from mcmot.simulation.drawing.bodywork import random_vehicle
from mcmot.simulation.drawing.ground import draw_ground
from mcmot.simulation.drawing.lighting import Lighting
from mcmot.simulation.drawing.meshes import Mesh, merged
from mcmot.simulation.drawing.raster import draw_mesh, shade_ground
from mcmot.simulation.drawing.roadside import Signals, scenery_meshes
from mcmot.simulation.sightings import near_frame, place_points
from mcmot.simulation.town import Town
from mcmot.simulation.vehicles import VERTICES

_SCENERY_METRES = 130
_CONTACT_LOSS = 0.55


class Renderer:
    """Draws one town. Each vehicle looks the same in every camera but for the light."""

    def __init__(self, town: Town) -> None:
        self._town = town
        self._signals = Signals()
        self._scenery = scenery_meshes(np.random.default_rng([town.seed, 2]), town.scenery)
        self._bodies: dict[int, Mesh] = {}

    def film(self, camera: Camera, lighting: Lighting, instants: Iterable[int]) -> Iterator[np.ndarray]:
        """A BGR frame for each of these indices into the town's times. Drawn at twice the size, for smooth edges."""
        fine = replace(camera, size=(2 * camera.size[0], 2 * camera.size[1]))
        backdrop, backdrop_nearness = self._backdrop(camera, fine, lighting)
        image, nearness = backdrop.copy(), backdrop_nearness.copy()
        traffic = self._town.traffic
        in_view = near_frame(traffic, camera)
        for instant in instants:
            np.copyto(image, backdrop)
            np.copyto(nearness, backdrop_nearness)
            rows = in_view[traffic.instant[in_view] == instant]
            vehicles, poses = traffic.vehicle[rows], traffic.pose[rows]
            blocks = VERTICES[traffic.fleet.kind[vehicles]].reshape(len(rows), VERTICES[0].size // 3, 3)
            outlines = place_points(blocks, traffic.fleet.size[vehicles], poses)
            _cast_shadows(image, nearness, outlines, camera, lighting)
            shade_ground(image, nearness, _blots(outlines * (1, 1, 0), camera, 7), np.full(3, _CONTACT_LOSS))
            meshes = [*map(self._vehicle, vehicles, poses), *self._signals.lamps(self._town.times[instant])]
            draw_mesh(image, nearness, merged(meshes), fine, lighting)
            yield cv2.cvtColor(cv2.resize(image, camera.size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)

    def _backdrop(self, camera: Camera, fine: Camera, lighting: Lighting) -> tuple[np.ndarray, np.ndarray]:
        image = draw_ground(fine, lighting)
        nearness = np.zeros(image.shape[:2], np.float32)
        near = [mesh for mesh in self._scenery if np.hypot(*(mesh.corners[0, 0, :2] - camera.target)) < _SCENERY_METRES]
        _cast_shadows(image, nearness, [mesh.corners.reshape(-1, 3) for mesh in near], camera, lighting)
        draw_mesh(image, nearness, merged([*near, self._signals.poles]), fine, lighting)
        return image, nearness

    def _vehicle(self, vehicle: int, pose: np.ndarray) -> Mesh:
        fleet = self._town.traffic.fleet
        if vehicle not in self._bodies:
            rng = np.random.default_rng([self._town.seed, 3, vehicle])
            self._bodies[vehicle] = random_vehicle(rng, fleet.kind[vehicle])
        corners, colour = self._bodies[vehicle]
        placed = place_points(corners.reshape(1, -1, 3), fleet.size[vehicle, None], pose[None])
        return Mesh(placed.reshape(-1, 3, 3), colour)


def _cast_shadows(
    image: np.ndarray, nearness: np.ndarray, solids: Iterable[np.ndarray], camera: Camera, lighting: Lighting
) -> None:
    shadows = _blots(map(lighting.shadow_of, solids), camera, 3)
    shade_ground(image, nearness, shadows, 1 - np.divide(lighting.sky, lighting.on_ground))


def _blots(solids: Iterable[np.ndarray], camera: Camera, blur: int) -> np.ndarray:
    """A soft mask of the convex hull of each (P, 3) set of points."""
    mask = np.zeros(camera.size[::-1], np.uint8)
    for points in solids:
        pixels, depth = camera.project(points)
        if depth.min() > NEAR_METRES:
            cv2.fillConvexPoly(mask, cv2.convexHull((16 * pixels - 8).astype(np.int32)), 255, cv2.LINE_8, 4)
    return cv2.blur(mask, (blur, blur))
