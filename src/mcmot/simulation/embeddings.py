"""Embeddings for simulated boxes, from a random embedder that may be anything from useless to excellent."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mcmot.simulation.chance import drift, log_uniform, sometimes
from mcmot.tables.boxes import edge_distance, unit_length
from mcmot.tables.views import View


def with_embeddings(rng: Generator, view: View) -> View:
    """Give a view whose boxes carry true ids (negative for false boxes) simulated embeddings."""
    boxes, count = view.boxes, len(view.boxes)
    assert boxes.id is not None
    length = int(rng.choice([16, 24, 32, 48]))
    vehicle = np.where(boxes.id < 0, boxes.id.max(initial=0) + 1 + np.arange(count), boxes.id)
    vehicles = vehicle.max(initial=0) + 1
    size = np.sqrt(boxes.xywh[:, 2:].prod(axis=1) / view.frame_size.prod(axis=1))
    place = np.column_stack([(boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2) / view.frame_size, np.log(size) / 3])

    def by_place(own: bool) -> np.ndarray:
        """Noise that changes smoothly over the image: the same for all vehicles, or each one's own."""
        phase = rng.uniform(0, 7, (vehicles, length))[vehicle] if own else rng.uniform(0, 7, length)
        return 1.4 * np.sin(place @ rng.normal(0, log_uniform(rng, 1.5, 8), (3, length)) + phase)

    models = int(log_uniform(rng, 3, 40))  # vehicles of one model and colour look alike
    alike = rng.uniform(0.1, 0.85)
    identity = np.sqrt(alike) * rng.normal(size=(models, length))[(models * rng.random(vehicles) ** 2).astype(int)]
    identity += np.sqrt(1 - alike) * rng.normal(size=(vehicles, length))
    cut_off = edge_distance(boxes.xywh, view.frame_size) < 0.005
    blur = np.clip(0.06 / size, 0.5, 3) ** rng.uniform(0, 1) + cut_off * rng.uniform(0, 1.5)
    blur *= 1 + 3 * (rng.random(count) < sometimes(rng, 0.7, 0.005, 0.1))  # glare, or another vehicle in the crop
    vectors = (
        log_uniform(rng, 0.35, 2.5) * identity[vehicle]
        + log_uniform(rng, 0.1, 1.2) * by_place(own=False)
        + log_uniform(rng, 0.2, 1) * by_place(own=True)
        + log_uniform(rng, 0.05, 0.5) * drift(rng, vehicle, view.frames.time[view.step], length)
        + log_uniform(rng, 0.1, 0.8) * blur[:, None] * rng.normal(size=(count, length))
        + rng.normal(0, 1, length)
    )
    strength = np.arange(1, length + 1) ** -rng.uniform(0, 0.6)
    return view.with_boxes(replace(boxes, embedding=unit_length(vectors * strength)))
