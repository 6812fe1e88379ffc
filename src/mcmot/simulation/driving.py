"""The compiled driver model: the intelligent driver model, with signals, giving way, lane changes and filtering."""

import numpy as np

from mcmot.runtime.kernels import compiled

STEP_SECONDS = 1 / 3
MAX_ON_ROAD = 400

DRIVER = np.dtype(
    [("route", np.int64), ("filters", np.int64)]
    + [
        (name, np.float64)
        for name in (
            *("arrives", "length", "width", "lane", "bias", "pace", "power", "headway", "standoff", "restless"),
            *("whim", "halt_at", "halt_seconds"),
            # The state, which `drive` changes: "side" is metres to the left of the route, "sway" its rate.
            *("distance", "speed", "push", "side", "sway", "x", "y", "heading", "cos", "sin", "gives_way"),
        )
    ]
)
GATE = np.dtype([(name, np.float64) for name in ("line", "cycle", "opens", "green", "wait", "x", "y")])
ROUTE = np.dtype(
    [(name, np.int64) for name in ("start", "metres", "first_gate", "last_gate", "spare_lanes")]
    + [("lane_width", np.float64)]
)


@compiled()
def drive(
    drivers: np.ndarray, routes: np.ndarray, paths: np.ndarray, gates: np.ndarray, times: np.ndarray, seed: int
) -> np.ndarray:
    """Rows of (index into `times`, driver, x, y, heading). Drivers are in order of arrival and `times` rise.

    `paths` holds x, y, heading, speed limit and the heading's cosine and sine, for every metre of every route.
    """
    np.random.seed(seed)
    poses = np.empty((len(times) * min(len(drivers), MAX_ON_ROAD), 5))
    active = np.empty(MAX_ON_ROAD, np.int64)
    count = arrived = shot = rows = 0
    now = min(drivers[0].arrives, times[0]) if len(drivers) else times[-1] + 1
    while shot < len(times) and len(drivers):
        while arrived < len(drivers) and drivers[arrived].arrives <= now:
            if count < MAX_ON_ROAD and _enter(drivers[arrived], drivers, active[:count], routes, paths):
                active[count] = arrived
                count += 1
            arrived += 1
        on_road = active[:count]
        for n in on_road:
            _decide(drivers[n], drivers, on_road, routes[drivers[n].route], paths, gates, now)
        while shot < len(times) and times[shot] < now + STEP_SECONDS:
            for n in on_road:
                x, y, heading = _pose(drivers[n], routes[drivers[n].route], paths, times[shot] - now)
                poses[rows] = (float(shot), float(n), x, y, heading)
                rows += 1
            shot += 1
        count = 0
        for n in on_road:
            if _advance(drivers[n], routes[drivers[n].route], paths):
                active[count] = n
                count += 1
        now += STEP_SECONDS
    return poses[:rows]


@compiled(inline="always")
def _place(route: np.record, paths: np.ndarray, distance: float, side: float) -> tuple[float, float, float]:
    """The x, y and heading of a point beside a route."""
    metre = min(int(distance), route.metres - 2)
    row, part = route.start + metre, distance - metre
    x = paths[row, 0] + part * (paths[row + 1, 0] - paths[row, 0])
    y = paths[row, 1] + part * (paths[row + 1, 1] - paths[row, 1])
    heading = paths[row, 2] + part * (paths[row + 1, 2] - paths[row, 2])
    return x - side * paths[row, 5], y + side * paths[row, 4], heading


@compiled(inline="always")
def _pose(me: np.record, route: np.record, paths: np.ndarray, later: float) -> tuple[float, float, float]:
    distance = me.distance + (me.speed + me.push * later / 2) * later
    x, y, heading = _place(route, paths, distance, me.side + me.sway * later)
    return x, y, heading + me.sway / (me.speed + 1.5)


@compiled(inline="always")
def _advance(me: np.record, route: np.record, paths: np.ndarray) -> bool:
    """Move on by one step; False at the route's end."""
    me.x, me.y, me.heading = _pose(me, route, paths, STEP_SECONDS)
    me.distance += (me.speed + me.push * STEP_SECONDS / 2) * STEP_SECONDS
    me.speed = max(me.speed + me.push * STEP_SECONDS, 0.0)
    me.side += me.sway * STEP_SECONDS
    row = route.start + min(int(me.distance), route.metres - 1)
    me.cos, me.sin = paths[row, 4], paths[row, 5]
    return me.distance < route.metres - 2


@compiled()
def _enter(me: np.record, drivers: np.ndarray, on_road: np.ndarray, routes: np.ndarray, paths: np.ndarray) -> bool:
    """Put a driver at the start of the route, unless the queue reaches that far."""
    route = routes[me.route]
    me.side = me.lane * route.lane_width + me.bias
    _advance(me, route, paths)
    for n in on_road:
        if np.hypot(drivers[n].x - me.x, drivers[n].y - me.y) < 2.6:  # it entered in this very step
            return False
    gap, speed = _leader(me, drivers, on_road, route, paths, 80.0)
    me.speed = min(paths[route.start, 3] * me.pace, np.sqrt(speed**2 + 3 * max(gap, 0.0)))
    return gap > me.standoff + 0.4 * me.speed


@compiled(inline="always")
def _leader(
    me: np.record, drivers: np.ndarray, on_road: np.ndarray, route: np.record, paths: np.ndarray, sight: float
) -> tuple[float, float]:
    """The gap to the nearest vehicle in the way, and its speed in our direction."""
    gap, speed = 1e3, 0.0
    for n in on_road:
        other = drivers[n]
        dx, dy = other.x - me.x, other.y - me.y
        squared = dx * dx + dy * dy
        if squared > sight * sight or dx * me.cos + dy * me.sin <= 0:
            continue
        agreement = me.cos * other.cos + me.sin * other.sin
        # Two vehicles must never wait for each other: one that crosses counts only while it moves.
        behind = dx * (me.cos + other.cos) + dy * (me.sin + other.sin) <= 0
        if agreement < -0.8 or (behind if agreement > 0.3 else other.speed < 1):
            continue
        apart = np.sqrt(squared)
        x, y, _ = _place(route, paths, me.distance + apart, me.side)
        room = (me.width + other.width) / 2 + 0.15 + (1 - agreement) * other.length / 2
        free = apart - (me.length + other.length) / 2
        if free < gap and (other.x - x) ** 2 + (other.y - y) ** 2 < room * room:
            gap, speed = free, other.speed * max(agreement, 0.0)
    return gap, speed


@compiled(inline="always")
def _gap_to_gate(
    me: np.record, drivers: np.ndarray, on_road: np.ndarray, route: np.record, gates: np.ndarray, now: float
) -> float:
    """How far off the line is at which a signal, or traffic with priority, makes us stop."""
    nose = me.distance + me.length / 2
    me.gives_way = 0.0
    for n in range(route.first_gate, route.last_gate):
        gate = gates[n]
        braking = me.speed**2 / 8 - 1
        if gate.cycle > 0 and gate.line - nose > braking and (now - gate.opens) % gate.cycle > gate.green:
            return gate.line - nose + me.standoff - 0.7
        if gate.wait >= 0 and -12 < gate.wait - nose < 40:
            me.gives_way = 1.0
            if gate.wait - nose > braking and _is_busy(me, drivers, on_road, gate):
                return gate.wait - nose + me.standoff - 0.7
    return 1e3


@compiled(inline="always")
def _is_busy(me: np.record, drivers: np.ndarray, on_road: np.ndarray, gate: np.record) -> bool:
    """Whether a vehicle with priority is about to pass the middle of a junction."""
    for n in on_road:
        other = drivers[n]
        dx, dy = gate.x - other.x, gate.y - other.y
        along, across = dx * other.cos + dy * other.sin, dx * other.sin - dy * other.cos
        crosses = me.cos * other.cos + me.sin * other.sin < 0.5 and not other.gives_way
        if crosses and other.speed > 0.5 and abs(across) < 18 and -2 < along < 10 + 3 * other.speed:
            return True
    return False


@compiled(inline="always")
def _is_clear(me: np.record, drivers: np.ndarray, on_road: np.ndarray, shift: float) -> bool:
    """Whether there is room this far to our left."""
    for n in on_road:
        other = drivers[n]
        dx, dy = other.x - me.x, other.y - me.y
        along, left = dx * me.cos + dy * me.sin, dy * me.cos - dx * me.sin
        closing = max((me.speed - other.speed) * np.sign(along), 0.0)
        near = abs(along) < (me.length + other.length) / 2 + 2 + 0.3 * me.speed + 2 * closing
        if near and along != 0 and abs(left - shift) < (me.width + other.width) / 2 + 0.2:
            return False
    return True


@compiled(inline="always")
def _steer(me: np.record, drivers: np.ndarray, on_road: np.ndarray, route: np.record, held_up: bool) -> None:
    """Change lane now and then, and sooner when held up. A filtering rider then takes the line between lanes."""
    if np.random.random() < STEP_SECONDS * (1.0 if me.filters and held_up else me.restless * (1 + 6 * held_up)):
        stride = 0.5 if me.filters else 1.0
        lane = me.lane + (stride if np.random.random() < 0.5 else -stride)
        exists = -0.5 <= lane <= route.spare_lanes + 0.5
        if exists and _is_clear(me, drivers, on_road, lane * route.lane_width - me.side):
            me.lane = lane
    target = me.lane * route.lane_width + (me.bias if me.lane % 1 == 0 else 0.0)
    if me.halt_seconds > 0 and me.halt_at - me.distance < 35:
        target = -0.8 * route.lane_width
    most = min(0.25 * me.speed + 0.3 * me.filters, 1.3)
    me.sway += 0.5 * (min(max(0.8 * (target - me.side), -most), most) - me.sway)


@compiled(inline="always")
def _decide(
    me: np.record,
    drivers: np.ndarray,
    on_road: np.ndarray,
    route: np.record,
    paths: np.ndarray,
    gates: np.ndarray,
    now: float,
) -> None:
    """Set the acceleration and the sideways speed for the next step."""
    wish = paths[route.start + int(me.distance), 3] * me.pace
    wish *= 1 + me.whim * np.sin(0.35 * me.pace * now + me.arrives)
    gap, leader_speed = _leader(me, drivers, on_road, route, paths, 22 + 3.5 * me.speed)
    _steer(me, drivers, on_road, route, gap < 8 + 2 * me.speed and leader_speed < 0.8 * wish)
    stop = _gap_to_gate(me, drivers, on_road, route, gates, now)
    if me.halt_seconds > 0:
        stop = min(stop, me.halt_at - me.distance + me.standoff)
        if me.halt_at - me.distance < 2:
            me.halt_seconds -= STEP_SECONDS
    crowding = max(_crowding(me, gap, leader_speed), _crowding(me, stop, 0.0))
    push = me.power * (max(1 - (me.speed / wish) ** 4, -1.5) - crowding**2)
    me.push = max(push, -8.0, -me.speed / STEP_SECONDS)


@compiled(inline="always")
def _crowding(me: np.record, gap: float, speed_ahead: float) -> float:
    """The gap that the intelligent driver model wants, over the gap that there is."""
    closing = me.speed * (me.speed - speed_ahead) / (2 * np.sqrt(2.5 * me.power))
    return (me.standoff + max(me.speed * me.headway + closing, 0.0)) / max(gap, 0.1)
