"""Carry out a plan, reusing whatever its folder already holds."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from herdtag.console import progress_bar
from herdtag.errors import InputError, warn
from herdtag.files import output_folder
from herdtag.study import results
from herdtag.study.journal import Identity, open_journal
from herdtag.study.plan import Plan
from herdtag.study.runner import Workers, make_runs, open_workers
from herdtag.study.task import Task

JOURNAL_NAME = "runs.sqlite"
SUMMARY_NAME = "summary.csv"


class Execution(NamedTuple):
    """A plan's dataset, and how many of its runs were reused or failed."""

    dataset: xr.Dataset
    reused: int
    failed: int


@contextlib.contextmanager
def open_workspace(
    task: Task, out: str | Path | None, jobs: int | None, scheduler: str | None
) -> Iterator[tuple[Path | None, Workers]]:
    """Give a study its workers, and only once they are there, its folder if it has one."""
    with open_workers(task, jobs, scheduler) as workers:
        yield None if out is None else output_folder(out), workers


def check_folder(study: Plan | Identity, folder: Path, other_outputs: Iterable[str] = ()) -> None:
    """Refuse a folder in which this study would write over something that is not its own."""
    identity = results.identity_of(study) if isinstance(study, Plan) else study
    if (saved := folder / results.FILE_NAME).exists():
        try:
            stored = results.stored_identity(results.load(saved))
        except InputError as error:
            raise InputError(
                f"{saved} is in the way, and is not readable as this sweep's. Move it, or choose "
                "another --out."
            ) from error
        identity.check_same(stored, saved)
    elif not (folder / JOURNAL_NAME).exists():
        for path in filter(Path.exists, (folder / name for name in other_outputs)):
            raise InputError(f"{path} would be overwritten. Move it, or choose another --out.")


def execute(
    plan: Plan, folder: Path | None, workers: Workers, file_name: str = results.FILE_NAME
) -> Execution:
    """Make the runs that are missing or that failed. With a folder, save the results there."""
    gathered = results.Gatherer(plan)
    journal_path = folder / JOURNAL_NAME if folder else None
    with open_journal(journal_path, results.identity_of(plan)) as journal:
        gathered.add(journal.succeeded())
        reused = int(gathered.succeeded.sum())
        missing = np.flatnonzero(~gathered.succeeded).tolist()
        with progress_bar("Runs", plan.runs, reused) as advance:
            for batch in make_runs(plan, missing, workers):
                journal.add(batch)
                gathered.add(batch)
                advance(len(batch))
    dataset = gathered.dataset()
    if folder:
        results.save(dataset, folder / file_name)
    return Execution(dataset, reused, failed=plan.runs - int(gathered.succeeded.sum()))


def raise_warnings(dataset: xr.Dataset) -> None:
    """Pass on the warnings that a dataset holds."""
    for warning in json.loads(dataset.attrs["warnings"]):
        warn(warning)
