"""The boxes that a camera sees: projected bodies, cut by the frame and hidden by whatever is nearer."""

from dataclasses import dataclass, replace

import numpy as np

from mcmot.runtime.kernels import compiled
from mcmot.simulation.camera import NEAR_METRES, Camera
from mcmot.simulation.camera_motion import CameraMotion
from mcmot.simulation.motion import Traffic
from mcmot.simulation.vehicles import VERTICES

# The points of each kind whose sight lines are tested: its vertices, the middles of its long edges, and its wheels.
_WHEELS = np.array([[[x, y * ring[0, 0, 2, 1], 0] for x in (-0.32, 0.32) for y in (-1, 1)] for ring in VERTICES])
_MIDDLES = (VERTICES[:, :, :, [2, 6]] + VERTICES[:, :, :, [3, 7]]) / 2
_POINTS = np.concatenate([part.reshape(len(VERTICES), -1, 3) for part in (VERTICES, _MIDDLES, _WHEELS)], axis=1)
# (kinds, 2 blocks, low and high corner, 3): the cuboids that block sight lines.
_SOLIDS = np.stack([VERTICES.min(axis=3).mean(axis=2), VERTICES.max(axis=3).mean(axis=2)], axis=2)
_SOLIDS[..., 2] = VERTICES[:, :, :, 0, 2]


@dataclass(frozen=True, eq=False)
class Sightings:
    """N vehicles in frame, hidden ones too, in rising order of instant."""

    row: np.ndarray  # (N,) in the traffic's poses
    whole: np.ndarray  # (N, 4) left, top, right, bottom of the part in the frame, hidden or not
    seen: np.ndarray  # (N, 4) the same of the part that nothing hides
    in_frame: np.ndarray  # (N,) the share of the body's box that lies in the frame
    visible: np.ndarray  # (N,) the share of that which nothing hides
    distance: np.ndarray  # (N,) metres from the camera


def place_points(points: np.ndarray, size: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(N, P, 3) points in fractions of (N, 3) sizes, as they lie in the world at (N, 4) poses."""
    forward, left, up = (points[..., axis] * size[:, axis, None] for axis in range(3))
    cos, sin = np.cos(pose[:, 3:]), np.sin(pose[:, 3:])
    x, y = pose[:, :1] + forward * cos - left * sin, pose[:, 1:2] + forward * sin + left * cos
    return np.stack([x, y, pose[:, 2:3] + up], axis=-1)


def near_frame(
    traffic: Traffic, camera: Camera, min_pixels: float = 0, motion: CameraMotion | None = None
) -> np.ndarray:
    """The rows of the poses that are within their own length of the frame, and at least this long in it."""
    middle, depth = camera.project(traffic.pose[:, :3])
    if motion is not None:
        middle = motion.moved(middle[:, None], traffic.instant, camera.size)[:, 0]
    reach = camera.focal * traffic.fleet.size[traffic.vehicle, 0] / np.maximum(depth, NEAR_METRES)
    half = np.divide(camera.size, 2)
    near = (np.abs(middle - half) < half + reach[:, None]).all(axis=1)
    return np.flatnonzero(near & (depth > NEAR_METRES) & (reach > min_pixels))


def sight(
    traffic: Traffic,
    camera: Camera,
    obstacles: np.ndarray,
    *,
    min_pixels: float = 4,
    motion: CameraMotion | None = None,
) -> Sightings:
    """What a camera has in frame. `obstacles` is (K, 2, 3): the low and high corners of fixed cuboids."""
    if motion is not None:
        travel = motion.travel[traffic.instant, None]
        traffic = replace(traffic, pose=traffic.pose - travel.real * [1, 0, 0, 0] - travel.imag * [0, 1, 0, 0])
    row = near_frame(traffic, camera, min_pixels, motion)
    vehicle, pose = traffic.vehicle[row], traffic.pose[row]
    kind, size = traffic.fleet.kind[vehicle], traffic.fleet.size[vehicle]
    points = place_points(_POINTS[kind], size, pose)
    pixels, _ = camera.project(points)
    if motion is not None:
        pixels = motion.moved(pixels, traffic.instant[row], camera.size)
    eye = np.array(camera.position, np.float64)
    whole, in_frame, inside = _cut(pixels, *map(float, camera.size))
    solids = _SOLIDS[kind] * size[:, None, None]
    starts = np.searchsorted(traffic.instant[row], np.arange(traffic.instant.max(initial=0) + 2))
    clear = inside & ~_hidden(points, whole, solids, pose, starts, eye, obstacles)
    seen = _trim(pixels, whole, inside, clear)
    visible = clear.sum(axis=1) / np.maximum(inside.sum(axis=1), 1)
    columns = (row, whole, seen, in_frame, visible, np.linalg.norm(pose[:, :3] - eye, axis=1))
    return Sightings(*(column[in_frame > 0] for column in columns))


@compiled(inline="always")
def _grown(box: tuple[float, float, float, float], x: float, y: float) -> tuple[float, float, float, float]:
    return min(box[0], x), min(box[1], y), max(box[2], x), max(box[3], y)


@compiled(inline="always")
def _share_inside(start: float, end: float, limit: float) -> float:
    """How much of the way from `start`, which lies in 0..limit, to `end` stays in that range."""
    return 1.0 if 0 <= end <= limit else ((0.0 if end < 0 else limit) - start) / (end - start)


@compiled()
def _cut(pixels: np.ndarray, width: float, height: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The box round each outline's part in the frame, its share of the whole box, and which points are inside."""
    boxes, share = np.zeros((len(pixels), 4)), np.zeros(len(pixels))
    inside = np.zeros(pixels.shape[:2], np.bool_)
    for n in range(len(pixels)):
        full = box = (np.inf, np.inf, -np.inf, -np.inf)
        for p in range(pixels.shape[1]):
            x, y = pixels[n, p, 0], pixels[n, p, 1]
            full = _grown(full, x, y)
            inside[n, p] = 0 <= x <= width and 0 <= y <= height
            if inside[n, p]:
                box = _grown(box, x, y)
        if box[0] == np.inf:
            continue
        for q in range(pixels.shape[1]):
            for p in range(0 if inside[n, q] else pixels.shape[1]):
                if inside[n, p]:
                    x, y, far_x, far_y = pixels[n, p, 0], pixels[n, p, 1], pixels[n, q, 0], pixels[n, q, 1]
                    part = min(_share_inside(x, far_x, width), _share_inside(y, far_y, height))
                    box = _grown(box, x + part * (far_x - x), y + part * (far_y - y))
        boxes[n] = max(box[0], 0.0), max(box[1], 0.0), min(box[2], width), min(box[3], height)
        share[n] = (box[2] - box[0]) * (box[3] - box[1]) / ((full[2] - full[0]) * (full[3] - full[1]))
    return boxes, share, inside


@compiled(inline="always")
def _crosses(start: tuple[float, float, float], end: tuple[float, float, float], solids: np.ndarray) -> bool:
    """Whether a segment passes through one of (K, 2, 3) cuboids."""
    for k in range(len(solids)):
        enters, leaves = 0.0, 1.0
        for axis in range(3):
            slope = 1 / (end[axis] - start[axis] + 1e-12)
            low, high = (solids[k, 0, axis] - start[axis]) * slope, (solids[k, 1, axis] - start[axis]) * slope
            enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
        if enters < leaves:
            return True
    return False


@compiled()
def _hidden(
    points: np.ndarray,
    boxes: np.ndarray,
    solids: np.ndarray,
    pose: np.ndarray,
    starts: np.ndarray,
    eye: np.ndarray,
    obstacles: np.ndarray,
) -> np.ndarray:
    """(N, P) whether an obstacle, or another vehicle of the same instant, stands between the eye and each point."""
    hidden = np.zeros(points.shape[:2], np.bool_)
    for instant in range(len(starts) - 1):
        for n in range(starts[instant], starts[instant + 1]):
            for p in range(points.shape[1]):
                point = (points[n, p, 0], points[n, p, 1], points[n, p, 2])
                hidden[n, p] = _crosses((eye[0], eye[1], eye[2]), point, obstacles)
            for m in range(starts[instant], starts[instant + 1]):
                apart_x = min(boxes[n, 2], boxes[m, 2]) <= max(boxes[n, 0], boxes[m, 0])
                if m == n or apart_x or min(boxes[n, 3], boxes[m, 3]) <= max(boxes[n, 1], boxes[m, 1]):
                    continue
                cos, sin, blocks = np.cos(pose[m, 3]), np.sin(pose[m, 3]), solids[m]
                x, y = eye[0] - pose[m, 0], eye[1] - pose[m, 1]
                start = (x * cos + y * sin, y * cos - x * sin, eye[2] - pose[m, 2])
                for p in range(points.shape[1]):
                    x, y = points[n, p, 0] - pose[m, 0], points[n, p, 1] - pose[m, 1]
                    end = (x * cos + y * sin, y * cos - x * sin, points[n, p, 2] - pose[m, 2])
                    hidden[n, p] = hidden[n, p] or _crosses(start, end, blocks)
    return hidden


@compiled()
def _trim(pixels: np.ndarray, whole: np.ndarray, inside: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Pull each side of a box in to its last clear point, less a margin for the gaps between points."""
    seen = whole.copy()
    for n in range(len(pixels)):
        box = full = (np.inf, np.inf, -np.inf, -np.inf)
        for p in range(pixels.shape[1]):
            if inside[n, p]:
                full = _grown(full, pixels[n, p, 0], pixels[n, p, 1])
            if clear[n, p]:
                box = _grown(box, pixels[n, p, 0], pixels[n, p, 1])
        for side in range(4 if box[0] < np.inf else 0):
            seen[n, side] += 0.75 * (box[side] - full[side])
    return seen
