"""The ground as a camera sees it: grass, pavements, asphalt and road markings."""

from functools import cache

import cv2
import numpy as np
import shapely

from mcmot.simulation.camera import Camera
from mcmot.simulation.drawing.lighting import Lighting
from mcmot.simulation.roads import Road, join
from mcmot.simulation.town_plan import NETWORK, PARKED, PAVEMENT_METRES, band, carriageway

_GRASS, _PAVING, _KERB, _ASPHALT = (118, 152, 84), (186, 180, 168), (214, 212, 204), (98, 100, 106)
_WORN, _WHITE, _YELLOW = (93, 95, 101), (226, 226, 220), (226, 188, 76)
_SUBPIXEL_BITS = 4
_GRAIN_METRES = 0.12


def draw_ground(camera: Camera, lighting: Lighting) -> np.ndarray:
    """An RGB image. The camera must have no distortion, and must not see the horizon."""
    image = np.full((*camera.size[::-1], 3), _GRASS, np.uint8)
    foot, ahead = complex(*camera.position[:2]), complex(*camera.axes[2, :2])
    reach = foot + ahead / abs(ahead) * np.array([1 - 40j, 250 - 250j, 250 + 250j, 1 + 40j])
    plan = np.column_stack([reach.real, reach.imag])
    for colour, shapes in _layers():
        parts = shapely.get_parts(shapely.intersection(shapes, shapely.Polygon(plan)))
        for part in parts[shapely.area(parts) > 0]:
            rings = [_pixels(camera, np.array(ring.coords)) - 0.5 for ring in shapely.get_rings(part)]
            fixed = [(ring * 2**_SUBPIXEL_BITS).round().astype(np.int32) for ring in rings]
            cv2.fillPoly(image, fixed, colour, cv2.LINE_8, _SUBPIXEL_BITS)
    to_image = cv2.getPerspectiveTransform(
        np.float32((plan - plan[0]) / _GRAIN_METRES), np.float32(_pixels(camera, plan))
    )
    grain = cv2.warpPerspective(_grain(), to_image, camera.size, borderMode=cv2.BORDER_WRAP)
    return cv2.multiply(image, cv2.merge([grain * float(light) for light in lighting.on_ground]), dtype=cv2.CV_8U)


def _pixels(camera: Camera, plan: np.ndarray) -> np.ndarray:
    return camera.project(np.insert(plan, 2, 0, axis=1))[0]


@cache
def _grain() -> np.ndarray:
    """A tile of brightness near 1, with both stains and grit."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(512), np.fft.fftfreq(512)))
    noise = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(0).normal(size=(512, 512))) / (frequency + 0.004))
    return (1 + 0.028 * (noise - noise.mean()) / noise.std()).astype(np.float32)


@cache
def _layers() -> list[tuple[tuple[int, int, int], np.ndarray]]:
    """Colours and their shapes, from the bottom up."""
    bays = [
        shapely.LineString([(x - 4 * np.cos(a), y - 4 * np.sin(a)), (x + 4 * np.cos(a), y + 4 * np.sin(a))])
        for x, y, a in PARKED
    ]
    asphalt = shapely.union_all([carriageway(), *shapely.buffer(bays, 1.5, cap_style="square")]).buffer(7).buffer(-7)
    worn, white, yellow = [], [], []
    for (start, end), road in NETWORK.roads.items():
        white += _crossing(start, end, road) + _crossing(end, start, road)
    for line, road in _middle_lines():
        yellow += [line.offset_curve(side).buffer(0.05, cap_style="flat") for side in (-0.15, 0.15)]
        for side in (-1, 1):
            for lane in range(road.lanes):
                offset = side * road.lane_offset(lane)
                worn += [line.offset_curve(offset + wheel).buffer(0.3, cap_style="flat") for wheel in (-0.8, 0.8)]
                if lane:
                    white += _dashes(line.offset_curve(offset - side * road.lane_width / 2))
    layers = [
        (_PAVING, [asphalt.buffer(PAVEMENT_METRES)]),
        (_KERB, [asphalt.buffer(0.25)]),
        (_ASPHALT, [asphalt]),
        (_WORN, worn),
        (_WHITE, white),
        (_YELLOW, yellow),
    ]
    return [(colour, np.array(shapes)) for colour, shapes in layers]


def _middle_lines() -> list[tuple[shapely.LineString, Road]]:
    """The middle of each road between its nodes, and round each bend."""
    lines = []
    for (start, end), road in NETWORK.roads.items():
        radius = NETWORK.nodes[end].radius
        points = [NETWORK.beside(start, end, NETWORK.nodes[start].radius, 0), NETWORK.beside(end, start, radius, 0)]
        if radius and not NETWORK.is_junction(end):
            beyond = next(last for first, last in NETWORK.roads if first == end)
            leaves = NETWORK.beside(end, beyond, radius, 0)
            points += [*join(points[1], NETWORK.direction(start, end), leaves, NETWORK.direction(end, beyond)), leaves]
        lines.append((shapely.LineString([(point.real, point.imag) for point in points]), road))
    return lines


def _dashes(line: shapely.LineString) -> list[shapely.Polygon]:
    starts = np.arange(0, line.length - 2.5, 6)
    ends = [shapely.get_coordinates(shapely.line_interpolate_point(line, starts + along)) for along in (0, 2.5)]
    return list(shapely.buffer(shapely.linestrings(np.stack(ends, axis=1)), 0.06, cap_style="flat"))


def _crossing(node: str, towards: str, road: Road) -> list[shapely.Polygon]:
    """The zebra crossing and stop line where a road meets a junction."""
    if not NETWORK.is_junction(node):
        return []
    line = NETWORK.nodes[node].radius
    stripes = np.arange(-road.half_width + 0.3, road.half_width - 0.4, 1)
    marks = [band(node, towards, (line - 3.4, line - 0.9), (right, right + 0.5)) for right in stripes]
    return [*marks, band(node, towards, (line - 0.35, line), (-road.half_width, 0))]
