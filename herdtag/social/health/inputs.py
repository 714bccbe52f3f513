"""The model's inputs: the features, flags for those that are missing, and the herd's context."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean
from herdtag.social.health.features import FEATURES, Features
from herdtag.social.health.signals import SENSORS, SIGNALS, SOURCES

Rows = NDArray[np.float32]

OPTIONAL_SOURCES = (*SENSORS, "social")
"""The sources that a user can have the model do without."""
POSITIONS = "positions"
_ALL_SOURCES = (*OPTIONAL_SOURCES, POSITIONS)

COLUMNS = (
    *FEATURES,
    *(f"lasting {name}" for name in FEATURES),
    *("herd speed", "herd size", "fix interval"),
)
REGIMES = 2 ** (len(OPTIONAL_SOURCES) + 2)

_FLAGGED_COLUMNS = [
    COLUMNS.index(name)
    for name in (*(f"{s}Z" for s in SENSORS), "strengthZ", "dSpeedZ", "speedZ", "paceZ")
]
INPUTS = len(COLUMNS) + len(_FLAGGED_COLUMNS)

_MIN_INTERVAL_S, _MAX_INTERVAL_S = 300, 900  # the reporting rates that the model has learnt

NOTHING = "nothing"
_SOURCES_BY_NAME = {
    NOTHING: (),
    "sensors": SENSORS,
    **{source: (source,) for source in OPTIONAL_SOURCES},
}


def build_rows(features: Features, fix_interval_s: float) -> Rows:
    """Return a row of `COLUMNS` for each cow, with NaN for what is not known."""
    cows = max(int(np.count_nonzero(~np.isnan(features.z).all(axis=1))), 1)
    context = (
        np.clip(20 * features.herd_speed_m_per_s, 0, 3),
        math.log(min(cows, 100) / 30),
        np.interp(fix_interval_s, (_MIN_INTERVAL_S, _MAX_INTERVAL_S), (0, 1)),
    )
    shared = np.broadcast_to(context, (len(features.z), len(context)))
    return np.hstack([features.z, features.smoothed_z, shared], dtype=np.float32)


def signal_columns(*signals: str) -> list[int]:
    """Return the columns that come from these signals."""
    return [n for n in range(2 * len(FEATURES)) if SIGNALS[n % len(SIGNALS)] in signals]


def source_columns(sources: Iterable[str]) -> list[int]:
    """Return the columns that need any of these sources."""
    for source in (sources := set(sources)) - set(_ALL_SOURCES):
        raise InputError(
            f"The model cannot do without {source!r}. {did_you_mean(source, OPTIONAL_SOURCES)}"
        )
    needing = signal_columns(*(signal for signal, needs in SOURCES.items() if sources & set(needs)))
    return needing + [COLUMNS.index("herd speed")] * (POSITIONS in sources)


def mask_sources(rows: Rows, sources: Iterable[str]) -> Rows:
    """Return the rows as they would be if these sources were not known."""
    rows = rows.copy()
    rows[:, source_columns(sources)] = np.nan
    return rows


def has_position(rows: Rows) -> NDArray[np.bool_]:
    """Return whether each cow has a recent position, among enough others."""
    return ~np.isnan(rows[:, COLUMNS.index("distanceZ")])


def has_sensor(rows: Rows, sensors: Iterable[str] = SENSORS) -> NDArray[np.bool_]:
    """Return whether each cow has a recent reading of any of these, among enough others."""
    columns = [COLUMNS.index(f"{sensor}Z") for sensor in sensors]
    return np.asarray(~np.isnan(rows[:, columns]).all(axis=1))


def can_score(rows: Rows) -> NDArray[np.bool_]:
    """Return whether anything is known of each cow."""
    return has_position(rows) | has_sensor(rows)


def find_regime(rows: Rows) -> NDArray[np.int64]:
    """Return each row's regime: the sources that it lacks, and whether reports are sparse."""
    lacks = np.isnan(rows[:, _FLAGGED_COLUMNS[: len(OPTIONAL_SOURCES)]])
    bits = np.column_stack([lacks, rows[:, -1] > 0.5, ~has_position(rows)])
    return np.asarray(bits @ (1 << np.arange(bits.shape[1])))


def encoded(rows: Rows) -> Rows:
    """Encode rows for the network's first layer.

    Z-scores are compressed by arcsinh, so that no single one can dominate.

    Parameters
    ----------
    rows
        A row of `COLUMNS` for each cow, with NaN for what is not known.

    Returns
    -------
    ndarray
        The compressed columns with 0 for NaN, and then flags for the missing ones.
    """
    known = np.where(np.isnan(rows), np.float32(0), rows)
    return np.hstack([np.arcsinh(known / 2), np.isnan(rows[:, _FLAGGED_COLUMNS])], dtype=np.float32)


def parse_ignored_sources(text: str) -> tuple[str, ...]:
    """Return the sources that some names joined by `+` stand for.

    >>> parse_ignored_sources("social+temperature")
    ('temperature', 'social')
    """
    names = [name.strip() for name in text.split("+")]
    for name in (name for name in names if name not in _SOURCES_BY_NAME):
        raise InputError(
            f"The model cannot ignore {name!r}. {did_you_mean(name, _SOURCES_BY_NAME)}"
        )
    return tuple(
        source
        for source in OPTIONAL_SOURCES
        if any(source in _SOURCES_BY_NAME[name] for name in names)
    )
