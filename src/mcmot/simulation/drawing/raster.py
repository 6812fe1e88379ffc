"""Compiled drawing of lit triangles with a depth buffer, so that long vehicles, trees and poles overlap rightly."""

import numpy as np

from mcmot.runtime.kernels import compiled
from mcmot.simulation.camera import NEAR_METRES, Camera
from mcmot.simulation.drawing.lighting import Lighting
from mcmot.simulation.drawing.meshes import Mesh


def draw_mesh(image: np.ndarray, nearness: np.ndarray, mesh: Mesh, camera: Camera, lighting: Lighting) -> None:
    """Draw on an RGB image and its (H, W) buffer of 1 / depth."""
    pixels, depth = camera.project(mesh.corners)
    light = np.array([camera.position, lighting.towards_sun, lighting.sun, lighting.sky], np.float64)
    _draw(image, nearness, mesh.corners, mesh.colour, pixels, depth, light)


@compiled()
def shade_ground(image: np.ndarray, nearness: np.ndarray, shadow: np.ndarray, loss: np.ndarray) -> None:
    """Take up to the share `loss` of each channel from bare ground. `shadow` is 0 to 255, at half the image's size."""
    for row in range(shadow.shape[0]):
        for column in range(shadow.shape[1]):
            if shadow[row, column]:
                strength = shadow[row, column] / 255
                for y in range(2 * row, 2 * row + 2):
                    for x in range(2 * column, 2 * column + 2):
                        if nearness[y, x] == 0:
                            for channel in range(3):
                                image[y, x, channel] *= 1 - strength * loss[channel]


@compiled()
def _draw(
    image: np.ndarray,
    nearness: np.ndarray,
    corners: np.ndarray,
    colour: np.ndarray,
    pixels: np.ndarray,
    depth: np.ndarray,
    light: np.ndarray,
) -> None:
    values = np.empty((3, 4))
    for n in range(len(corners)):
        at = pixels[n]
        area = (at[1, 0] - at[0, 0]) * (at[2, 1] - at[0, 1]) - (at[2, 0] - at[0, 0]) * (at[1, 1] - at[0, 1])
        if area < -1e-6 and min(depth[n, 0], depth[n, 1], depth[n, 2]) > NEAR_METRES:
            _light(values, corners[n], colour[n], light)
            for corner in range(3):
                values[corner, 3] = 1 / depth[n, corner]
            _fill(image, nearness, at, area, values)


@compiled()
def _light(values: np.ndarray, corners: np.ndarray, colour: np.ndarray, light: np.ndarray) -> None:
    """Each corner's colour, with a sheen at grazing angles. `light` rows: eye, way to the sun, sun, sky."""
    ax, ay, az = corners[1, 0] - corners[0, 0], corners[1, 1] - corners[0, 1], corners[1, 2] - corners[0, 2]
    bx, by, bz = corners[2, 0] - corners[0, 0], corners[2, 1] - corners[0, 1], corners[2, 2] - corners[0, 2]
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    length = np.sqrt(x * x + y * y + z * z)
    sun = max(x * light[1, 0] + y * light[1, 1] + z * light[1, 2], 0.0) / length
    sky = 0.88 + 0.12 * z / length
    ex, ey, ez = light[0, 0] - corners[0, 0], light[0, 1] - corners[0, 1], light[0, 2] - corners[0, 2]
    sheen = 30 * (1 - (x * ex + y * ey + z * ez) / (length * np.sqrt(ex * ex + ey * ey + ez * ez))) ** 2
    for corner in range(3):
        for channel in range(3):
            lit = colour[corner, channel] * (sun * light[2, channel] + sky * light[3, channel])
            values[corner, channel] = min(lit + sheen * light[3, channel], 254.0)


@compiled()
def _fill(image: np.ndarray, nearness: np.ndarray, at: np.ndarray, area: float, values: np.ndarray) -> None:
    """Blend the corners' red, green, blue and nearness over a triangle, row by row."""
    top, bottom = min(at[0, 1], at[1, 1], at[2, 1]), max(at[0, 1], at[1, 1], at[2, 1])
    ux, uy, vx, vy = at[1, 0] - at[0, 0], at[1, 1] - at[0, 1], at[2, 0] - at[0, 0], at[2, 1] - at[0, 1]
    for y in range(max(int(np.ceil(top - 0.5)), 0), min(int(np.ceil(bottom - 0.5)), image.shape[0])):
        left, right = 1e9, -1e9
        for a in range(3):
            b = (a + 1) % 3
            if (at[a, 1] <= y + 0.5) != (at[b, 1] <= y + 0.5):
                cut = at[a, 0] + (y + 0.5 - at[a, 1]) * (at[b, 0] - at[a, 0]) / (at[b, 1] - at[a, 1])
                left, right = min(left, cut), max(right, cut)
        dy = y + 0.5 - at[0, 1]
        for x in range(max(int(np.ceil(left - 0.5)), 0), min(int(np.ceil(right - 0.5)), image.shape[1])):
            dx = x + 0.5 - at[0, 0]
            u, v = (dx * vy - dy * vx) / area, (dy * ux - dx * uy) / area
            near = (1 - u - v) * values[0, 3] + u * values[1, 3] + v * values[2, 3]
            if near > nearness[y, x]:
                nearness[y, x] = near
                for channel in range(3):
                    blend = (1 - u - v) * values[0, channel] + u * values[1, channel] + v * values[2, channel]
                    image[y, x, channel] = int(blend)
