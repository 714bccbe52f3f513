"""Keep a monitor's scores, its alerts and the spells when a collar was not on a grazing cow."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from herdtag.social.health.collars import COLLAR_STATES, COLLAR_TEXTS, STILL, TRANSPORT
from herdtag.social.health.monitor import ALERT, LEVELS, WATCH, Assessment

_ALERT_COLUMNS = ["animal", "time", "level", "until", "suspected", "score", "reasons"]
_COLLAR_COLUMNS = ["animal", "time", "state", "until", "reason"]


class ScoreRecorder:
    """Keeps each tick's scores, each rise in a level, and each change in a collar's state."""

    def __init__(self, cows: int) -> None:
        self._times_s: list[float] = []
        self._scores: list[Any] = []
        self._levels, self._collars = [np.zeros(cows, np.int8)], [np.zeros(cows, np.int8)]
        self._rises: list[dict[str, Any]] = []
        self._open_rises: dict[int, list[dict[str, Any]]] = {}
        self._spells: list[dict[str, Any]] = []
        self._open_spells: dict[int, dict[str, Any]] = {}

    def add(self, now: Assessment) -> None:
        """Add a tick."""
        before = self._levels[-1]
        for animal in np.flatnonzero(now.level != before).tolist():
            if now.level[animal] > before[animal]:
                self._rises.append(rise := _alert_row(now, animal))
                self._open_rises.setdefault(animal, []).append(rise)
            elif now.level[animal] < WATCH:  # a level falls only to normal
                for rise in self._open_rises.pop(animal):
                    rise["until"] = now.known_s
        for animal in np.flatnonzero(now.collar != self._collars[-1]).tolist():
            self._open_spells.pop(animal, {})["until"] = now.known_s
            if now.collar[animal] in (STILL, TRANSPORT):
                self._spells.append(spell := _collar_row(now, animal))
                self._open_spells[animal] = spell
        self._times_s.append(now.known_s)
        self._scores.append(now.score.astype(np.float32))
        self._levels.append(now.level.astype(np.int8))
        self._collars.append(now.collar.astype(np.int8))

    def alerts(self) -> pd.DataFrame:
        """Return a row for each rise in a level."""
        return _to_table(self._rises, _ALERT_COLUMNS)

    def collars(self) -> pd.DataFrame:
        """Return a row for each spell in which a collar lay still, or rode in a vehicle."""
        return _to_table(self._spells, _COLLAR_COLUMNS)

    def ticks(self, ids: Sequence[str]) -> xr.Dataset:
        """Return `score`, `level` and `collar`, by time and animal."""
        dims, shape = ("time", "animal"), (-1, len(ids))
        score = {"units": "1", "long_name": "Log-odds that something is wrong"}
        level = {"units": "1", "long_name": f"Level: 0 normal, {WATCH} watch, {ALERT} alert"}
        states = ", ".join(f"{number} {name}" for number, name in enumerate(COLLAR_STATES))
        collar = {"units": "1", "long_name": f"Collar: {states}"}
        return xr.Dataset(
            {
                "score": (dims, np.reshape(self._scores, shape), score),
                "level": (dims, np.reshape(self._levels[1:], shape), level),
                "collar": (dims, np.reshape(self._collars[1:], shape), collar),
            },
            {"time": pd.to_datetime(np.round(self._times_s), unit="s"), "animal": list(ids)},
        )


def _to_table(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    for end in ("time", "until"):
        table[end] = pd.to_datetime(table[end].astype(float).round(), unit="s", utc=True)
    return table


def _collar_row(now: Assessment, animal: int) -> dict[str, Any]:
    state = COLLAR_STATES[now.collar[animal]]
    row = now.graph.ids[animal], now.known_s, state, math.nan, COLLAR_TEXTS[state]
    return dict(zip(_COLLAR_COLUMNS, row, strict=True))


def _alert_row(now: Assessment, animal: int) -> dict[str, Any]:
    return {
        "animal": now.graph.ids[animal],
        "time": now.known_s,
        "level": LEVELS[now.level[animal]],
        "until": math.nan,
        "suspected": now.suspected(animal),
        "score": round(float(now.score[animal]), 2),
        "reasons": "; ".join(now.reasons(animal)),
    }
