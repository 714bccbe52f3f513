"""What illness, lameness, oestrus and a hot day do to a cow. All of it is assumed."""

from typing import NamedTuple

import numpy as np

from herdtag.jit import Record, inlined, struct
from herdtag.sim.movement import GRAZE, REST, WALK

CONDITIONS = ("healthy", "ill", "lame", "oestrus")

FEVER_ONSET_H = 1.5

HEAT_C = 1.0  # at the height of a hot day
HEAT_RUMINATION = 0.75
HEAT_MOVING = 0.6


class Effect(NamedTuple):
    """A condition at full strength. All but the fever are factors on what is normal."""

    fever_c: float = 0.0
    rumination: float = 1.0
    pace: float = 1.0
    grazing: float = 1.0
    walking: float = 1.0
    resting: float = 1.0
    distance: float = 1.0  # from the herd's centre


EFFECTS = {
    "healthy": Effect(),
    "ill": Effect(fever_c=1.4, rumination=1 / 3, grazing=1 / 3, distance=2.6),
    "lame": Effect(fever_c=0.2, pace=0.35, resting=1.9),
    "oestrus": Effect(pace=1.35, walking=3.5, resting=1 / 3),
}

CONDITION_STATE = struct(
    condition="i8",  # its place in CONDITIONS
    since_ms="i8",
    **dict.fromkeys(Effect._fields, "f8"),
)


@inlined
def scaled(factor: float, severity: float) -> float:
    """Return a factor that is only partly in force."""
    return 1 + (factor - 1) * severity


@inlined
def altered_mode(
    mode: int, ailment: Record, severity: float, shares: Record, draw: float, walk_draw: float
) -> int:
    """Return the mode that replaces `mode`, so that the time budget moves by the ailment's factors.

    `shares` is a healthy cow's budget, and the draws are uniform. `walk_draw` is drawn again
    as often as a walk ends.
    """
    more_walking = (scaled(ailment.walking, severity) - 1) * shares[WALK] / (1 - shares[WALK])
    if walk_draw < more_walking:
        return WALK
    resting = scaled(ailment.resting, severity)
    if mode == REST:
        return GRAZE if draw < 1 - resting / (1 - more_walking) else REST
    if draw < (resting - 1) * shares[REST] / (1 - shares[REST]):
        return REST
    return REST if mode == GRAZE and draw > scaled(ailment.grazing, severity) else mode


def new_condition_states(count: int) -> Record:
    """Return the records of a healthy herd."""
    return np.array([(0, 0, *Effect())] * count, CONDITION_STATE)
