"""Give a study its workers and its folder, and run its plan, reusing what the folder holds."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from herdtag.console import progress_bar
from herdtag.errors import InputError, warn
from herdtag.files import OVERWRITE_CURE, noting_how_to_resume, output_folder
from herdtag.study import results
from herdtag.study.cluster import connect
from herdtag.study.journal import Identity, open_journal
from herdtag.study.plan import Plan
from herdtag.study.runner import Workers, count_workers, make_runs
from herdtag.study.task import Task

JOURNAL_NAME = "runs.sqlite"
SUMMARY_NAME = "summary.csv"


class Execution(NamedTuple):
    """A plan's dataset, and how many of its runs were reused or failed."""

    dataset: xr.Dataset
    reused: int
    failed: int

    @property
    def counts(self) -> dict[str, int]:
        """The runs, as `Completed` counts them."""
        runs = self.dataset[results.FAILED].size
        return {"runs": runs, "reused": self.reused, "failed": self.failed}


class Completed(NamedTuple):
    """What a whole workflow gives its front ends."""

    dataset: xr.Dataset
    counts: dict[str, int]
    """How many `runs` the study has, and how many of them were `reused` and `failed`."""
    paths: dict[str, Path]
    """The files written, by kind. Empty if nothing was saved."""


class RunOptions(NamedTuple):
    """Where a study runs, and where it is saved."""

    out: str | Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    always_save: bool = False
    """Whether to save in a new dated folder if there is no `out`, as commands do."""


@contextlib.contextmanager
def open_workspace(
    task: Task,
    out: str | Path | None,
    jobs: int | None,
    scheduler: str | None,
    always_save: bool = False,
) -> Iterator[tuple[Path | None, Workers]]:
    """Give a study its workers, and only once they are there, its folder if it has one."""
    workers: Workers = count_workers(jobs)
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            workers = stack.enter_context(connect(scheduler, task))
        folder = None
        if out is not None or always_save:
            folder = output_folder(out)
            stack.enter_context(noting_how_to_resume(folder, "Finished runs are kept"))
        yield folder, workers


def check_folder(study: Plan | Identity, folder: Path, other_outputs: Iterable[str] = ()) -> None:
    """Refuse a folder in which this study would write over something that is not its own."""
    identity = results.identity_of(study) if isinstance(study, Plan) else study
    if (saved := folder / results.FILE_NAME).exists():
        try:
            stored = results.stored_identity(results.load(saved))
        except InputError as error:
            raise InputError(
                f"{saved} is in the way, and is not readable as this sweep's.", cure=OVERWRITE_CURE
            ) from error
        identity.check_same(stored, saved)
    elif not (folder / JOURNAL_NAME).exists():
        for path in filter(Path.exists, (folder / name for name in other_outputs)):
            raise InputError(f"{path} would be overwritten.", cure=OVERWRITE_CURE)


def execute(
    plan: Plan, folder: Path | None, workers: Workers, file_name: str = results.FILE_NAME
) -> Execution:
    """Make the runs that are missing or that failed. With a folder, save the results there."""
    collected = results.ResultCollector(plan)
    journal_path = folder / JOURNAL_NAME if folder else None
    with open_journal(journal_path, results.identity_of(plan)) as journal:
        collected.add(journal.succeeded())
        reused = int(collected.succeeded.sum())
        missing = np.flatnonzero(~collected.succeeded).tolist()
        with progress_bar("Runs", plan.runs, reused) as advance:
            for batch in make_runs(plan, missing, workers):
                journal.add(batch)
                collected.add(batch)
                advance(len(batch))
    dataset = collected.dataset()
    if folder:
        results.save(dataset, folder / file_name)
    return Execution(dataset, reused, failed=plan.runs - int(collected.succeeded.sum()))


def raise_warnings(dataset: xr.Dataset) -> None:
    """Pass on the warnings that a dataset holds."""
    for warning in json.loads(dataset.attrs["warnings"]):
        warn(warning)
