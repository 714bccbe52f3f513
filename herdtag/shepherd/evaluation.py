"""Measure dogs and their LiDAR: what `herdtag shepherd eval` and `lidar` run."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from herdtag.console import progress_bar
from herdtag.errors import InputError, Option
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.learning.policy import SHIPPED
from herdtag.shepherd.review.perception import Perception, measure_perception
from herdtag.shepherd.review.recording import Recording, record_drive
from herdtag.shepherd.settings import COMPILED, MAX_SHEEP, Drive
from herdtag.shepherd.task import MEASURES, SHEEP, ShepherdTask
from herdtag.study.execution import execute, raise_warnings
from herdtag.study.overrides import MAX_RUNS, split_override
from herdtag.study.plan import Plan, check_size, plan_sweep
from herdtag.study.request import SEED, as_overrides
from herdtag.study.runner import count_workers
from herdtag.study.summary import aggregate_seeds, pool_cases

POLICY, NOISE = "policy", "lidar.noise_m"
MEAN = "mean"

_MAX_LIDAR_SEEDS = 1000  # every view is kept, for the plot


def evaluate_shepherd(
    overrides: str | Iterable[str] = (),
    *,
    policy: str | Sequence[str] | None = None,
    flock: str | int | Iterable[int] | None = None,
    seeds: int = 100,
    first_seed: int = 1,
    jobs: int | None = None,
    config_dir: str | Path | None = None,
) -> pd.DataFrame:
    """Measure success, sheep penned and time, by policy and size of simulated flock.

    Parameters
    ----------
    overrides
        Settings such as `lidar.noise_m=0.06`. `herdtag keys --task shepherd` lists them.
    policy
        One or more of `strombom`, `sequential`, `sweeper`, `bc`, `rl` or `.npz` files; or `all`. By
        default `sweeper`.
    flock
        Flock sizes, as 5, "1-10" or [2, 4, 8]. By default 1 to 10.
    seeds
        Drives at each size. Every policy meets the same starts.
    first_seed
        The seed of the first drive.
    jobs
        Cores to use. By default all.
    config_dir
        A folder of your own presets.

    Returns
    -------
    pandas.DataFrame
        `success`, `penned` and `time_s`, each with the `_low` and `_high` of a 95% interval,
        indexed by policy and size. Each policy's last row, "mean", weighs its sizes alike.

    Examples
    --------
    >>> evaluate_shepherd(flock="1-2", seeds=3)["penned"]["sweeper"].to_dict()
    {1: 1.0, 2: 2.0, 'mean': 1.5}
    """
    plan = plan_evaluation(as_overrides(overrides), policy, flock, seeds, first_seed, config_dir)
    return run_evaluation(plan, count_workers(jobs))


def measure_lidar(
    overrides: str | Iterable[str] = (),
    *,
    seeds: int = 20,
    first_seed: int = 1,
    config_dir: str | Path | None = None,
) -> dict[float, Perception]:
    """Compare every scan of some simulated drives with the true sheep.

    Parameters
    ----------
    overrides
        Settings, of which `lidar.noise_m` may have several values. By default it has 5 mm and 6 cm,
        or with `simulator=mujoco`, 6 cm.
    seeds
        Drives at each noise.
    first_seed
        The seed of the first drive.
    config_dir
        A folder of your own presets.

    Returns
    -------
    dict[float, Perception]
        The errors at each noise, in metres, which `plot_lidar_errors` draws.
    """
    return run_lidar_plan(plan_lidar(as_overrides(overrides), seeds, first_seed, config_dir))


def compose_drive(overrides: Iterable[str], config_dir: str | Path | None = None) -> Drive:
    """Return the drive that these overrides describe."""
    plan = _plan(list(overrides), (), (), config_dir)
    drive: Drive = plan.setups[0].drive
    return drive.with_seed(plan.seeds[0])


def plan_evaluation(
    overrides: list[str],
    policy: str | Sequence[str] | None,
    flock: str | int | Iterable[int] | None,
    seeds: int,
    first_seed: int,
    config_dir: str | Path | None,
) -> Plan:
    """Check an evaluation, before anything runs."""
    chosen = _list_seeds(overrides, seeds, first_seed, MAX_RUNS)
    policies = None if policy is None else _join_policies(policy)
    overrides = with_option(overrides, "policy", POLICY, policies)
    overrides = with_option(
        overrides, "flock", SHEEP, None if flock is None else _join_sizes(flock)
    )
    plan = _plan(overrides, [f"{SHEEP}={_join_sizes('1-10')}"], (POLICY, SHEEP), config_dir)
    check_size(len(plan.points), seeds)
    return dataclasses.replace(plan, seeds=chosen)


def run_evaluation(plan: Plan, jobs: int) -> pd.DataFrame:
    """Run an evaluation. The table's `attrs` hold its caption, and how many runs crashed."""
    dataset, _, failed = execute(plan, None, jobs)
    raise_warnings(dataset)
    dataset = dataset.squeeze([key for key in plan.axes if key not in (POLICY, SHEEP)], drop=True)
    for key in {POLICY, SHEEP} - set(dataset.dims):
        dataset = dataset.expand_dims({key: [getattr(plan.points[0], key)]})
        dataset[key].attrs["role"] = "lever"
    limit_s = plan.setups[0].drive.time_limit_s
    rows = {}
    for policy in dataset[POLICY].values.tolist():
        drives = dataset.sel({POLICY: policy}, drop=True)
        for size in drives[SHEEP].values.tolist():
            rows[policy, size] = _pool_sizes(drives.sel({SHEEP: [size]}), limit_s)
        rows[policy, MEAN] = _pool_sizes(drives, limit_s)
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=[POLICY, SHEEP]))
    table.attrs = {"caption": dataset.attrs["caption"], "failed": failed}
    return table


def plan_lidar(
    overrides: list[str], seeds: int, first_seed: int, config_dir: str | Path | None
) -> Plan:
    """Check a measurement of the LiDAR, before anything runs."""
    chosen = _list_seeds(overrides, seeds, first_seed, _MAX_LIDAR_SEEDS)
    plan = _plan(overrides, [f"{SHEEP}=10"], (NOISE,), config_dir)
    if plan.setups[0].drive.simulator == COMPILED:
        plan = _plan(overrides, [f"{SHEEP}=10", f"{NOISE}=0.005,0.06"], (NOISE,), config_dir)
    if plan.setups[0].drive.lidar.true_positions:
        raise InputError("With lidar.true_positions there is no scan to measure. Drop it.")
    return dataclasses.replace(plan, seeds=chosen)


def run_lidar_plan(plan: Plan) -> dict[float, Perception]:
    """Record the drives at each noise, and measure their detection errors."""
    with progress_bar("Drives", plan.runs) as advance:

        def recordings(drive: Drive) -> Iterable[Recording]:
            for seed in plan.seeds:
                yield record_drive(drive.with_seed(seed))
                advance(1)

        return {
            drive.lidar.noise_m: measure_perception(recordings(drive)) for drive, _ in plan.setups
        }


def with_option(overrides: list[str], option: str, key: str, value: object) -> list[str]:
    """Add the override `key=value`, unless `value` is None. The argument `option` gave it."""
    if value is None:
        return overrides
    if key in (split_override(text)[0] for text in overrides):
        raise InputError(Option(option), f" and the override {key}= are both given. Drop one.")
    return [*overrides, f"{key}={value}"]


def with_simulator(overrides: list[str] | None, simulator: str | None) -> list[str]:
    """Add an override for the simulator, if one is given."""
    return with_option(overrides or [], "simulator", "simulator", simulator)


def parse_flock_sizes(flock: str | int | Iterable[int]) -> list[int]:
    """Spell out sizes such as "1-3,10"."""
    text = str(flock) if isinstance(flock, str | int) else ",".join(map(str, flock))
    sizes: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,3})(?:\s*[-–]\s*(\d{1,3}))?\s*", part)
        fewest, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= fewest <= most <= MAX_SHEEP:
            hint = (
                f" For a preset, write flock={text} as an override." if text[:1].isalpha() else ""
            )
            raise InputError(
                Option("flock", text),
                f" is not valid: give sizes from 1 to {MAX_SHEEP}, as 5, 1-10 or 2,4,8.{hint}",
            )
        sizes.update(range(fewest, most + 1))
    return sorted(sizes)


def _plan(
    overrides: list[str],
    defaults: Iterable[str],
    may_vary: Collection[str],
    config_dir: str | Path | None,
) -> Plan:
    plan = plan_sweep(overrides, {"shepherd": ShepherdTask}, config_dir, defaults)
    varied = [key for key, values in {**plan.axes, SEED: plan.seeds}.items() if len(values) > 1]
    for key in (*plan.spans, *plan.shared, *(key for key in varied if key not in may_vary)):
        raise InputError(
            f"{key} has several values. Give one, or use `herdtag sweep task=shepherd`."
        )
    return plan


def _list_seeds(overrides: list[str], seeds: int, first_seed: int, most: int) -> list[int]:
    if not 1 <= seeds <= most:
        raise InputError(Option("seeds", seeds), f" is not valid: give 1 to {most:,}.")
    if not 0 <= first_seed <= 2**32 - seeds:
        raise InputError(
            Option("first_seed", first_seed), f" is not valid: give 0 to {2**32 - seeds:,}."
        )
    if SEED in (split_override(text)[0] for text in overrides):
        raise InputError(
            "The override seed= does not apply.",
            cure=("Choose the starts with ", Option("seeds"), " and ", Option("first_seed"), "."),
        )
    return list(range(first_seed, first_seed + seeds))


def _join_policies(policy: str | Sequence[str]) -> str:
    names = (*POLICIES, *SHIPPED) if policy == "all" else policy
    return names if isinstance(names, str) else ",".join(names)


def _join_sizes(flock: str | int | Iterable[int]) -> str:
    return ",".join(map(str, parse_flock_sizes(flock)))


def _pool_sizes(drives: xr.Dataset, limit_s: float) -> dict[str, float]:
    """Pool some flock sizes. Each has its own start, so their drives are independent."""
    means = drives.mean(SHEEP, keep_attrs=True)
    most = {"success": 1.0, "penned": drives[SHEEP].values.mean(), "time_s": limit_s}
    row = {}
    for name in MEASURES:
        found = (
            pool_cases(drives, name, [SHEEP]) if name == "success" else aggregate_seeds(means, name)
        )
        row[name] = found["estimate"].item()
        row |= {f"{name}_{end}": found[end].clip(0, most[name]).item() for end in ("low", "high")}
    return row
