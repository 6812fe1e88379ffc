"""Where on the ground each box stands, from how box heights change over the image.

A vehicle's height in the image is a plane s(x, y) over the middle of its lower edge. The point (x, y, f) / s is
then its place in front of the camera, in vehicle heights, and straight travel there is linear in time.
"""

import numpy as np

# A typical focal length in frame diagonals. A wrong one stretches the ground, which keeps lines straight.
_FOCAL_LENGTH = 0.75
AT_EDGE = 0.006


def place_on_ground(boxes: np.ndarray, typical: np.ndarray) -> None:
    """Set the fields east, north, wide and tall. `typical` marks the boxes to fit on."""
    x, y, w, h = (boxes[name] for name in "xywh")
    whole = typical & (boxes["edge"] > AT_EDGE)
    fitted = whole if whole.sum() >= 3 else np.ones(len(boxes), bool)
    plane = _height_plane(x[fitted], (y + h / 2)[fitted], h[fitted])
    aspect = np.median(w[fitted] / h[fitted])

    # A box that the frame cuts off is grown to the size expected there.
    from_top = (plane[0] * x + plane[1] * (y - h / 2) + plane[2]) / max(1 - plane[1], 0.3)
    foot = y - h / 2 + np.where(boxes["cut_below"], np.clip(from_top, h, 4 * h), h)
    expected = plane[0] * x + plane[1] * foot + plane[2]
    scale = np.clip(expected, h / 4, np.where(boxes["edge"] > AT_EDGE, 2.5, 10) * h)
    middle = x + boxes["cut_aside"] * np.maximum(aspect * scale - w, 0) / 2

    normal = plane * (1, 1, 1 / _FOCAL_LENGTH)
    normal /= np.linalg.norm(normal)
    east = np.array([1.0, 0, 0]) - normal[0] * normal
    east /= max(float(np.linalg.norm(east)), 1e-9)
    for name, axis in (("east", east), ("north", np.cross(normal, east))):
        boxes[name] = (axis[0] * middle + axis[1] * foot + axis[2] * _FOCAL_LENGTH) / scale
    boxes["wide"], boxes["tall"] = np.log(w / (aspect * scale)), np.log(h / scale)


def _height_plane(x: np.ndarray, foot: np.ndarray, height: np.ndarray) -> np.ndarray:
    """(a, b, c) with height near a x + b foot + c in relative terms, unmoved by lorries and false boxes."""
    centre, usual = np.array([x.mean(), foot.mean()]), np.median(height)
    terms = np.stack([x - centre[0], foot - centre[1], np.ones(len(x))])
    ridge = np.diag([10.0, 0.5, 0])  # cameras are nearly level, so height changes little from left to right
    expected, weight = np.sqrt(height * usual), np.ones(len(x))
    for _ in range(6):
        weighted = terms * (weight / expected**2)
        plane = np.linalg.solve(np.einsum("in,jn->ij", weighted, terms) + ridge, (weighted * height).sum(axis=1))
        expected = np.clip(np.einsum("i,in->n", plane, terms), height / 3, height * 3)
        weight = 1 / (1 + ((height / expected - 1) / 0.15) ** 2)
    return np.array([plane[0], plane[1], plane[2] - plane[:2] @ centre])
