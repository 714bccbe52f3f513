"""What a tag's accelerometer makes of what the cow is doing: late, and now and then wrong."""

from dataclasses import dataclass
from typing import ClassVar

from herdtag.errors import InputError
from herdtag.jit import Record, inlined, new_record, struct
from herdtag.settings import Settings, setting
from herdtag.sim.clock import NEVER_MS
from herdtag.sim.streams import STREAM, exponential, uniform
from herdtag.tag.interface import UNKNOWN


@dataclass(frozen=True, kw_only=True)
class AccelerometerModel(Settings):
    """How well rest, grazing and walking are told apart. All assumed.

    Its parameters are the `accelerometer.*` keys, which `herdtag keys accelerometer` describes.
    """

    group: ClassVar[str] = "accelerometer"

    delay_s: float = setting(
        5.0, "Time before the accelerometer reports a change of behaviour", 0, 3600
    )
    wrong_fraction: float = setting(
        0.1, "Share of time in which the wrong behaviour is reported", 0, 0.9
    )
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


CLASSIFIER = struct(
    delay_ms="i8",
    wrong_fraction="f8",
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
    wrong = max(model.wrong_fraction, 1e-9)
    return new_record(
        CLASSIFIER,
        delay_ms=round(1000 * model.delay_s),
        wrong_fraction=model.wrong_fraction,
        min_spell_ms=round(1000 * model.min_spell_s),
        mean_extra_spell_ms=1000 * (model.mean_spell_s - model.min_spell_s),
        mean_between_spells_ms=1000 * model.mean_spell_s * (1 - wrong) / wrong,
    )


@inlined
def init_sensor(sensor: Record, classifier: Record, now_ms: int) -> None:
    """Start with nothing to report, and perhaps in a wrong spell."""
    sensor.true_motion = sensor.noticed = sensor.mistaken_for = sensor.reported = UNKNOWN
    sensor.notice_ms = sensor.spell_change_ms = NEVER_MS
    if sensor.powered and classifier.wrong_fraction > 0:
        starts_wrong = uniform(sensor.stream) < classifier.wrong_fraction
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
    if now_ms == sensor.notice_ms:
        sensor.noticed, sensor.notice_ms = sensor.true_motion, NEVER_MS
    if now_ms == sensor.spell_change_ms and sensor.mistaken_for == UNKNOWN:
        sensor.mistaken_for = _draw_other_class(sensor, sensor.noticed)
        extra_ms = classifier.mean_extra_spell_ms * exponential(sensor.stream)
        sensor.spell_change_ms += classifier.min_spell_ms + int(extra_ms)
    elif now_ms == sensor.spell_change_ms:
        sensor.mistaken_for = UNKNOWN
        sensor.spell_change_ms += _between_spells_ms(sensor, classifier)
    if sensor.noticed == UNKNOWN:
        return False
    # A spell keeps its class through a change of behaviour, unless that would make it right.
    if sensor.mistaken_for == sensor.noticed:
        sensor.mistaken_for = _draw_other_class(sensor, sensor.noticed)
    before = sensor.reported
    sensor.reported = sensor.noticed if sensor.mistaken_for == UNKNOWN else sensor.mistaken_for
    return bool(sensor.reported != before)


@inlined
def _between_spells_ms(sensor: Record, classifier: Record) -> int:
    return 1 + int(classifier.mean_between_spells_ms * exponential(sensor.stream))


@inlined
def _draw_other_class(sensor: Record, motion: int) -> int:
    """Return either of the other two classes, which count from 1."""
    return (motion + (uniform(sensor.stream) < 0.5)) % 3 + 1
