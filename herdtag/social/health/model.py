"""A health model: a small neural network, a daily model and their thresholds, as plain JSON."""

import functools
import hashlib
import json
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.files import write_atomically
from herdtag.readers.files import decode, naming, read_bytes
from herdtag.social.health.baselines import DAILY_FEATURES
from herdtag.social.health.daily_model import DailyModel
from herdtag.social.health.inputs import COLUMNS, INPUTS, REGIMES, Rows, encoded, find_regime

_FORMAT, FORMAT_VERSION = "herdtag health model", 2
CLASSES = ("healthy", "ill", "lame", "oestrus")

_MAX_FILE_BYTES = 20_000_000


@dataclass(frozen=True, eq=False)
class HealthModel:
    """A small neural network that scores a cow's last hour, and a model that scores its last day.

    Attributes
    ----------
    layers
        Each layer's (weights, biases), with ReLU between layers.
    thresholds
        The scores for watch and for alert, with a row for each regime of missing inputs.
    training
        A record of how the network was trained.
    daily
        By default, the daily model that ships.
    """

    layers: tuple[tuple[Rows, Rows], ...]
    thresholds: NDArray[np.float64]
    training: dict[str, Any] = field(default_factory=dict)
    daily: DailyModel = field(default_factory=lambda: HealthModel.load().daily)

    def score(self, rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Score cows with the network.

        Parameters
        ----------
        rows
            A row of the model's inputs for each cow, as in `Assessment.rows`.

        Returns
        -------
        score
            The log-odds that something is wrong with each cow.
        condition
            The likeliest condition of each cow: 1 for ill, 2 for lame and 3 for oestrus.
        """
        values = encoded(rows)
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        weights, biases = self.layers[-1]
        logits = values @ weights + biases
        healthy, conditions = logits[:, 0], logits[:, 1:]
        return np.logaddexp.reduce(conditions, axis=1) - healthy, 1 + conditions.argmax(axis=1)

    def find_thresholds(self, rows: Rows) -> NDArray[np.float64]:
        """Look up the network's thresholds.

        Parameters
        ----------
        rows
            As for `score`.

        Returns
        -------
        ndarray
            For each cow, the scores for watch and for alert.
        """
        # Version 1 has no rows of its own for cows without positions.
        return self.thresholds[find_regime(rows) % len(self.thresholds)]

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that decides an alert."""
        arrays: list[Any] = [self.thresholds, *(array for layer in self.layers for array in layer)]
        arrays += [self.daily.weights, self.daily.thresholds, self.daily.spreads]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def save(self, path: str | Path) -> Path:
        """Write the model as JSON, atomically.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        Path
            That file.
        """
        content = {
            "format": _FORMAT,
            "format_version": FORMAT_VERSION,
            "training": self.training,
            "columns": COLUMNS,
            "classes": CLASSES,
            "thresholds": _to_list(self.thresholds),
            "layers": [{"weights": _to_list(w), "biases": _to_list(b)} for w, b in self.layers],
            "daily": {
                "training": self.daily.training,
                "features": DAILY_FEATURES,
                "weights": _to_list(self.daily.weights),
                "thresholds": _to_list(self.daily.thresholds),
                "spreads": _to_list(self.daily.spreads),
            },
        }
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        return write_atomically(Path(path), "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Read a model.

        Parameters
        ----------
        path
            A file that `herdtag health train` wrote. By default, the model that ships.

        Returns
        -------
        HealthModel
            The model.

        Raises
        ------
        InputError
            If the file is missing, damaged, or of a newer format.
        """
        if path is None:
            return cls._parse(_read_shipped())
        with naming(path):
            return cls._parse(decode(read_bytes(Path(path).expanduser(), _MAX_FILE_BYTES)))

    @classmethod
    def _parse(cls, text: str) -> Self:
        try:
            content = json.loads(text)
            is_newer = content["format"] == _FORMAT and content["format_version"] > FORMAT_VERSION
            if not is_newer:
                model = cls(
                    tuple(
                        (
                            np.array(each["weights"], np.float32),
                            np.array(each["biases"], np.float32),
                        )
                        for each in content["layers"]
                    ),
                    np.array(content["thresholds"], float),
                    dict(content["training"]),
                    _parse_daily(content),
                )
                if model._is_valid() and tuple(content["columns"]) == COLUMNS:
                    return model
        except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
            is_newer = False
        if is_newer:
            raise InputError("a newer herdtag wrote this health model. Upgrade herdtag.")
        raise InputError("this is no whole health model. Make one with `herdtag health train`.")

    def _is_valid(self) -> bool:
        width = INPUTS
        for weights, biases in self.layers:
            if weights.shape != (width, len(biases)) or not np.isfinite(weights + biases).all():
                return False
            width = len(biases)
        has_thresholds = self.thresholds.shape in ((REGIMES, 2), (REGIMES // 2, 2))
        is_finite = np.isfinite(self.thresholds).all()
        return bool(
            width == len(CLASSES) and has_thresholds and is_finite and self.daily.is_valid()
        )


def _read_shipped() -> str:
    return files(__package__).joinpath("model.json").read_text("utf-8")


def _parse_daily(content: dict[str, Any]) -> DailyModel:
    """Version 1 has only a network, so it takes the daily model that ships."""
    daily = (json.loads(_read_shipped()) if content["format_version"] == 1 else content)["daily"]
    if tuple(daily["features"]) != DAILY_FEATURES:
        raise ValueError
    weights, thresholds, spreads = (
        np.array(daily[name], float) for name in ("weights", "thresholds", "spreads")
    )
    return DailyModel(weights, thresholds, spreads, dict(daily["training"]))


def _to_list(array: NDArray[Any]) -> Any:
    return array.astype(float).round(4).tolist()
