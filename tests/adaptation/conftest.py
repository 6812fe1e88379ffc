"""A drawn road whose truth is known, and a stand-in for the detector that answers from that truth."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest

from mcmot.models.cache import Weights
from mcmot.models.detection import Detector, Found, shifted

NAMES = ["person", "car", "truck", "bus", "cell phone"]
PARKED, SIGN = np.array([60.0, 20, 36, 18]), np.array([300.0, 20, 36, 18])


def draw_vehicle(image, box, colour):
    x, y, w, h = np.round(box).astype(int)
    cv2.rectangle(image, (x, y), (x + w - 1, y + h - 1), colour, -1)
    cv2.rectangle(image, (x + w // 4, y + 3), (x + 3 * w // 4, y + h - 4), (20, 20, 20), -1)


@dataclass
class Road:
    """Four lanes from above, with a lorry now and then, one parked car and one sign."""

    length: int = 120
    sway: float = 0
    flicker: float = 0
    pool_of_light: bool = False
    truths: dict = field(default_factory=dict)

    def vehicles(self, position):
        boxes = []
        for lane, speed in enumerate((41, 53, 37, 47)):
            for number in range(-8, 80):
                x = speed * position - 170 * number - 23 * lane
                size = (90, 26) if (number + lane) % 9 == 0 else (36, 18)
                if 4 < x < 476 - size[0]:
                    boxes.append((x, 90 + 42 * lane, *size))
        return np.array(boxes, float).reshape(-1, 4)

    def picture(self, position):
        rng = np.random.default_rng(position)
        image = np.full((270, 480, 3), 110, np.uint8)
        for x, y in np.random.default_rng(0).integers(0, (480, 270), (150, 2)):
            cv2.rectangle(image, (x, y), (x + 4, y + 2), (170, 170, 170), -1)
        draw_vehicle(image, PARKED, (40, 40, 220))
        draw_vehicle(image, SIGN, (40, 160, 40))
        if self.pool_of_light:
            glow = cv2.circle(np.zeros_like(image), (int(rng.integers(60, 420)), 60), 18, (90, 90, 90), -1)
            image = cv2.add(image, cv2.GaussianBlur(glow, (0, 0), 12))
        for box in (boxes := self.vehicles(position)):
            draw_vehicle(image, box, (230, 230, 230) if box[1] < 150 else (200, 60, 40))
        shift = rng.uniform(-self.sway, self.sway, 2)
        image = cv2.warpAffine(image, np.c_[np.eye(2), shift], (480, 270), borderMode=cv2.BORDER_REPLICATE)
        image = cv2.convertScaleAbs(image + rng.normal(0, 2, image.shape), alpha=1 + rng.uniform(-1, 1) * self.flicker)
        self.truths[image.tobytes()] = boxes + np.r_[shift, 0, 0]
        return image

    def read(self, positions):
        return {position: self.picture(position) for position in positions}

    def locate(self, position):
        return "road", position + 1


@dataclass
class Teller:
    """An engine whose `answer(true boxes, detector)` gives rows of (box, score, class name)."""

    road: Road
    answer: object
    lanes = 1

    def hold(self, images):
        return images

    def detect(self, held, detector):
        rows = self.answer(self.road.truths.get(held[0].tobytes(), np.zeros((0, 4))), detector)
        rows = [(box, shifted(score, detector.score_shift), NAMES.index(name)) for box, score, name in rows]
        rows = sorted(
            (row for row in rows if row[1] > detector.min_score and row[2] in detector.classes), key=lambda row: -row[1]
        )
        names = ["car" if row[2] in detector.car_classes else NAMES[row[2]] for row in rows]
        return [Found(np.array([row[0] for row in rows]).reshape(-1, 4), np.array([row[1] for row in rows]), names)]


@pytest.fixture
def scene():
    """Gives a road, an engine that answers as told, and the detector to ask it for."""
    card = {"names": NAMES, "size": 480, "stride": 32, "output": "dense", "fixed_shape": None}

    def make(answer, **options):
        road = Road(**options)
        return road, Teller(road, answer), Detector(Weights("told", "0", ("a.pt",), card), 480, (1, 2, 3), 0.1)

    make.parked, make.sign = PARKED, SIGN
    return make
