"""Draw a path of the movement model through recorded fixes, which have errors of their own.

A long walk of the model is the stock. For each gap a particle filter tries pieces of it that last
as long and start in the cow's present mode, and weighs each by how well it reaches the next fix if
turned and stretched a little. Each particle has a Kalman filter for the cow's position. A piece
that is all rest cannot stretch, so a resting cow stays still however its fixes scatter.
"""

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, hot_kernel, inlined, kernel, new_record, struct
from herdtag.sim import Fence, HerdModel, movement, streams
from herdtag.sim.clock import DAY_MS
from herdtag.sim.movement import GRAZE, REST, STEP_MS, WALK
from herdtag.sim.scripted import LEG
from herdtag.trial.herd.model import PARAMETERS, LoggerError
from herdtag.trial.herd.series import FixSeries

_STOCK_STEPS = 30 * DAY_MS // STEP_MS
_PARTICLES = 24
_BLOCK_FIXES = 4096  # after which one particle goes on alone, to bound memory
_MIN_SIGMA_M = 0.5  # positions are rounded
_MAX_BATCHES = 64  # of trials in one gap: a sudden walk needs many, and a rest few
_ENOUGH_TRIALS = 10.0  # the effective number
_STRETCH = 0.1  # SD of a piece's end on each axis, as a share of its length
_RARE_CHANCE, _RARE_FACTOR = 0.05, 5.0  # of a stretch or an error beyond what the model allows

# The state of the stock's cow before a step, with its totals so far.
_STEP = struct(
    position_m="c16",
    heading="c8",
    odometer_m="f8",
    moving_steps="i4",
    bouts="i4",
    moving_bouts="i4",
    mode="u1",
)

# A particle at a fix, and the piece by which it came.
_PARTICLE = struct(
    mean_m="c16",
    variance_m2="f8",
    heading="c16",
    mode="u1",
    log_weight="f8",
    parent="i4",
    first="i4",  # step of the stock
    turn="c16",  # a unit factor on the piece
    pull="c16",  # the further turn toward the fix: von Mises, with this angle and concentration
    stretch_m2="f8",
    error_m2="f8",
)


_MODEL = struct(gait=movement.GAIT, sigma_m="f8", tail="f8")


class _Stock(NamedTuple):
    """A long walk with no daily rhythm, which comes in as weights."""

    steps: Records
    by_mode: NDArray[np.intp]  # the steps at which a piece may start, sorted by mode
    mode_starts: NDArray[np.intp]


def draw_legs(series: FixSeries, herd: HerdModel, error: LoggerError, seed: int) -> Records:
    """Return one path that an animal may have taken, as `LEG`s, with its runs end to end."""
    steps = np.zeros(_STOCK_STEPS, _STEP)
    steady = replace(herd, night_activity=1, midday_activity=1)
    _walk(new_record(movement.BODY), movement.new_gait(steady, 0, Fence.default()), seed, steps)
    by_mode = np.argsort(steps["mode"][: -DAY_MS // STEP_MS], kind="stable")
    stock = _Stock(steps, by_mode, np.searchsorted(steps["mode"][by_mode], np.arange(4)))
    gait = movement.new_gait(herd, 0, Fence.default())
    sigma_m = max(error.sigma_m, _MIN_SIGMA_M)
    model = new_record(_MODEL, gait=gait, sigma_m=sigma_m, tail=error.tail)

    breaks = np.flatnonzero(np.diff(series.fixes["run"])) + 1
    runs = zip(*(np.split(x, breaks) for x in (_to_steps(series), series.positions_m)), strict=True)
    parts = [
        _join_pieces(steps, _filter(stock, model, at, fixes_m, (seed + number) % 2**32), at)
        for number, (at, fixes_m) in enumerate(runs)
    ]
    legs = np.concatenate(parts, dtype=LEG)
    legs["end_ms"] = STEP_MS * np.arange(1, len(legs) + 1)
    return legs


def measure_misses_m(series: FixSeries, legs: Records) -> NDArray[np.float64]:
    """Return how far a drawn path is from each fix that begins a gap."""
    starts = series.starts()
    lengths = np.diff(_to_steps(series))[starts]
    at = legs[np.minimum(np.cumsum(lengths) - lengths, len(legs) - 1)]
    return np.asarray(np.abs(at["x_m"] + 1j * at["y_m"] - series.positions_m[starts]))


def to_local_ms(series: FixSeries, path_ms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the local times of moments on a drawn path, whose runs lie end to end."""
    starts = series.starts()
    at_ms = STEP_MS * _to_steps(series)
    lengths_ms = np.diff(at_ms)[starts]
    begins_ms = np.cumsum(lengths_ms) - lengths_ms
    gap = np.searchsorted(begins_ms, path_ms, side="right") - 1
    return np.asarray(path_ms + (at_ms[starts] - begins_ms)[gap])


def estimate_error(series: FixSeries, herd: HerdModel) -> LoggerError:
    """Estimate the loggers' error from the shortest steps, which a resting cow makes."""
    steps_m = np.abs(np.diff(series.positions_m))[series.starts()]
    whole_rests = herd.time_shares()[REST] * math.exp(-series.interval_s / (2 * herd.rest_s))
    quartile_m = float(np.quantile(steps_m, whole_rests / 4))
    sigma_m = quartile_m / (2 * math.sqrt(math.log(4 / 3)))  # Rayleigh, with two errors in a step
    return LoggerError(sigma_m, 0.0, PARAMETERS["error_tail"].assumed)


def _to_steps(series: FixSeries) -> NDArray[np.int64]:
    return np.round(series.fixes["local_ms"].to_numpy() / STEP_MS).astype(np.int64)


@hot_kernel
def _walk(body: Record, gait: Record, seed: int, stock: Records) -> None:
    streams.seed_stream(body.mode_stream, seed, 0, streams.MODE)
    streams.seed_stream(body.heading_stream, seed, 0, streams.HEADING)
    movement.init_body(body, gait)
    moving_steps = bouts = moving_bouts = 0
    for number in range(len(stock)):
        step, now_ms, bout_end_ms = stock[number], number * STEP_MS, body.mode_end_ms
        step.position_m = complex(*movement.position_m(body, now_ms))
        step.heading = complex(*movement.unit_vector(body.heading))
        step.odometer_m, step.mode = movement.odometer_m(body, now_ms), body.mode
        step.moving_steps, step.bouts, step.moving_bouts = moving_steps, bouts, moving_bouts
        if body.leg_end_ms <= now_ms:
            movement.take_step(body, gait)
        is_new, is_moving = body.mode_end_ms != bout_end_ms, body.mode != REST
        moving_steps += is_moving
        bouts += is_new
        moving_bouts += is_new and is_moving


@kernel
def _filter(
    stock: _Stock, model: Record, at: NDArray[np.int64], fixes_m: NDArray[np.complex128], seed: int
) -> Records:
    """Return one particle's line of descent: its state at each fix. `at` counts steps."""
    np.random.seed(seed)  # noqa: NPY002, as numba's own state is the one with von Mises variates
    line = np.zeros(len(at), _PARTICLE)
    kept = np.zeros((min(len(at), _BLOCK_FIXES + 1), _PARTICLES), _PARTICLE)
    trials = np.zeros(_PARTICLES * _MAX_BATCHES, _PARTICLE)
    for particle in kept[0]:
        particle.mean_m, particle.variance_m2 = fixes_m[0], _draw_error_m2(model)
        particle.heading = cmath.rect(1.0, math.tau * _uniform())
        particle.mode = stock.steps[stock.by_mode[int(_uniform() * len(stock.by_mode))]].mode

    for first in range(0, len(at) - 1, _BLOCK_FIXES):
        rows = min(_BLOCK_FIXES, len(at) - 1 - first)
        for row in range(1, rows + 1):
            steps, fix_m = at[first + row] - at[first + row - 1], fixes_m[first + row]
            middle_ms = (2 * at[first + row] - steps) * STEP_MS // 2
            count = _try_pieces(trials, kept[row - 1], stock, model, steps, middle_ms, fix_m)
            _resample(trials[:count], kept[row])
            for particle in kept[row]:
                start, end = stock.steps[particle.first], stock.steps[particle.first + steps]
                _update(particle, kept[row - 1, particle.parent], start, end, fix_m)

        sums = np.cumsum(np.exp(kept[rows]["log_weight"]))
        number = int(np.searchsorted(sums, _uniform() * sums[-1]))
        for row in range(rows, -1, -1):
            line[first + row] = kept[row, number]
            number = kept[row, number].parent
        kept[0, :] = line[first + rows]
    return line


@inlined
def _try_pieces(
    trials: Records,
    parents: Records,
    stock: _Stock,
    model: Record,
    steps: int,
    time_ms: int,
    fix_m: complex,
) -> int:
    """Fill `trials` with weighed pieces until enough of them fit, and return how many that took."""
    gait = model.gait
    activity = max(movement.compute_activity(gait, time_ms), 1e-3)
    log_activity = math.log(activity)
    log_total = math.log1p((activity - 1) * (gait.chance[GRAZE] + gait.chance[WALK]))
    count, best, total, squares = 0, -math.inf, 0.0, 0.0
    while count < len(trials) and total * total <= _ENOUGH_TRIALS * squares:
        for parent in range(len(parents)):
            trial, before = trials[count], parents[parent]
            low, high = stock.mode_starts[before.mode], stock.mode_starts[before.mode + 1]
            place = min(low + int(_uniform() * (high - low)), len(stock.by_mode) - 1)
            trial.parent, trial.first = parent, stock.by_mode[place]
            start, end = stock.steps[trial.first], stock.steps[trial.first + steps]
            trial.log_weight = (
                before.log_weight
                + _weigh_piece(trial, before, start, end, model, fix_m)
                + (end.moving_bouts - start.moving_bouts) * log_activity
                - (end.bouts - start.bouts) * log_total
            )
            if trial.log_weight > best:
                shrink, best = math.exp(best - trial.log_weight), trial.log_weight
                total, squares = total * shrink, squares * shrink * shrink
            weight = math.exp(trial.log_weight - best)
            total, squares, count = total + weight, squares + weight * weight, count + 1
    return count


@kernel
def _resample(trials: Records, chosen: Records) -> None:
    """Choose by the root of the weight, to keep alive what only the next fix will prove right."""
    half_logs = (trials["log_weight"] - trials["log_weight"].max()) / 2
    sums, offset, place = np.cumsum(np.exp(half_logs)), _uniform(), 0
    for number in range(len(chosen)):
        while place < len(sums) - 1 and sums[place] < (number + offset) * sums[-1] / len(chosen):
            place += 1
        chosen[number] = trials[place]
        chosen[number].log_weight = half_logs[place]


@inlined
def _weigh_piece(
    trial: Record, before: Record, start: Record, end: Record, model: Record, fix_m: complex
) -> float:
    """Return the fix's log-density after a piece, over every way of turning it."""
    trial.turn = before.heading / start.heading
    move_m, wanted_m = trial.turn * (end.position_m - start.position_m), fix_m - before.mean_m
    trial.stretch_m2 = (_STRETCH * _draw_rare_factor() * (end.odometer_m - start.odometer_m)) ** 2
    trial.error_m2 = _draw_error_m2(model)
    spread_m2 = before.variance_m2 + trial.stretch_m2 + trial.error_m2
    log_density = -(_square(wanted_m) + _square(move_m)) / (2 * spread_m2) - math.log(spread_m2)
    trial.pull = 0
    moving_steps = end.moving_steps - start.moving_steps
    if moving_steps:
        # The mean of a Brownian heading has a third of the variance of its end.
        noise_rad = model.gait.noise_per_step * math.tau / movement.FULL_TURN
        stiffness = 3 / (moving_steps * noise_rad**2)
        trial.pull = stiffness + wanted_m * move_m.conjugate() / spread_m2
        log_density += _log_bessel(math.sqrt(_square(trial.pull))) - _log_bessel(stiffness)
    return float(log_density)


@inlined
def _update(particle: Record, before: Record, start: Record, end: Record, fix_m: complex) -> None:
    """Turn a chosen piece toward the fix, and filter the position."""
    if particle.pull != 0:
        angle = np.random.vonmises(cmath.phase(particle.pull), abs(particle.pull))  # noqa: NPY002
        particle.turn *= cmath.rect(1.0, angle)
    particle.turn /= abs(particle.turn)
    particle.heading, particle.mode = particle.turn * end.heading, end.mode
    expected_m = before.mean_m + particle.turn * (end.position_m - start.position_m)
    variance_m2 = before.variance_m2 + particle.stretch_m2
    gain = variance_m2 / (variance_m2 + particle.error_m2)
    particle.mean_m = expected_m + gain * (fix_m - expected_m)
    particle.variance_m2 = (1 - gain) * variance_m2


@kernel
def _join_pieces(stock: Records, line: Records, at: NDArray[np.int64]) -> Records:
    """Smooth the positions backward, and share each piece's stretch among its moving steps."""
    legs = np.zeros(at[-1] - at[0], LEG)
    end_m = line[-1].mean_m
    for fix in range(len(at) - 1, 0, -1):
        piece, before, steps = line[fix], line[fix - 1], at[fix] - at[fix - 1]
        start, end = stock[piece.first], stock[piece.first + steps]
        short_m = end_m - before.mean_m - piece.turn * (end.position_m - start.position_m)
        stretch_m = short_m * piece.stretch_m2 / (before.variance_m2 + piece.stretch_m2)
        stretch_per_m = stretch_m / max(end.odometer_m - start.odometer_m, 1e-9)
        for step in range(steps - 1, -1, -1):
            this, after = stock[piece.first + step], stock[piece.first + step + 1]
            move_m = piece.turn * (after.position_m - this.position_m)
            move_m += stretch_per_m * (after.odometer_m - this.odometer_m)
            end_m -= move_m
            leg = legs[at[fix - 1] - at[0] + step]
            leg.x_m, leg.y_m, leg.mode = end_m.real, end_m.imag, after.mode
            leg.east_m_per_ms, leg.north_m_per_ms = move_m.real / STEP_MS, move_m.imag / STEP_MS
    legs[0].is_carried = True
    return legs


@inlined
def _uniform() -> float:
    return np.random.random()  # noqa: NPY002


@inlined
def _draw_rare_factor() -> float:
    return _RARE_FACTOR if _uniform() < _RARE_CHANCE else 1.0


@inlined
def _draw_error_m2(model: Record) -> float:
    scale = math.exp(model.tail * np.random.standard_normal()) * _draw_rare_factor()  # noqa: NPY002
    return float(model.sigma_m * scale) ** 2


@inlined
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def _log_bessel(x: float) -> float:
    """Return log I₀(x) to 0.01, with no overflow."""
    ratio = (1 + 0.24273 * x * x) / (1 + 0.43023 * x * x) / math.sqrt(math.sqrt(1 + x * x / 4))
    return x + math.log((1 + math.exp(-2 * x)) / 2 * ratio)
