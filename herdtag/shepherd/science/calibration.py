"""Fit `FlockModel` to real drives, by matching summaries of simulated drives to theirs."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from herdtag.console import progress_bar
from herdtag.errors import InputError
from herdtag.jit import Records
from herdtag.preset_files import write_preset
from herdtag.shepherd.science.drives import (
    FRAME_S,
    MEASURES,
    TrackedDrive,
    measure,
    measure_all,
    read_drives,
    replay,
)
from herdtag.shepherd.settings import MAX_SHEEP, FlockModel

Vector = NDArray[np.float64]
Residuals = Callable[[Vector, Sequence[int]], Vector]  # of the logarithms of FITTED, and seeds

FITTED = (
    *("flee_m_per_s", "flee_m", "separation_m", "turn_rad_per_s", "flee_weight"),
    *("separation_weight", "fleeing_cohesion_weight", "alignment_weight"),
    *("wander_weight", "wander_memory_s"),
)
"""A drive shows no calm sheep, no wall and no distant flockmate, so those keys are assumed."""

ROUNDS = 80

_MIN_DRIVES = 4
_MIN_FRAMES = 20
_PRIOR_SD = 1.0  # of a logarithm, about its default: what the data leave free stays near that
_DIFFERENCE_STEP = 0.25  # of a logarithm: wide, because a flock's path is chaotic
_FIRST_SD = 0.4  # of a logarithm, in the search's first round
_POPULATION = 14
_MODEL_ERROR = 0.08  # of each summary: without it, the steadiest in the data outweigh all the rest
_RESAMPLES = 100
_ERROR_SEEDS = ((1, 2), (3, 4))
_COMPARISON_SEEDS = range(5, 10)
_FIRST_SEARCH_SEED = 10


@dataclasses.dataclass(frozen=True)
class FlockFit:
    """A flock model fitted to real drives.

    Attributes
    ----------
    model
        The fitted `FlockModel`.
    factors
        For each fitted key, the factor either way that holds its value with 95% confidence.
    fitted, held_out
        The drives that the fit did and did not see.
    """

    model: FlockModel
    factors: dict[str, float]
    fitted: Sequence[TrackedDrive]
    held_out: Sequence[TrackedDrive]

    @functools.cached_property
    def frames(self) -> dict[str, Records]:
        """The held-out drives' measures, with `real`, `fitted` and `default` sheep."""
        return {
            "real": measure_all(self.held_out),
            "fitted": _simulate(self.held_out, self.model, _COMPARISON_SEEDS),
            "default": _simulate(self.held_out, FlockModel(), _COMPARISON_SEEDS),
        }

    @property
    def comparison(self) -> pd.DataFrame:
        """The mean of each measure over the held-out drives."""
        return pd.DataFrame(
            {
                sheep: {name: frames[name].mean() for name in MEASURES}
                for sheep, frames in self.frames.items()
            }
        )

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Each key's `value`, `factor` and `status`: fitted, rough (factor over 2) or assumed."""
        rows = {}
        for key, value in dataclasses.asdict(self.model).items():
            factor = self.factors.get(key)
            status = "assumed" if factor is None else "fitted" if factor <= 2 else "rough"
            rows[key] = {"value": value, "factor": factor, "status": status}
        return rows

    def source_text(self) -> str:
        """Describe the data.

        Returns
        -------
        str
            One sentence with the number and duration of the drives.
        """
        duration_s = sum(len(drive.dog_m) for drive in self.fitted) * FRAME_S
        return (
            f"Fitted to {len(self.fitted)} drives by a dog, {duration_s:,.0f} s in all, "
            f"with {len(self.held_out)} more held out."
        )

    def save(self, path: Path, credit: str = "") -> Path:
        """Write a preset that `flock=PATH` takes.

        Parameters
        ----------
        path
            The YAML file, which is replaced if it exists.
        credit
            The data's source, for the file's heading.

        Returns
        -------
        Path
            The same path.
        """
        lines = [self.source_text(), *([f"Data: {credit}"] if credit else [])]
        headings = {"rough": "Known only roughly", "assumed": "Not fixed by the data, so assumed"}
        for status, heading in headings.items():
            if keys := [key for key, row in self.parameters.items() if row["status"] == status]:
                lines.append(f"{heading}: {', '.join(keys)}")
        values = {key: getattr(self.model, key) for key in ("radius_m", *FITTED)}
        return write_preset(path, values, "\n".join(lines))


def calibrate_flock(path: str | Path, *, rounds: int = ROUNDS, progress: bool = False) -> FlockFit:
    """Fit the flock model to real drives, by CMA-ES on summary statistics.

    The first drive, the third and so on are fitted, and the others are held out.

    Parameters
    ----------
    path
        A MATLAB file laid out as in Jadhav et al. 2024, with four or more drives.
    rounds
        Generations of the search.
    progress
        Whether to show a progress bar.

    Returns
    -------
    FlockFit
        The model, its uncertainty, and its comparison with the held-out drives.
    """
    drives = [drive for drive in read_drives(path) if len(drive.dog_m) >= _MIN_FRAMES]
    if len(drives) < _MIN_DRIVES:
        raise InputError(
            f"{path} has {len(drives)} whole drives of {_MIN_FRAMES * FRAME_S:g} s or more. "
            f"Give at least {_MIN_DRIVES}, since half are held out."
        )
    if (size := max(drive.sheep_m.shape[1] for drive in drives)) > MAX_SHEEP:
        raise InputError(f"{path} has {size} sheep in a drive, and the model holds {MAX_SHEEP}.")
    with progress_bar("Fitting", rounds, shown=progress) as advance:
        model, factors = _fit(drives[::2], rounds, advance)
    return FlockFit(model, factors, drives[::2], drives[1::2])


def _fit(
    drives: Sequence[TrackedDrive], rounds: int, advance: Callable[[int], None]
) -> tuple[FlockModel, dict[str, float]]:
    real = measure_all(drives)
    target, errors, defaults = _summarise(real), _estimate_errors(drives), _to_logs(FlockModel())
    # Left free, the radius shrinks to no real sheep's. So bodies touch at the tightest spacing.
    radius_m = np.quantile(real["nearest_m"], 0.01) / 2

    def residuals(logs: Vector, seeds: Sequence[int]) -> Vector:
        frames = _simulate(drives, _from_logs(logs, radius_m), seeds)
        return np.append((_summarise(frames) - target) / errors, (logs - defaults) / _PRIOR_SD)

    model = _from_logs(_search(residuals, _guess_start(real), rounds, advance), radius_m)
    return model, dict(
        zip(FITTED, _estimate_factors(residuals, _to_logs(model)).tolist(), strict=True)
    )


def _search(
    residuals: Residuals,
    start: Vector,
    rounds: int,
    advance: Callable[[int], None],
) -> Vector:
    """Return the mean of CMA-ES's last rounds. Each has its own seed, so noise is not fitted."""
    from pymoo.algorithms.soo.nonconvex.cmaes import CMAES  # slow to import
    from pymoo.optimize import minimize
    from pymoo.problems.functional import FunctionalProblem

    means: list[Vector] = []

    def cost(logs: Vector) -> float:
        return float(np.sum(residuals(logs, [_FIRST_SEARCH_SEED + len(means)]) ** 2))

    def end_round(search: Any) -> None:
        means.append(search.pop.get("X").mean(axis=0))
        advance(1)

    low, high = np.log([_get_limits(key) for key in FITTED]).T
    start = np.clip(start, low + _FIRST_SD, high - _FIRST_SD)
    search = CMAES(x0=start, sigma=_FIRST_SD, normalize=False, pop_size=_POPULATION)
    problem = FunctionalProblem(len(start), cost, xl=low, xu=high)
    minimize(problem, search, ("n_gen", rounds), seed=1, callback=end_round)
    return np.asarray(np.mean(means[len(means) * 4 // 5 :], axis=0))


def _estimate_factors(residuals: Residuals, best: Vector) -> Vector:
    """Return each value's 95% error from the misfit's curvature, widened for a poor fit."""
    summaries = slice(-len(best))  # without the prior's residuals
    probes = _DIFFERENCE_STEP * np.eye(len(best))

    def estimate_jacobian(seeds: Sequence[int]) -> Vector:
        changes = [
            residuals(best + probe, seeds) - residuals(best - probe, seeds) for probe in probes
        ]
        return np.transpose(changes)[summaries] / (2 * _DIFFERENCE_STEP)

    # Two estimates are multiplied, since the square of one would count its noise as knowledge.
    one, other = map(estimate_jacobian, _ERROR_SEEDS)
    curvatures, directions = np.linalg.eigh((one.T @ other + other.T @ one) / 2)
    excess = max(np.mean(residuals(best, _ERROR_SEEDS[0])[summaries] ** 2), 1.0)
    variances = directions**2 @ (1 / (np.maximum(curvatures, 0) / excess + _PRIOR_SD**-2))
    return np.asarray(np.exp(1.96 * np.sqrt(variances)))


def _guess_start(real: Records) -> Vector:
    """Start from sheep that run at the real speed and spacing."""
    guess = {key: getattr(FlockModel, key) for key in FITTED} | {
        "separation_m": 2 * real["nearest_m"].mean(),
        "flee_m": 2.5 * real["dog_m"].mean(),
        "flee_m_per_s": real["speed_m_per_s"].mean(),
    }
    return np.log(list(guess.values()))


def _get_limits(key: str) -> tuple[float, float]:
    metadata = FlockModel.keys()[key].metadata
    return max(metadata["low"], 0.01), metadata["high"]  # 0 has no logarithm


def _to_logs(model: FlockModel) -> Vector:
    return np.log([getattr(model, key) for key in FITTED])


def _from_logs(logs: Vector, radius_m: float) -> FlockModel:
    values = dict(zip(FITTED, np.exp(logs), strict=True), radius_m=radius_m)
    return FlockModel(
        **{key: float(f"{np.clip(value, *_get_limits(key)):.3g}") for key, value in values.items()}
    )


def _simulate(drives: Sequence[TrackedDrive], model: FlockModel, seeds: Sequence[int]) -> Records:
    return measure_all(replay(drive, model, seed) for seed in seeds for drive in drives)


def _summarise(frames: Records) -> Vector:
    """Return what the fit matches.

    Speed and direction are taken with the dog near and far, to tell how far fear reaches.
    """
    shapes = [frames[name] for name in ("nearest_m", "spread_m", "polarisation")]
    order = np.argsort(frames["dog_m"])
    near, far = np.split(order, [len(order) * 3 // 4])
    flight = [
        frames[name][part].mean() for name in ("speed_m_per_s", "away") for part in (near, far)
    ]
    quartiles = np.quantile(shapes, [0.25, 0.75], axis=1).ravel()
    return np.concatenate([np.mean(shapes, axis=1), quartiles, flight])


def _estimate_errors(drives: Sequence[TrackedDrive]) -> Vector:
    """Return each summary's error. Frames are not independent, so resample drives."""
    each = [measure(drive) for drive in drives]
    picks = np.random.default_rng(1).integers(len(each), size=(_RESAMPLES, len(each)))
    resampled = [_summarise(np.concatenate([each[number] for number in row])) for row in picks]
    slack = _MODEL_ERROR * np.maximum(np.abs(np.mean(resampled, axis=0)), 0.1)
    return np.asarray(np.hypot(np.std(resampled, axis=0), slack))
