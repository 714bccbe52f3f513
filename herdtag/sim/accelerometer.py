"""What a tag's accelerometer makes of what the cow is doing: late, and now and then wrong."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Record, inlined, new_record, struct
from herdtag.settings import Settings, setting
from herdtag.sim.clock import NEVER_MS
from herdtag.sim.streams import STREAM, exponential, uniform
from herdtag.tag.interface import MOTIONS, UNKNOWN

_MAX_WRONG_FRACTION = 0.9


def _confusion(doing: str, reported: str) -> Any:
    meaning = f"Share of {doing} that is reported as {reported} (default: half of wrong_fraction)"
    return setting(None, meaning, 0, _MAX_WRONG_FRACTION)


@dataclass(frozen=True, kw_only=True)
class AccelerometerModel(Settings):
    """How well rest, grazing and walking are told apart. The defaults are assumed.

    Its parameters are the `accelerometer.*` keys, which `herdtag keys accelerometer` describes.
    """

    group: ClassVar[str] = "accelerometer"

    delay_s: float = setting(
        5.0, "Time before the accelerometer reports a change of behaviour", 0, 3600
    )
    wrong_fraction: float = setting(
        0.1, "Share of time in which the wrong behaviour is reported", 0, _MAX_WRONG_FRACTION
    )
    rest_as_graze_fraction: float | None = _confusion("rest", "grazing")
    rest_as_walk_fraction: float | None = _confusion("rest", "walking")
    graze_as_rest_fraction: float | None = _confusion("grazing", "rest")
    graze_as_walk_fraction: float | None = _confusion("grazing", "walking")
    walk_as_rest_fraction: float | None = _confusion("walking", "rest")
    walk_as_graze_fraction: float | None = _confusion("walking", "grazing")
    min_spell_s: float = setting(
        60.0, "Shortest spell in which the wrong behaviour is reported", 1, 86_400
    )
    mean_spell_s: float = setting(
        120.0, "Mean spell in which the wrong behaviour is reported", 1, 86_400
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_spell_s > self.mean_spell_s:
            raise InputError(
                f"accelerometer.min_spell_s={self.min_spell_s:g} is longer than "
                f"accelerometer.mean_spell_s={self.mean_spell_s:g}. Lengthen the mean."
            )
        for name, wrong in zip(MOTIONS, self._error_table().sum(axis=1), strict=True):
            if wrong > _MAX_WRONG_FRACTION + 1e-9:
                raise InputError(
                    f"The two accelerometer.{name}_as_* keys add up to {wrong:g}, and may be at "
                    f"most {_MAX_WRONG_FRACTION:g}. Lower one of them."
                )
        is_whole_table = None not in self._given_errors()
        if is_whole_table and self.wrong_fraction != AccelerometerModel.wrong_fraction:
            raise InputError(
                "accelerometer.wrong_fraction has no effect beside a whole confusion table, such "
                "as that of accelerometer=measured. Change the table's keys instead, such as "
                "accelerometer.walk_as_rest_fraction."
            )

    def _given_errors(self) -> list[float | None]:
        return [
            getattr(self, f"{doing}_as_{reported}_fraction") if doing != reported else 0.0
            for doing in MOTIONS
            for reported in MOTIONS
        ]

    def _error_table(self) -> NDArray[np.float64]:
        """Return the share of each behaviour, by row, that is mistaken for each other one."""
        given = np.array(self._given_errors(), float).reshape(3, 3)
        return np.where(np.isnan(given), self.wrong_fraction / 2, given)


CLASSIFIER = struct(
    delay_ms="i8",
    spell_fraction="f8",  # of all time
    chance=("f8", (4, 4)),  # that a spell reports each class, by the true class
    is_symmetric="?",  # every mistake is as likely as any other
    min_spell_ms="i8",
    mean_extra_spell_ms="f8",
    mean_between_spells_ms="f8",
)

SENSOR = struct(
    powered="?",
    true_motion="u1",
    noticed="u1",  # the truth, late
    mistaken_for="u1",  # UNKNOWN between spells
    reported="u1",
    notice_ms="i8",
    spell_change_ms="i8",
    stream=STREAM,
)


def new_classifier(model: AccelerometerModel) -> Record:
    """Return the constants of the accelerometer's errors."""
    errors = model._error_table()
    spell_fraction = errors.sum(axis=1).max()
    wrong = max(spell_fraction, 1e-9)
    chance = np.pad(errors / wrong, (1, 0))
    chance[UNKNOWN, 1:3] = 0.5  # drawn again once there is something to mistake
    return new_record(
        CLASSIFIER,
        delay_ms=round(1000 * model.delay_s),
        spell_fraction=spell_fraction,
        chance=chance,
        is_symmetric=np.ptp(errors[~np.eye(3, dtype=bool)]) == 0,
        min_spell_ms=round(1000 * model.min_spell_s),
        mean_extra_spell_ms=1000 * (model.mean_spell_s - model.min_spell_s),
        mean_between_spells_ms=1000 * model.mean_spell_s * (1 - wrong) / wrong,
    )


@inlined
def init_sensor(sensor: Record, classifier: Record, now_ms: int) -> None:
    """Start with nothing to report, and perhaps in a wrong spell."""
    sensor.true_motion = sensor.noticed = sensor.mistaken_for = sensor.reported = UNKNOWN
    sensor.notice_ms = sensor.spell_change_ms = NEVER_MS
    if sensor.powered and classifier.spell_fraction > 0:
        starts_wrong = uniform(sensor.stream) < classifier.spell_fraction
        wait_ms = 0 if starts_wrong else _between_spells_ms(sensor, classifier)
        sensor.spell_change_ms = now_ms + wait_ms


@inlined
def set_true_motion(sensor: Record, classifier: Record, motion: int, now_ms: int) -> None:
    """Record a change of behaviour. One that is over too soon goes unnoticed."""
    sensor.true_motion = motion
    if sensor.powered:
        sensor.notice_ms = now_ms + classifier.delay_ms


@inlined
def next_change_ms(sensor: Record) -> int:
    """Return the next time at which the report may change."""
    return int(min(sensor.notice_ms, sensor.spell_change_ms))


@inlined
def classify(sensor: Record, classifier: Record, now_ms: int) -> bool:
    """Bring `sensor.reported` up to date. Return whether it changed."""
    was_noticed = sensor.noticed
    if now_ms == sensor.notice_ms:
        sensor.noticed, sensor.notice_ms = sensor.true_motion, NEVER_MS
    if now_ms == sensor.spell_change_ms and sensor.mistaken_for == UNKNOWN:
        sensor.mistaken_for = _draw_class(sensor, classifier)
        extra_ms = classifier.mean_extra_spell_ms * exponential(sensor.stream)
        sensor.spell_change_ms += classifier.min_spell_ms + int(extra_ms)
    elif now_ms == sensor.spell_change_ms:
        sensor.mistaken_for = UNKNOWN
        sensor.spell_change_ms += _between_spells_ms(sensor, classifier)
    if sensor.noticed == UNKNOWN:
        return False
    # A spell keeps its class through a change of behaviour, unless that would make it right, or
    # would carry one row of a confusion table into another.
    if classifier.is_symmetric:
        must_draw = sensor.mistaken_for == sensor.noticed
    else:
        must_draw = sensor.mistaken_for != UNKNOWN and sensor.noticed != was_noticed
    if must_draw:
        sensor.mistaken_for = _draw_class(sensor, classifier)
    before = sensor.reported
    sensor.reported = sensor.noticed if sensor.mistaken_for == UNKNOWN else sensor.mistaken_for
    return bool(sensor.reported != before)


@inlined
def _between_spells_ms(sensor: Record, classifier: Record) -> int:
    return 1 + int(classifier.mean_between_spells_ms * exponential(sensor.stream))


@inlined
def _draw_class(sensor: Record, classifier: Record) -> int:
    """Return what a spell reports. For a behaviour that is seldom mistaken, it may be right."""
    draw, motion = uniform(sensor.stream), sensor.noticed
    for step in (1, 0):
        other = (motion + step) % 3 + 1  # classes count from 1
        draw -= classifier.chance[motion, other]
        if draw < 0:
            return int(other)
    return int(motion)
