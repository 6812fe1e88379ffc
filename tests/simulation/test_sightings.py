from dataclasses import replace

import cv2
import numpy as np
import pytest

from mcmot.simulation.camera import Camera
from mcmot.simulation.motion import Traffic
from mcmot.simulation.sightings import sight
from mcmot.simulation.vehicles import KINDS, Fleet

NOTHING = np.zeros((0, 2, 3))
KERBSIDE = Camera((0, -25, 2.5), (0, 0), 60, (1280, 720))


def standing(*vehicles):
    """Traffic of one instant from (kind, x, y), all facing along x."""
    kinds = np.array([list(KINDS).index(name) for name, _, _ in vehicles])
    fleet = Fleet(kinds, np.array([KINDS[name].size for name, _, _ in vehicles], float))
    poses = np.array([(x, y, 0, 0) for _, x, y in vehicles], float)
    return Traffic(fleet, np.zeros(len(kinds), int), np.arange(len(kinds)), poses)


def test_projection_equals_opencv():
    camera = Camera((3, -20, 9), (1, 4), 70, (1280, 720), roll=0.1)
    points = np.random.default_rng(0).uniform(-5, 5, (50, 3))
    matrix = np.array([[camera.focal, 0, 640], [0, camera.focal, 360], [0, 0, 1]])
    rotation = cv2.Rodrigues(camera.axes)[0]
    expected = cv2.projectPoints(points, rotation, -camera.axes @ camera.position, matrix, None)[0][:, 0]
    assert camera.project(points)[0] == pytest.approx(expected)
    assert camera.project(np.array([1.0, 4, 0]))[0] == pytest.approx((640, 360))


def test_barrel_distortion_pulls_the_corners_in():
    point = np.array([12.0, 0, 0])
    assert 640 < replace(KERBSIDE, barrel=0.2).project(point)[0][0] < KERBSIDE.project(point)[0][0]


def test_a_box_is_as_wide_as_the_car_is_long():
    found = sight(standing(("saloon", 0, 0)), KERBSIDE, NOTHING)
    assert found.whole[0, 2] - found.whole[0, 0] == pytest.approx(KERBSIDE.focal * 4.6 / 24.4, rel=0.02)
    assert found.in_frame[0] == found.visible[0] == 1
    assert found.seen == pytest.approx(found.whole)


def test_a_bus_hides_the_car_behind_it_and_not_the_other_way_round():
    found = sight(standing(("saloon", 0, 0), ("bus", 0, -4)), KERBSIDE, NOTHING)
    assert found.visible.tolist() == [0, 1]


def test_a_half_hidden_car_is_trimmed_on_the_hidden_side():
    wall = np.array([[[0.3, -5, 0], [20, -4, 5]]])
    found = sight(standing(("saloon", 0, 0)), KERBSIDE, wall)
    assert 0.3 < found.visible[0] < 0.8
    assert found.seen[0, 0] == found.whole[0, 0]
    assert found.seen[0, 2] < found.whole[0, 2] - 40


def test_boxes_are_cut_at_the_frame_and_absent_beyond_it():
    found = sight(standing(("saloon", 14.4, 0), ("saloon", 40, 0), ("saloon", 0, -40)), KERBSIDE, NOTHING)
    assert found.row.tolist() == [0]
    assert found.whole[0, 2] == 1280
    assert 0.3 < found.in_frame[0] < 0.7
