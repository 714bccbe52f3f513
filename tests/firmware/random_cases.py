"""Random cases for a tag: mostly simulated cows, and some inputs that no cow could produce."""

import contextlib
import math

import numpy as np
import shapely

from herdtag.errors import InputError
from herdtag.preset_files import built_in_preset
from herdtag.sim import (
    AccelerometerModel,
    Config,
    Fence,
    GpsModel,
    Herd,
    HerdModel,
    PowerModel,
    Response,
    Scenario,
    log,
)
from herdtag.tag import interface
from herdtag.tag.config import DAY_S, KINDS
from herdtag.tag.fence import NO_FENCE
from herdtag.tag.geometry import MAX_RANGE_CM, make_edges
from herdtag.tag.spatial_index import build_plain_geometry
from tests.firmware.twin import MAX_CORNERS, Case, Segment, count_fixes

_SYNTHETIC_SHARE = 0.25  # of cases
_PADDOCKS = 24  # shared by the cases of one seed, since an index takes long to build
_MAX_SEGMENT_S = 10 * DAY_S
_RECEIVERS = [
    *(GpsModel(sigma_m=sigma_m) for sigma_m in (0, 0.5, 2.12, 2.12, 6)),
    *(
        GpsModel.from_mapping(built_in_preset("gps", name))
        for name in ("duty_cycled", "collar_canopy", "slow_wake")
    ),
]
_ACCELEROMETERS = [
    AccelerometerModel(),
    AccelerometerModel.from_mapping(built_in_preset("accelerometer", "measured")),
    AccelerometerModel(delay_s=10, wrong_fraction=0.2, mean_spell_s=300),  # a poor one
]
_EXTREMES = [
    -(2**31),
    -MAX_RANGE_CM - 1,
    -MAX_RANGE_CM,
    -1,
    0,
    1,
    MAX_RANGE_CM,
    MAX_RANGE_CM + 1,
    2**31 - 1,
]


def make_random_cases(seed, fixes, inputs_per_segment=1000):
    """Return cases that hold at least this many fixes."""
    rng = np.random.default_rng(seed)
    paddocks = [_random_paddock(rng) for _ in range(_PADDOCKS)]
    cases = []
    while fixes > 0:
        config = random_config(rng)
        if rng.random() < _SYNTHETIC_SHARE:
            segments = _synthesise_segments(rng, inputs_per_segment)
        else:
            segments = _simulate_segments(rng, config, rng.choice(paddocks), inputs_per_segment)
        clock_ms = int(rng.choice([0, rng.integers(2**32), 2**32 - _log_uniform(rng, 1, 1e8)]))
        bad_share = rng.choice([0, 0.003, 0.03])
        segments = [_add_faults(rng, segment, config, clock_ms, bad_share) for segment in segments]
        cases.append(Case(config, clock_ms, int(rng.integers(2**32)), segments))
        fixes -= count_fixes(cases[-1])
    return cases


def random_config(rng):
    """Return settings of which a few, many or all are drawn from their whole range."""
    changed_share = rng.choice([0.1, 0.3, 1], p=[0.4, 0.4, 0.2])
    values = {"kind": str(rng.choice(KINDS)), "trial": bool(rng.random() < 0.2)}
    values["accelerometer"] = [None, None, True, False][rng.integers(4)]
    for name, key in number_keys().items():
        is_changed = rng.random() < changed_share
        values[name] = key.kind(_random_value(rng, key.metadata) if is_changed else key.default)
    intervals = ("near_interval_s", "idle_interval_s")
    values.update(zip(intervals, sorted(values[name] for name in intervals), strict=True))
    return Config(**values)


def number_keys():
    """Return the settings that are numbers, less those that no built-in controller reads."""
    keys, unread = Config.keys(), {*"abcd", "health_interval_s"}
    return {n: key for n, key in keys.items() if key.kind in (int, float) and n not in unread}


def _random_value(rng, limits):
    low, high = limits["low"], limits["high"]
    small = _log_uniform(rng, low if low > 0 else min(1, high / 1000), high)
    return [low, high, rng.uniform(low, high), small, small, small][rng.integers(6)]


def _log_uniform(rng, low, high, count=None):
    """Draw evenly over the orders of magnitude."""
    return np.clip(np.exp(rng.uniform(math.log(low), math.log(high), count)), low, high)


def _random_paddock(rng):
    """Return a fence, metres to kilometres across, and a second that it may be moved to."""
    radius_m = _log_uniform(rng, 1.5, 3000) if rng.random() < 0.4 else _log_uniform(rng, 20, 200)
    centre_m = rng.choice([0, 150_000]) * rng.uniform(-1, 1, 2)
    return [_random_fence(rng, centre_m, radius_m) for _ in range(2)]


def _random_fence(rng, centre_m, radius_m):
    while True:
        corners = int(min(_log_uniform(rng, 3, 1.5 * MAX_CORNERS), MAX_CORNERS))
        holes = [int(rng.integers(3, 7)) for _ in range(rng.integers(min(corners // 10, 3) + 1))]
        outer_m = _star(rng, corners - sum(holes), centre_m, radius_m)
        places_m = centre_m + radius_m * rng.uniform(-0.3, 0.3, (len(holes), 2))
        holes_m = [_star(rng, *hole, radius_m / 8) for hole in zip(holes, places_m, strict=True)]
        with contextlib.suppress(InputError):  # its rings cross
            return Fence(outer_m, holes_m)


def _star(rng, corners, centre_m, radius_m):
    angles = rng.choice([-2, 2]) * np.pi * (np.arange(corners) + rng.random(corners)) / corners
    radii_m = radius_m * rng.uniform(0.4, 1, (corners, 1))
    return centre_m + radii_m * np.column_stack([np.cos(angles), np.sin(angles)])


def _simulate_segments(rng, config, paddock, count):
    """Yield what the engine hands one cow's tag, while its fence is moved, and perhaps cleared."""
    scenario = Scenario(
        cows=1,
        pull=rng.uniform(0, 0.6),
        seed=int(rng.integers(2**32)),
        controller=config,
        gps=rng.choice(_RECEIVERS),
        accelerometer=rng.choice(_ACCELEROMETERS),
        power=PowerModel(fuel_gauge=False),  # so that the charge set below is the one it acts on
        herd=HerdModel(return_after_s=rng.choice([60, 1800])),
        response=Response(p_initial=rng.random(), p_asymptote=rng.random()),
    )
    herd = Herd(scenario, fence=paddock[0], record=("fixes", "motions"))
    fences = [paddock[number % 2] for number in range(rng.integers(1, 5))]
    charges = [_random_charge(rng) for _ in fences]
    starts_ms = [_run_under(herd, *each, count) for each in zip(fences, charges, strict=True)]
    rows = herd.log_rows()
    parts = np.split(rows, np.searchsorted(rows["time_ms"], starts_ms[1:], "right"))
    for fence, charge, start_ms, part in zip(fences, charges, starts_ms, parts, strict=True):
        inputs = _logged_inputs(part[: 4 * count], start_ms)
        _set_charge(inputs, charge)
        if rng.random() < 0.05:
            yield Segment(np.zeros((0, 4)), NO_FENCE, inputs)
        else:
            yield Segment(_ends_cm(_rings_cm(fence)), fence.geometry, inputs)


def _random_charge(rng):
    """Return the depth of discharge, and whether there is a panel."""
    return rng.choice([0, rng.integers(101)]), rng.random() < 0.7


def _set_charge(inputs, charge):
    inputs["discharge_percent"], inputs["has_panel"] = charge


def _run_under(herd, fence, charge, fixes):
    """Move the fence, and run on for about this many fixes. Return when it was moved."""
    _set_charge(herd.cows["tag"]["given"], charge)
    herd.set_fence(fence)
    attempts = herd.cows["receiver"]["attempts"]
    start_ms, enough = herd.now_ms, attempts[0] + fixes
    span_s = fixes * max(herd.scenario.controller.near_interval_s, 1)
    while attempts[0] < enough and herd.now_ms - start_ms < 1000 * _MAX_SEGMENT_S:
        herd.advance(start_ms / 1000 + min(span_s, _MAX_SEGMENT_S))
        span_s *= 3
    return start_ms


def _logged_inputs(rows, start_ms):
    inputs = np.zeros(1 + len(rows), interface.INPUT)
    inputs["kind"][0], inputs["clock_ms"][0] = interface.NEW_FENCE, start_ms % 2**32
    logged = inputs[1:]
    logged["kind"] = np.where(rows["happened"] & log.FIX, interface.FIX, interface.MOTION)
    logged["clock_ms"] = rows["time_ms"] % 2**32
    logged["x_cm"], logged["y_cm"] = rows["fix_x_cm"], rows["fix_y_cm"]
    logged["accuracy_cm"], logged["motion"] = rows["accuracy_cm"], rows["motion"]
    return inputs


def _rings_cm(fence):
    rings_m = (shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(fence.polygon))
    return [np.rint(100 * ring_m).astype(np.int64) for ring_m in rings_m]


def _ends_cm(rings_cm):
    return np.vstack([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings_cm])


def _synthesise_segments(rng, count):
    """Yield any corners, out to the limit of the range, and fixes that jump about them.

    All lie on a lattice, so that fixes fall exactly on edges, corners and thresholds.
    """
    cell_cm = rng.choice([1, 1, 50, 100])
    tick_ms = rng.choice([1, 100, 1000, 1000])
    now_ms = 0
    for _ in range(rng.integers(1, 5)):
        ring_cm = _random_ring(rng, cell_cm)
        inputs = np.zeros(count, interface.INPUT)
        kinds = [interface.FIX, interface.FAILED_FIX, interface.MOTION, interface.TIMER]
        inputs["kind"] = rng.choice(kinds, count, p=[0.85, 0.02, 0.1, 0.03])
        inputs["kind"][0] = interface.NEW_FENCE
        inputs["motion"] = rng.integers(4, size=count)
        _set_charge(inputs, _random_charge(rng))

        longest_ms = rng.choice([3000, 10_000, 100_000, 2**22, 2**31])
        steps = _log_uniform(rng, 1, longest_ms / tick_ms, count).astype(np.int64)
        times_ms = now_ms + tick_ms * np.cumsum(steps)
        inputs["clock_ms"], now_ms = times_ms % 2**32, times_ms[-1]

        stride = _log_uniform(rng, 0.5, rng.choice([3, 300, MAX_RANGE_CM]))
        wander_cm = cell_cm * np.rint(np.cumsum(rng.normal(0, stride, (count, 2)), axis=0))
        about_cm = ring_cm[np.arange(count) * rng.integers(1, 5) // count % len(ring_cm)]
        inputs["x_cm"], inputs["y_cm"] = np.clip(
            about_cm + wander_cm, -MAX_RANGE_CM, MAX_RANGE_CM
        ).T
        yield Segment(_ends_cm([ring_cm]), build_plain_geometry(make_edges(ring_cm)), inputs)


def _random_ring(rng, cell_cm):
    """Return a ring that may cross and double back on itself."""
    while True:
        size = int(_log_uniform(rng, 2, rng.choice([100, 10_000, 8 * MAX_RANGE_CM])))
        if rng.random() < 0.4:
            ring = size * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        else:
            ring = rng.integers(-size, size, (int(_log_uniform(rng, 3, MAX_CORNERS + 1)), 2))
        centre_cm = rng.choice(
            [0, -MAX_RANGE_CM, MAX_RANGE_CM, rng.integers(-MAX_RANGE_CM, MAX_RANGE_CM)], 2
        )
        ring_cm = np.clip(centre_cm + cell_cm * ring, -MAX_RANGE_CM, MAX_RANGE_CM)
        ring_cm = ring_cm[(ring_cm != np.roll(ring_cm, -1, axis=0)).any(axis=1)]
        if len(ring_cm) >= 3:
            return ring_cm


def _add_faults(rng, segment, config, clock_ms, bad_share):
    """Start the clock at `clock_ms`, and corrupt some inputs in each of several ways."""
    inputs = segment.inputs
    inputs = np.repeat(inputs, 1 + (rng.random(len(inputs)) < bad_share))
    inputs["clock_ms"] += np.uint32(clock_ms)

    def some(share=bad_share):
        return rng.integers(len(inputs), size=rng.binomial(len(inputs), share))

    def corrupt(field, values):
        where = some()
        inputs[field][where] = rng.choice(values, len(where))

    limit_cm = round(100 * config.max_accuracy_m)
    corrupt("accuracy_cm", [limit_cm, limit_cm + 1, *_EXTREMES])
    corrupt("x_cm", _EXTREMES)
    corrupt("y_cm", _EXTREMES)
    corrupt("kind", [interface.FAILED_FIX, interface.TIMER] * 3 + [interface.NEW_FENCE, 255])
    corrupt("motion", [interface.UNKNOWN, 255])
    corrupt("discharge_percent", [0, 100, 255])
    for start in some(bad_share / 20):  # an outage
        inputs["kind"][start:][: rng.integers(30)] = interface.FAILED_FIX
    late = some()
    inputs["clock_ms"][late] -= _log_uniform(rng, 1, 2**30, len(late)).astype(np.uint32)
    for name in ("distance_cm", "silent_ms"):  # the guard must not believe these
        corrupt(name, _EXTREMES)
    return segment._replace(inputs=inputs)
