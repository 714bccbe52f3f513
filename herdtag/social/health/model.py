"""A small neural network and its thresholds, kept as plain JSON, and the reasons for a score."""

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
from herdtag.social.health.features import FEATURES, SIGNALS
from herdtag.social.health.inputs import COLUMNS, INPUTS, REGIMES, Rows, encoded, signal_columns

_FORMAT, FORMAT_VERSION = "herdtag health model", 1
CLASSES = ("healthy", "ill", "lame", "oestrus")

_MAX_FILE_BYTES = 20_000_000

# Each signal's text when it is low and when it is high. It is shown after the cow's name.
_REASON_TEXTS = {
    "speed": ("slowness: covers less ground", "restlessness: covers more ground"),
    "walking": ("reluctance to walk: walks less", "much walking: walks more"),
    "distance": ("keeping close: nearer the middle", "straying: further out"),
    "strength": ("social withdrawal: weaker ties", "seeking company: stronger ties"),
    "rumination": ("low rumination: ruminates less", "high rumination: ruminates more"),
    "temperature": ("low temperature: cooler", "fever: warmer"),
    "activity": ("lethargy: less active", "agitation: more active"),
    "pace": ("slow pace: slower when moving", "quick pace: faster when moving"),
    "speedGap": ("lagging: keeps up with companions less", "roaming: outpaces companions more"),
    "activityGap": (
        "out of step: a lower share of the group's activity",
        "out of step: a higher share of the group's activity",
    ),
}
_UNUSUAL_Z = 2.0
_MIN_IMPORTANCE = 0.5  # in log-odds
_MAX_REASONS = 4


@dataclass(frozen=True, eq=False)
class HealthModel:
    """A small neural network that scores cows, and its thresholds.

    Attributes
    ----------
    layers
        Each layer's (weights, biases), with ReLU between layers.
    thresholds
        The scores for watch and for alert, with a row for each regime of missing inputs.
    training
        A record of how the model was trained.
    """

    layers: tuple[tuple[Rows, Rows], ...]
    thresholds: NDArray[np.float64]
    training: dict[str, Any] = field(default_factory=dict)

    def score(self, rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Score cows.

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

    @functools.cached_property
    def digest(self) -> str:
        """A hash of all that decides an alert."""
        arrays: list[Any] = [self.thresholds, *(array for layer in self.layers for array in layer)]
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
            return cls._parse(files(__package__).joinpath("model.json").read_text("utf-8"))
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
        has_thresholds = (
            self.thresholds.shape == (REGIMES, 2) and np.isfinite(self.thresholds).all()
        )
        return bool(width == len(CLASSES) and has_thresholds)


def explain_score(model: HealthModel, row: Rows) -> list[str]:
    """Describe the unusual signals that raise a cow's score, the most important first.

    A signal's importance is how far the score falls when it is ablated. Social withdrawal is named
    even when a fever explains the score, since it can be seen in the paddock.
    """
    ablations = np.repeat(row[None], len(SIGNALS) + 1, axis=0)
    for ablation, signal in zip(ablations[1:], SIGNALS, strict=True):
        ablation[signal_columns(signal)] *= 0  # what is not known stays so
    scores = model.score(ablations)[0]
    importance = dict(zip(SIGNALS, (scores[0] - scores[1:]).tolist(), strict=True))
    described = {s: _describe_signal(s, row) for s in sorted(SIGNALS, key=lambda s: -importance[s])}
    found = {signal: each for signal, each in described.items() if each}
    important = [
        s
        for s, (z, _) in found.items()
        if abs(z) >= _UNUSUAL_Z and importance[s] >= _MIN_IMPORTANCE
    ]
    named = important[:_MAX_REASONS] or list(found)[:1]
    if "strength" in found and "strength" not in named and found["strength"][0] <= -_UNUSUAL_Z:
        named.append("strength")
    return [found[signal][1] for signal in named]


def _to_list(array: NDArray[Any]) -> Any:
    return array.astype(float).round(4).tolist()


def _describe_signal(signal: str, row: Rows) -> tuple[float, str] | None:
    """Return a signal's z-score and its text. Prefer the cow's own baseline: cows differ."""
    level_z, change_z = (
        _larger_z(row, name) for name in FEATURES[SIGNALS.index(signal) :: len(SIGNALS)]
    )
    if np.isnan(level_z):
        return None
    is_change = abs(change_z) >= min(_UNUSUAL_Z, abs(level_z))
    z, against = (change_z, "the cow's own baseline") if is_change else (level_z, "the herd")
    return z, f"{_REASON_TEXTS[signal][z > 0]} than {against} (z = {z:+.1f})"


def _larger_z(row: Rows, feature: str) -> float:
    return float(
        max((row[COLUMNS.index(name)] for name in (feature, f"lasting {feature}")), key=abs)
    )
