"""Traffic on a network: who arrives when, how they drive, and where everyone is at given times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mcmot.simulation.driving import DRIVER, GATE, ROUTE, drive
from mcmot.simulation.roads import Route
from mcmot.simulation.vehicles import MOTORCYCLE, Fleet


@dataclass(frozen=True)
class Habits:
    """What a place's vehicles and drivers are like."""

    shares: tuple[float, ...] = (30, 26, 22, 8, 5, 3, 6)  # of each of vehicles.KINDS
    size_spread: float = 0.03
    pace_spread: float = 0.08
    whim: float = 0.04  # how far a driver's wished speed wanders, as a fraction
    power: float = 2.0  # acceleration, m/s²
    headway: float = 1.1  # seconds
    lane_changes: float = 0.01  # a second, for a driver who is not held up
    wander: float = 0.2  # metres off the lane's middle
    filtering: float = 0.7  # the share of riders who pass between lanes
    halting: float = 0  # the share of drivers who pull in at the kerb for a while
    platoon_cycle: float = 60  # of the unseen signals that release traffic in platoons
    platoon_share: float = 1  # of that cycle in which vehicles arrive


@dataclass(frozen=True, eq=False)
class Traffic:
    """Where each vehicle is at each of some instants: N poses in rising order of instant."""

    fleet: Fleet
    instant: np.ndarray  # (N,) index into the times asked for
    vehicle: np.ndarray  # (N,) index into the fleet
    pose: np.ndarray  # (N, 4) x, y, z of the middle of the footprint, and heading


def simulate(
    rng: Generator,
    demand: Sequence[tuple[Route, float]],
    habits: Habits,
    times: np.ndarray,
    *,
    parked: np.ndarray,
    warm_up: float = 50,
) -> Traffic:
    """Drive routes, each with its vehicles a second, and take poses at `times`. `parked` is (P, 3) x, y, heading."""
    routes = [route for route, _ in demand]
    route, arrives = _arrivals(rng, demand, habits, times[0] - warm_up, times[-1])
    moving = Fleet.random(rng, len(route), habits.shares, habits.size_spread)
    standing = Fleet.random(rng, len(parked), (*habits.shares[:4], 0, 0, 0), habits.size_spread)
    table, paths, gates = _pack(routes)
    drivers = _drivers(rng, moving, table[route], habits)
    drivers["route"], drivers["arrives"] = route, arrives
    rows = drive(drivers, table, paths, gates, times, int(rng.integers(2**31)))
    instant, place = np.divmod(np.arange(len(times) * len(parked)), max(len(parked), 1))
    rows = np.concatenate([rows, np.column_stack([instant, len(route) + place, parked[place]])])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    fleet = Fleet(np.concatenate([moving.kind, standing.kind]), np.concatenate([moving.size, standing.size]))
    return Traffic(fleet, rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64), np.insert(rows[:, 2:], 2, 0, 1))


def _arrivals(
    rng: Generator, demand: Sequence[tuple[Route, float]], habits: Habits, start: float, end: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each vehicle's route and time of arrival, in order of time."""
    rates = np.array([rate for _, rate in demand])
    route = np.repeat(np.arange(len(demand)), rng.poisson(rates * (end - start) / habits.platoon_share))
    time = rng.uniform(start, end, len(route))
    # Routes that begin with one heading come from one signal, and so share its phase.
    phase = np.array([way.path[0, 2] for way, _ in demand]) * rng.uniform(0, 0.5) + rng.random()
    released = np.flatnonzero((time / habits.platoon_cycle + phase[route]) % 1 < habits.platoon_share)
    order = released[np.argsort(time[released])]
    return route[order], time[order]


def _drivers(rng: Generator, fleet: Fleet, routes: np.ndarray, habits: Habits) -> np.ndarray:
    count = len(routes)
    rides, heavy = fleet.kind == MOTORCYCLE, fleet.size[:, 2] > 2.6
    halts = rng.random(count) < habits.halting
    columns = {
        "length": fleet.size[:, 0],
        "width": fleet.size[:, 1],
        "filters": rides & (rng.random(count) < habits.filtering),
        "lane": np.where(halts, 0, rng.integers(routes["spare_lanes"] + 1)),
        "bias": rng.normal(0, habits.wander, count).clip(-0.5, 0.5) * np.where(rides, 2.5, 1),
        "pace": rng.lognormal(0, habits.pace_spread, count) * np.where(heavy, 0.9, 1),
        "power": habits.power * rng.lognormal(0, 0.2, count) * np.select([rides, heavy], [1.4, 0.65], 1),
        "headway": habits.headway * rng.lognormal(0, 0.2, count) * np.where(rides, 0.6, 1),
        "standoff": rng.uniform(1.2, 3, count) * np.where(rides, 0.5, 1),
        "restless": habits.lane_changes * np.where(rides, 4, 1) * ~halts,
        "whim": habits.whim * rng.uniform(0, 2, count),
        "halt_at": routes["metres"] * rng.uniform(0.3, 0.7, count),
        "halt_seconds": halts * rng.lognormal(3, 1, count),
    }
    drivers = np.zeros(count, DRIVER)
    for name, column in columns.items():
        drivers[name] = column
    return drivers


def _pack(routes: Sequence[Route]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Routes as the three arrays that `drive` reads."""
    rows, metre, gate = [], 0, 0
    for route in routes:
        rows.append((metre, len(route.path), gate, gate + len(route.gates), route.spare_lanes, route.lane_width))
        metre, gate = metre + len(route.path), gate + len(route.gates)
    paths = np.concatenate([route.path for route in routes])
    gates = np.array([tuple(gate) for route in routes for gate in route.gates], GATE)
    return np.array(rows, ROUTE), np.column_stack([paths, np.cos(paths[:, 2]), np.sin(paths[:, 2])]), gates
