"""Simulated junctions, whose vehicles' true movements and speeds are known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from benchmarks.counting.sampled import FullRate, surveyed, tracked
from mcmot.answers import Survey
from mcmot.answers.visits import box_times
from mcmot.config import Config
from mcmot.simulation.box_errors import label, roughen
from mcmot.simulation.camera import Camera
from mcmot.simulation.random_streets import random_street
from mcmot.simulation.sightings import sight
from mcmot.tables.boxes import Boxes, to_xywh
from mcmot.tables.frames import Frames

FPS = 5
UNSEEN_SEEDS = range(1000, 1150)  # The design was chosen on seeds under 150.
_SECONDS = 300
_MARGIN_SECONDS = 150  # driven before and after, so that every filmed vehicle's whole route is known
_ON_ARM_DEGREES = 25
_SECTION_METRES = 20
_QUEUE_KMH = 10


@dataclass(frozen=True)
class Junction:
    """One simulated camera's labels."""

    tracks: FullRate
    vehicles: pd.DataFrame  # by id: `origin`, `destination`, whether it `moved`, and whether it was seen on `both_arms`
    poses: pd.DataFrame  # `id`, `time`, and `x`, `y` in metres, of every vehicle in the filmed time
    camera: Camera

    @property
    def is_junction(self) -> bool:
        """Whether 20 vehicles or more were seen to drive, between three arms or more."""
        moved = self.vehicles[self.vehicles["moved"]]
        return len(moved) >= 20 and len({*moved["origin"], *moved["destination"]}) >= 3

    @property
    def in_sight(self) -> bool:
        """Whether the camera could serve for a turning count, since it shows most vehicles on both their arms."""
        return self.is_junction and self.vehicles.query("moved and not cut")["both_arms"].mean() >= 0.9


def simulated(seed: int) -> Junction | None:
    """Five minutes of a random street, or None if next to nothing is in view."""
    rng = np.random.default_rng(seed)
    filmed = _MARGIN_SECONDS + np.arange(_SECONDS * FPS) / FPS
    times = np.r_[np.arange(_MARGIN_SECONDS), filmed, _MARGIN_SECONDS + _SECONDS + np.arange(_MARGIN_SECONDS)]
    street = random_street(rng, times)
    traffic, camera = street.traffic, street.camera
    poses = pd.DataFrame(traffic.pose[:, [0, 1, 3]], columns=["x", "y", "heading"])
    poses = poses.assign(id=traffic.vehicle + 1, time=times[traffic.instant] - _MARGIN_SECONDS)
    rows = np.flatnonzero(poses["time"].between(0, _SECONDS, "left"))
    during = replace(traffic, instant=traffic.instant[rows], vehicle=traffic.vehicle[rows], pose=traffic.pose[rows])
    found = sight(during, camera, street.obstacles, min_pixels=0.01 * max(camera.size))
    marks, marked = label(rng, found, during.instant[found.row], during.vehicle[found.row], camera.size)
    if marked.sum() < 500:
        return None
    marks = roughen(rng, marks.take(marked), times)
    table = pd.DataFrame(to_xywh(marks.corners.clip(0, np.tile(camera.size, 2))), columns=list("xywh"))
    table = table.assign(
        recording=str(seed), camera="c", frame=marks.exposure - _MARGIN_SECONDS + 1, id=marks.vehicle + 1
    )
    table = table[(table["w"] >= 1) & (table["h"] >= 1)].reset_index(drop=True)
    tracks = FullRate(table, FPS, "x".join(map(str, camera.size)))
    return Junction(tracks, _vehicles(poses, table), poses.iloc[rows], camera)


def _vehicles(poses: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    route = poses.groupby("id")
    arms = [np.rint(np.arctan2(end["y"], end["x"]) / (np.pi / 2)) % 4 for end in (route.first(), route.last())]
    seen = _labelled_poses(poses, labels)
    first, last = (getattr(seen.sort_values("frame").groupby("id"), end)() for end in ("first", "last"))
    # On an arm, a vehicle heads straight for the junction's middle or straight away from it.
    on_arms = [
        (np.cos(end["heading"] - arm.reindex(end.index) * np.pi / 2) * sign > np.cos(np.radians(_ON_ARM_DEGREES)))
        & (np.cos(np.arctan2(end["y"], end["x"]) - arm.reindex(end.index) * np.pi / 2) > 0.5)
        for end, arm, sign in ((first, arms[0], -1), (last, arms[1], 1))
    ]
    return pd.DataFrame(
        {
            "origin": arms[0],
            "destination": arms[1],
            "moved": np.hypot(last["x"] - first["x"], last["y"] - first["y"]) > 10,
            "both_arms": on_arms[0] & on_arms[1],
            "cut": (first["frame"] == 1) | (last["frame"] >= (_SECONDS - 1) * FPS),
        },
        first.index,
    )


def movements_right(junction: Junction, survey: Survey, tracks: Boxes, labels: Boxes) -> np.ndarray:
    """How many vehicles got their true movement, and how many drove through while the camera filmed.

    Learned movements are paired one to one with true ones. A vehicle that was not counted is wrong.
    """
    boxes = [own.to_pandas().round(2) for own in (tracks, labels)]
    pairs = boxes[0].merge(boxes[1], on=["frame", *"xywh"], suffixes=("", "_true"))
    passages = pairs.merge(survey.passages[["id", "movement"]].drop_duplicates("id"))
    given = passages.value_counts(["id_true", "movement"]).reset_index().drop_duplicates("id_true")
    vehicles = junction.vehicles[junction.vehicles["moved"] & ~junction.vehicles["cut"]]
    both = given.join(vehicles, on="id_true", how="inner")
    confusion = pd.crosstab([both["origin"], both["destination"]], both["movement"]).to_numpy()
    return np.array([confusion[linear_sum_assignment(confusion, maximize=True)].sum(), len(vehicles)])


def speed_errors(junction: Junction, survey: Survey) -> list[tuple[float, float, bool]]:
    """Each way along the main road: the median speed's relative error against the vehicles' middles and against their
    labelled boxes at the full rate, and whether vehicles queue in the section."""
    seen, errors = _labelled_poses(junction.poses, junction.tracks.table), []
    main = junction.vehicles.query("moved and origin % 2 == 0 and destination % 2 == 0 and origin != destination")
    for origin, own in main.groupby("origin"):
        if len(own) >= 15 and (section := _road_section(seen[seen["id"].isin(own.index)], junction.camera)):
            start, lines, metres = section
            ways = (way[:: 1 if origin == 2 else -1] for _, way in junction.poses.groupby("id"))
            true = 3.6 * metres / np.array([seconds for way in ways if (seconds := _seconds_within(way, start))])
            settings = {"lines": lines, "sections": {"road": {"from": "a", "to": "b", "metres": metres}}}
            config = Config(defaults=settings)
            found, boxed = (
                own.with_config(config).speeds["median_kmh"].iloc[0 if origin == 2 else 1]
                for own in (survey, surveyed(*junction.tracks.sampled(1 / FPS)))
            )
            errors.append((found / np.median(true) - 1, found / boxed - 1, bool(np.mean(true < _QUEUE_KMH) > 0.1)))
    return errors


def _road_section(seen: pd.DataFrame, camera: Camera) -> tuple[float, dict, float] | None:
    """The stretch nearest the camera on which these vehicles are seen: its first x, its two lines and its length."""
    low, high = seen.groupby("id")["x"].agg(["min", "max"]).median() + np.array([4, -4])
    if high - low < _SECTION_METRES:
        return None
    start = float(np.clip(camera.position[0] - _SECTION_METRES / 2, low, high - _SECTION_METRES))
    sides = {x: seen.loc[(seen["x"] - x).abs() < 3, "y"] for x in (start, start + _SECTION_METRES)}
    ends = np.array([[(x, y.min() - 2, 0), (x, y.max() + 2, 0)] for x, y in sides.items()])
    lines = camera.project(ends)[0] / camera.size
    metres = float(np.hypot(_SECTION_METRES, np.ptp([y.mean() for y in sides.values()])))
    return (
        (start, dict(zip("ab", lines.tolist(), strict=True)), metres) if ((lines >= 0) & (lines <= 1)).all() else None
    )


def _seconds_within(way: pd.DataFrame, start: float) -> float:
    """How long a vehicle's middle took over the section, given its poses in rising x; 0 if it did not drive it."""
    x = way["x"].to_numpy()
    if not (x[0] < start and x[-1] > start + _SECTION_METRES):
        return 0
    return np.ptp(np.interp([start, start + _SECTION_METRES], np.maximum.accumulate(x), way["time"]))


def _labelled_poses(poses: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    return poses.assign(frame=np.rint(poses["time"] * FPS).astype(int) + 1).merge(labels[["id", "frame"]])


def _same_names(tracks: Boxes, frames: Frames) -> np.ndarray:
    """Of the vehicles of the later half, surveyed alone, how many have a movement that the earlier half names too."""
    halves = []
    for later in (False, True):
        boxes = tracks.take((box_times(tracks) >= _SECONDS / 2) == later)
        halves.append(surveyed(boxes, frames.take((frames.time >= _SECONDS / 2) == later)).passages["movement"])
    return np.array([halves[1].isin(halves[0]).sum(), len(halves[1])])


def section() -> str:
    streets = [own for own in map(simulated, UNSEEN_SEEDS) if own and own.is_junction]
    right: dict[bool, list[np.ndarray]] = {True: [], False: []}
    names, speeds = [], []
    for junction in streets:
        labels, frames = junction.tracks.sampled(1)
        survey = surveyed(tracks := tracked(labels, frames), frames)
        right[junction.in_sight].append(movements_right(junction, survey, tracks, labels))
        speeds += speed_errors(junction, survey)
        if junction.in_sight:
            names.append(_same_names(tracks, frames))
    rows = [
        f"| {title} | {len(own)} | {np.sum(own, axis=0)[1]:,} | {np.divide(*np.sum(own, axis=0)):.1%} |"
        for title, own in (("that show the arms", right[True]), ("that do not", right[False]))
    ]
    named, errors = np.divide(*np.sum(names, axis=0)), np.abs(speeds)
    speed_rows = [
        f"| {title} | {len(own)} | "
        + " | ".join(f"{np.median(error):.1%}, {np.mean(error <= 0.03):.0%}, {error.max():.0%}" for error in own.T[:2])
        + " |"
        for title, own in (
            ("all", errors),
            ("flowing", errors[errors[:, 2] == 0]),
            ("with a queue", errors[errors[:, 2] > 0]),
        )
    ]
    return f"""
Five minutes of each random junction among {len(UNSEEN_SEEDS)} seeds that the design never saw, from a random camera,
with a simulated labeller's boxes, tracked at 1 FPS. A camera shows the arms if it sees nine in ten vehicles on both
the road that they come by and the road that they leave by. Learned movements are paired one to one with true ones, and
a vehicle that was not counted is wrong. Vehicles in view at the first or the last frame are left out.

| cameras | junctions | vehicles | with their true movement |
|---|---|---|---|
{chr(10).join(rows)}

With each half of the footage surveyed alone, {named:.1%} of the later half's vehicles have a movement whose name the
earlier half has too.

Median speeds are over {_SECTION_METRES} m of main road, in each direction that has 15 vehicles or more. Each cell gives
the median error, the share of sections within 3%, and the worst. A box's lower edge is up to half a vehicle from its
middle, which matters where a queue's head or a change of speed lies at a line.

| sections | number | against the vehicles' middles | against the same boxes at {FPS} FPS |
|---|---|---|---|
{chr(10).join(speed_rows)}
"""
