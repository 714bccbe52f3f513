"""What a tag's receiver makes of where the cow really is, and how long it is on."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from herdtag.jit import Record, called, inlined, new_record, rarely, struct
from herdtag.settings import Settings, setting
from herdtag.sim.streams import STREAM, normal_and_uniform, normal_pair, uniform
from herdtag.tag.geometry import to_cm
from herdtag.tag.interface import FAILED_FIX, FIX

_MANUAL = "u-blox MAX-M10S integration manual, 2.7.2"
_CYCLIC_MIN_MS = 500  # closer fixes need continuous tracking


@dataclass(frozen=True, kw_only=True)
class GpsModel(Settings):
    """GPS error: AR(1) on each axis, with outliers and, if asked for, a heavy tail.

    The default has a median of 2.5 m and a 95th percentile of 5.2 m. It is assumed, and better
    than collars achieve in the field. Its parameters are the `gps.*` keys: see `herdtag keys gps`.
    """

    group: ClassVar[str] = "gps"

    sigma_m: float = setting(
        2.12, "Scale of the GPS error on each axis: its σ if gps.tail is 0", 0, 100
    )
    tail: float = setting(
        0.0, "Weight of the GPS error's tail: 0 is Gaussian, 1/n is Student's t(n)", 0, 1
    )
    tau_s: float = setting(60.0, "Correlation time of the GPS error", 0, 1_000_000)
    outlier_fraction: float = setting(0.02, "Share of fixes that are outliers", 0, 1)
    outlier_sigma_m: float = setting(
        12.0, "SD of an outlying fix's extra error on each axis", 0, 1000
    )
    outlier_accuracy_m: float = setting(15.0, "Accuracy that an outlying fix reports", 0, 1000)
    accuracy_mean_m: float = setting(3.0, "Mean accuracy that a good fix reports", 0, 100)
    accuracy_sigma_m: float = setting(1.0, "Standard deviation of the reported accuracy", 0, 100)
    accuracy_min_m: float = setting(1.5, "Best accuracy that a fix ever reports", 0, 100)
    accuracy_coupling: float = setting(
        0.0, "Weight of the true error in the accuracy that a fix reports", 0, 1
    )
    failure_fraction: float = setting(0.0, "Share of attempts that give no fix", 0, 1)
    cyclic_max_s: float = setting(
        10.0,
        "Longest gap between fixes for cyclic tracking. 0 turns it off",
        0,
        120,
        source=_MANUAL,
    )
    hot_start_s: float = setting(2.0, "Time that the receiver takes to wake before a fix", 0, 120)
    wake_delay_s: float = setting(0.0, "Lateness of a fix after sleep", 0, 120)
    wake_sigma_m: float = setting(0.0, "Extra error on each axis of a fix after sleep", 0, 100)
    wake_tail: float | None = setting(
        None, "Weight of the error's tail in a fix after sleep (default: gps.tail)", 0, 1
    )

    def spread(self, *, slept: bool = False) -> tuple[float, float]:
        """Return the distribution of a good fix's error.

        Parameters
        ----------
        slept
            Whether the receiver slept before the fix.

        Returns
        -------
        tuple
            The scale on each axis in metres, and the weight of the tail.
        """
        if not (slept and self.wake_sigma_m > 0):
            return self.sigma_m, self.tail
        tail = self.tail if self.wake_tail is None else self.wake_tail
        return math.hypot(self.sigma_m, self.wake_sigma_m), tail


_AR_STEP = struct(gap_ms="i8", decay="f8", innovation_m="f8")
_AR_STEPS_KEPT = 1024

GPS_PARAMS = struct(
    **dict.fromkeys(GpsModel.keys(), "f8"),
    is_gaussian="?",  # Gaussian, and no worse after sleep
    slept_sigma_m="f8",
    start_ms="i8",
    cyclic_max_ms="i8",
    longest_awake_ms="i8",
    wake_delay_ms="i8",
    ar_steps=(_AR_STEP, _AR_STEPS_KEPT),  # the AR(1) step for each gap met so far
)

RECEIVER = struct(
    error_x_m="f8",
    error_y_m="f8",
    last_attempt_ms="i8",
    stream=STREAM,
    attempts="i8",
    tracking_ms="i8",
    cyclic_ms="i8",
    acquiring_ms="i8",
)


def new_gps_params(gps: GpsModel) -> Record:
    """Return the GPS settings as a record for compiled code."""
    slept_sigma_m, wake_tail = gps.spread(slept=True)
    start_ms = round(1000 * (gps.hot_start_s + gps.wake_delay_s))
    cyclic_max_ms = round(1000 * gps.cyclic_max_s)
    params = new_record(
        GPS_PARAMS,
        **vars(gps) | {"wake_tail": wake_tail},
        is_gaussian=gps.tail == 0 and gps.wake_sigma_m == 0,
        slept_sigma_m=slept_sigma_m,
        start_ms=start_ms,
        cyclic_max_ms=cyclic_max_ms,
        longest_awake_ms=max(start_ms, cyclic_max_ms),
        wake_delay_ms=round(1000 * gps.wake_delay_s),
    )
    params["ar_steps"][0] = (0, 1.0, 0.0)  # no gap, no change
    return params


@inlined
def init_receiver(receiver: Record, params: Record) -> None:
    """Start from the error's stationary distribution."""
    receiver.error_x_m, receiver.error_y_m = _add_noise(receiver.stream, 0.0, 0.0, params.sigma_m)


@inlined
def arrival_ms(receiver: Record, params: Record, due_ms: int) -> int:
    """Return when a fix that is due at some time will be ready."""
    late = _sleeps(params, due_ms - receiver.last_attempt_ms)
    return due_ms + (params.wake_delay_ms if late else 0)


@inlined
def rescheduled_ms(
    receiver: Record, params: Record, planned_ms: int, due_ms: int, now_ms: int
) -> int:
    """Like `arrival_ms`, for a change of plan between fixes, which the receiver did not foresee."""
    ready_ms = arrival_ms(receiver, params, due_ms)
    if due_ms <= planned_ms:
        ready_ms = min(max(ready_ms, now_ms + params.start_ms), planned_ms)
    woke_ms = max(planned_ms - params.start_ms, receiver.last_attempt_ms)
    if _sleeps(params, ready_ms - receiver.last_attempt_ms):  # any start so far was for nothing
        receiver.acquiring_ms += max(min(now_ms, ready_ms - params.start_ms) - woke_ms, 0)
    return int(ready_ms)


@inlined
def take_fix(
    receiver: Record, params: Record, now_ms: int, x_m: float, y_m: float, fix: Record
) -> None:
    """Write to `fix` what the receiver reports of a cow at (x_m, y_m)."""
    gap_ms = now_ms - receiver.last_attempt_ms
    slept = _sleeps(params, gap_ms)
    receiver.last_attempt_ms = now_ms
    receiver.attempts += 1
    if slept:
        receiver.acquiring_ms += params.start_ms
    elif _CYCLIC_MIN_MS <= gap_ms <= params.cyclic_max_ms:
        receiver.cyclic_ms += gap_ms
    else:
        receiver.tracking_ms += gap_ms

    _advance_error(receiver, params, gap_ms)
    stream = receiver.stream
    error_x_m, error_y_m = receiver.error_x_m, receiver.error_y_m
    if not params.is_gaussian:
        error_x_m, error_y_m = _add_wake_error_and_tail(receiver, params, slept)
    accuracy_noise, outlier_draw = normal_and_uniform(stream)
    if outlier_draw < params.outlier_fraction:
        error_x_m, error_y_m = _add_noise(stream, error_x_m, error_y_m, params.outlier_sigma_m)
        accuracy_m = params.outlier_accuracy_m
    else:
        accuracy_m = abs(params.accuracy_mean_m + params.accuracy_sigma_m * accuracy_noise)
    if params.accuracy_coupling > 0:
        error_m = math.sqrt(error_x_m * error_x_m + error_y_m * error_y_m)
        accuracy_m += params.accuracy_coupling * (error_m - accuracy_m)

    failed = params.failure_fraction > 0 and uniform(stream) < params.failure_fraction
    fix.kind = FAILED_FIX if failed else FIX
    fix.x_cm, fix.y_cm = to_cm(x_m + error_x_m), to_cm(y_m + error_y_m)
    fix.accuracy_cm = int(100 * max(accuracy_m, params.accuracy_min_m) + 0.5)


@inlined
def _sleeps(params: Record, gap_ms: int) -> bool:
    """The receiver sleeps only if it cannot track cyclically, and has time to start again."""
    return bool(gap_ms > params.longest_awake_ms)


@inlined
def _advance_error(receiver: Record, params: Record, gap_ms: int) -> None:
    """Move the error on, exactly, over a gap of any length."""
    step = params.ar_steps[np.uint32(gap_ms) // np.uint32(100) % np.uint32(_AR_STEPS_KEPT)]
    if step.gap_ms != gap_ms:
        step.gap_ms = gap_ms
        step.decay = math.exp(-gap_ms / (1000 * params.tau_s))
        step.innovation_m = params.sigma_m * math.sqrt(1 - step.decay * step.decay)
    receiver.error_x_m, receiver.error_y_m = _add_noise(
        receiver.stream,
        step.decay * receiver.error_x_m,
        step.decay * receiver.error_y_m,
        step.innovation_m,
    )


@called
def _add_wake_error_and_tail(receiver: Record, params: Record, slept: bool) -> tuple[float, float]:
    """Return the error with what sleep adds to it, and with its tail."""
    rarely()
    x_m, y_m = receiver.error_x_m, receiver.error_y_m
    if slept and params.wake_sigma_m > 0:
        x_m, y_m = _add_noise(receiver.stream, x_m, y_m, params.wake_sigma_m)
        return _to_student_t(x_m, y_m, params.slept_sigma_m, params.wake_tail)
    return _to_student_t(x_m, y_m, params.sigma_m, params.tail)


@inlined
def _to_student_t(x_m: float, y_m: float, sigma_m: float, tail: float) -> tuple[float, float]:
    """Move a Gaussian error outward, to the same quantile of Student's t in two dimensions.

    The state stays Gaussian, so its update stays exact, and a large error lasts as real ones do.
    """
    power = tail * (x_m * x_m + y_m * y_m) / (sigma_m * sigma_m)
    stretch = math.sqrt(math.expm1(power) / power) if power > 0 else 1.0
    return stretch * x_m, stretch * y_m


@inlined
def _add_noise(stream: Record, x_m: float, y_m: float, sigma_m: float) -> tuple[float, float]:
    east, north = normal_pair(stream)
    return x_m + sigma_m * east, y_m + sigma_m * north
