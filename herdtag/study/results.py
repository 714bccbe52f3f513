"""A sweep's dataset: collecting it, saving it and loading it."""

import hashlib
import io
import json
import platform
import shlex
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from herdtag.errors import InputError, check_format_version
from herdtag.files import write_atomically
from herdtag.study import draws
from herdtag.study.journal import Identity, RunResult
from herdtag.study.plan import SAMPLE, Plan
from herdtag.study.preset_names import format_presets
from herdtag.study.request import SEED
from herdtag.study.summary import SKIPPED
from herdtag.study.task import Outcome

FORMAT_VERSION = 3  # from 3, a battery life may be infinite
FILE_NAME = "results.nc"
FAILED = "failed"
STUDY = "study"  # the attribute that names the command, where that is not `sweep`
SETTINGS = "setting_digests"  # the attribute by which other sweeps know these runs

_ERRORS_KEPT = 100
_LIBRARIES = ("herdtag", "numba", "numpy", "shapely", "pyproj", "xarray")


def identity_of(plan: Plan) -> Identity:
    """Return what marks a plan's journal and results as its own."""
    return Identity(plan.digest, plan.task.model_version, shlex.join(plan.overrides))


def stored_identity(dataset: xr.Dataset) -> Identity:
    """Return the identity of the plan that made a dataset."""
    return Identity(*(dataset.attrs[name] for name in Identity._fields))


def count_runs(dataset: xr.Dataset) -> int:
    """Return how many runs a dataset holds, with those that failed."""
    return dataset[FAILED].size - (int(dataset[SKIPPED].sum()) if SKIPPED in dataset else 0)


def grid_digest(dataset: xr.Dataset) -> str:
    """Return a hash of where each setting lies, which changes with any selection or sorting."""
    dims = dataset[FAILED].dims
    grid = [(dim, dim != SEED and dataset[dim].values.tolist()) for dim in dims]
    return hashlib.sha256(repr(grid).encode()).hexdigest()[:16]


def coordinates_of(plan: Plan) -> dict[str, xr.Variable]:
    """Return the coordinates of a plan's dataset."""
    found = {}
    for dim, places in {**plan.axes, SEED: plan.seeds}.items():
        if dim in plan.shared:
            found[dim] = xr.Variable(dim, places, {"role": "shared"})
        for key, values in plan.shared.get(dim, {dim: places}).items():
            found[key] = _coordinate(plan, dim, key, values)
    if plan.seed_shifts:
        attrs = {"long_name": "What each sample adds to `seed`"}
        found["seed_shift"] = xr.Variable(SAMPLE, plan.seed_shifts, attrs)
    return found


def _coordinate(plan: Plan, dim: str, key: str, values: list[Any]) -> xr.Variable:
    special = {SEED: "replicate", plan.task.draw_key: "draw"}
    if not all(isinstance(value, int | float) for value in values):
        special = {}  # the best curve is not pooled with draws
        values = ["null" if value is None else str(value) for value in values]
    role = "lever" if key.partition(".")[0] in plan.task.levers else "uncertainty"
    attrs = {"role": special.get(key, role) if key == dim else role}
    if span := plan.spans.get(key):
        attrs["scale"] = "log" if span.is_log else "linear"
    return xr.Variable(dim, values, attrs)


class ResultCollector:
    """Puts runs, in any order, into arrays. Those that it is never given count as skipped."""

    def __init__(self, plan: Plan) -> None:
        self.succeeded = np.zeros(plan.runs, bool)
        self._plan = plan
        self._errors: dict[int, str] = {}
        self._values = {
            name: np.full((plan.runs, 1) if outcome.along else plan.runs, np.nan)
            for name, outcome in plan.task.outcomes.items()
            if not outcome.only_with
        }

    def add(self, batch: Iterable[RunResult]) -> None:
        """Take some runs."""
        for run, outcomes, error in batch:
            if outcomes is None:
                self._errors[run] = error
                continue
            self.succeeded[run] = True
            for name, value in outcomes.items():
                if name not in self._values:  # not every run has land, or takes a draw
                    shape = (self._plan.runs, 1) if isinstance(value, list) else self._plan.runs
                    self._values[name] = np.full(shape, np.nan)
                if isinstance(value, list):
                    self._ensure_length(name, len(value))[run, : len(value)] = value
                else:
                    self._values[name][run] = value

    def dataset(self) -> xr.Dataset:
        """Return the dataset. It holds no time or host, so the same plan gives the same one."""
        plan = self._plan
        axes = {**plan.axes, SEED: plan.seeds}
        shape = [len(values) for values in axes.values()]
        dataset = xr.Dataset(coords=coordinates_of(plan))
        for name, outcome in self._outcomes():
            values = self._values[name]
            attrs = {field: text for field, text in outcome._asdict().items() if text}
            dims = [*axes, outcome.along] if outcome.along else [*axes]
            dataset[name] = (dims, values.reshape([*shape, *values.shape[1:]]), attrs)
            if outcome.along:
                dataset.coords[outcome.along] = np.arange(1, values.shape[1] + 1)
        failed_attrs = {"units": "1", "long_name": "Failed runs", "over_seeds": "sum"}
        failed = np.zeros(plan.runs, bool)
        failed[list(self._errors)] = True
        dataset[FAILED] = ([*axes], failed.reshape(shape), failed_attrs)
        if (skipped := ~(failed | self.succeeded)).any():
            attrs = failed_attrs | {"long_name": "Runs that were not made"}
            dataset[SKIPPED] = ([*axes], skipped.reshape(shape), attrs)
        caption = plan.task.caption(plan.setups) + format_presets(plan.presets)
        if draws.DRAW in self._values:
            attrs = {"long_name": "The fit's draw that each run took"}
            dataset.coords[draws.DRAW] = ([*axes], self._values[draws.DRAW].reshape(shape), attrs)
            caption += draws.CAPTION

        versions = {name: metadata.version(name) for name in _LIBRARIES}
        dataset.attrs = {
            "format_version": FORMAT_VERSION,
            "task": plan.task_name,
            **identity_of(plan)._asdict(),
            SETTINGS: json.dumps({"grid": grid_digest(dataset), "points": plan.setting_digests}),
            "config": plan.config_json(),
            "versions": json.dumps({"python": platform.python_version(), **versions}),
            "caption": caption,
            "errors": json.dumps(self._describe_errors(axes, shape)),
        }
        dataset.attrs["warnings"] = json.dumps(self._warnings(dataset))
        return dataset

    def _outcomes(self) -> Iterator[tuple[str, Outcome]]:
        outcomes = self._plan.task.outcomes.items()
        yield from ((name, outcome) for name, outcome in outcomes if name in self._values)
        for name, outcome in outcomes:
            if (noise := name + draws.NOISE_SUFFIX) in self._values:
                yield noise, Outcome(outcome.units, f"{outcome.long_name}: noise", draws.CONTRAST)

    def _ensure_length(self, name: str, length: int) -> NDArray[np.float64]:
        missing = length - self._values[name].shape[1]
        if missing > 0:
            padding = ((0, 0), (0, missing))
            self._values[name] = np.pad(self._values[name], padding, constant_values=np.nan)
        return self._values[name]

    def _describe_errors(self, axes: dict[str, list[Any]], shape: list[int]) -> dict[str, str]:
        described = {}
        for run in sorted(self._errors)[:_ERRORS_KEPT]:
            place = zip(axes, np.unravel_index(run, shape), strict=True)
            described[" ".join(f"{key}={axes[key][at]}" for key, at in place)] = self._errors[run]
        return described

    def _warnings(self, dataset: xr.Dataset) -> list[str]:
        found = [*self._plan.warnings, *self._plan.task.review(self._plan.setups, dataset)]
        if self._errors:
            where, error = next(iter(json.loads(dataset.attrs["errors"]).items()))
            count = f"{len(self._errors):,} of {count_runs(dataset):,}"
            found.insert(0, f"{count} runs failed and are left out. The first, {where}: {error}")
        return found


def save(dataset: xr.Dataset, path: Path) -> Path:
    """Write a dataset as compressed netCDF."""
    # Through memory, since HDF5 can crash the process when a disk fills under it.
    content = io.BytesIO()
    encoding = {name: {"zlib": True, "complevel": 4} for name in dataset.data_vars}
    dataset.to_netcdf(content, engine="h5netcdf", encoding=encoding)
    return write_atomically(path, content.getbuffer())


def load(path: str | Path) -> xr.Dataset:
    """Read the results that a study saved.

    Parameters
    ----------
    path
        A `results.nc`, or the folder that holds it.

    Returns
    -------
    xarray.Dataset
        What `sweep`, `optimize` or `sensitivity` returned when it wrote the file.
    """
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(
            f"{path} does not exist. Give the {FILE_NAME} that a sweep wrote; if the sweep was "
            "stopped, run it again in the same folder."
        )
    cure = f"Give the {FILE_NAME} that a sweep wrote."
    dataset = read_netcdf(path, cure)
    version = dataset.attrs.get("format_version")
    if not isinstance(version, np.integer) or not set(Identity._fields) <= set(dataset.attrs):
        if dataset.attrs.get("content") == "herdtag social history":
            raise InputError(f"{path} is not from a sweep. Use herdtag.social.load_history.")
        raise InputError(f"{path} is not from herdtag. {cure}")
    check_format_version(path, int(version), FORMAT_VERSION)
    return dataset


def read_netcdf(path: Path, cure: str) -> xr.Dataset:
    """Read a whole file. `cure` says what to give instead of one that cannot be read."""
    try:
        return xr.load_dataset(path, engine="h5netcdf", decode_timedelta=False)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not netCDF. {cure}") from error
