"""Run a sweep in a folder that may hold other sweeps' runs: reuse them, and lose none."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

import xarray as xr

from herdtag.console import progress_bar
from herdtag.errors import InputError, warn
from herdtag.files import write_unless_same
from herdtag.study import results
from herdtag.study.execution import JOURNAL_NAME, Completed, check_folder
from herdtag.study.journal import NEW_SWEEP_CURE, Identity, Journal, RunResult, open_journal
from herdtag.study.plan import Plan
from herdtag.study.precision import Precision, SeedAllocator
from herdtag.study.runner import Workers, make_runs
from herdtag.study.stored_runs import find_succeeded, read_runs, stored_settings
from herdtag.words import counted


def execute_sweep(
    plan: Plan,
    folder: Path | None,
    workers: Workers,
    *,
    precision: Precision | None = None,
    other_outputs: Iterable[str] = (),
    related: Collection[str] = (),
) -> Completed:
    """Make the runs that the folder lacks, and save the dataset that one go would have made.

    A folder that has none of the plan's settings, and none of those `related`, is refused.
    """
    wanted = {*plan.setting_digests, *related}
    with _open_folder(plan, folder, wanted, other_outputs) as (journal, earlier):
        source = _RunSource(journal, workers)
        if precision:
            dataset = _run_to_precision(plan, source, precision)
        else:
            collected = results.ResultCollector(plan)
            source.feed(collected.add, plan, range(plan.runs), "Runs")
            dataset = collected.dataset()
        paths = {}
        if folder:
            path = folder / results.FILE_NAME
            if earlier and (
                left_out := earlier - find_succeeded(dataset, plan.setting_digests).keys()
            ):
                _keep_copy(path, len(left_out))
            paths["results"] = results.save(dataset, path)
    counts = {"runs": results.count_runs(dataset), "reused": source.reused}
    return Completed(dataset, counts | {"failed": int(dataset[results.FAILED].sum())}, paths)


class _RunSource:
    """Gives runs from the journal, and makes those that it lacks."""

    def __init__(self, journal: Journal, workers: Workers) -> None:
        self.reused = 0
        self.journal, self._workers = journal, workers
        self._finished = journal.finished()

    def feed(
        self, take: Callable[[list[RunResult]], None], plan: Plan, runs: Sequence[int], label: str
    ) -> None:
        missing = []
        for run in runs:
            if (run_id := plan.run_id(run)) in self._finished:
                self.reused += 1
                take([RunResult(run, self.journal.outcomes_of(run_id))])
            else:
                missing.append(run)
        with progress_bar(label, len(runs), len(runs) - len(missing)) as advance:
            for batch in make_runs(plan, missing, self._workers):
                self.journal.add([each._replace(run=plan.run_id(each.run)) for each in batch])
                take(batch)
                advance(len(batch))


def _run_to_precision(plan: Plan, source: _RunSource, precision: Precision) -> xr.Dataset:
    allocator = SeedAllocator(plan, precision)
    while runs := allocator.next_round():
        source.feed(allocator.add, plan, runs, f"Round {allocator.rounds}")

    # Only now is the dataset's size known. One for every seed allowed might not fit in memory.
    plan = dataclasses.replace(
        plan,
        seeds=plan.seeds[: allocator.counts.max()],
        warnings=[*allocator.warnings(), *plan.warnings],
    )
    collected = results.ResultCollector(plan)
    for point, count in enumerate(allocator.counts):
        for place in range(count):
            run, error = point * len(plan.seeds) + place, allocator.errors.get((point, place), "")
            outcomes = None if error else source.journal.outcomes_of(plan.run_id(run))
            collected.add([RunResult(run, outcomes, error)])
    return precision.annotate(collected.dataset(), plan.task)


@contextlib.contextmanager
def _open_folder(
    plan: Plan, folder: Path | None, wanted: set[str], other_outputs: Iterable[str]
) -> Iterator[tuple[Journal, set[int]]]:
    """Give a journal of all the folder's runs, and the ids of those in its results."""
    identity, path = results.identity_of(plan), folder / JOURNAL_NAME if folder else None
    if folder and path and not path.exists():  # so that a refusal leaves no journal behind
        _load_saved(identity, folder, wanted, set(), other_outputs)
    with open_journal(path, identity, may_grow=True) as journal:
        known, saved = journal.settings(), None
        if folder and path:
            saved = _load_saved(identity, folder, wanted, known)
            if known and saved is None and wanted.isdisjoint(known):
                raise _unrelated(path, journal.identity())
        settings = [] if saved is None else stored_settings(saved)
        journal.begin_sweep(identity, {*plan.setting_digests, *settings}, plan.run_id)
        earlier = {} if saved is None else find_succeeded(saved, settings)
        finished = journal.finished()
        absent = {run: run_id for run_id, run in earlier.items() if run_id not in finished}
        if saved is not None and absent:
            for each in read_runs(saved, absent):
                journal.add([each._replace(run=absent[each.run])])
        yield journal, set(earlier)


def _load_saved(
    identity: Identity,
    folder: Path,
    wanted: set[str],
    known: set[str],
    other_outputs: Iterable[str] = (),
) -> xr.Dataset | None:
    """Return the folder's results if they can be built on, and refuse any that are another's."""
    path, saved = folder / results.FILE_NAME, None
    with contextlib.suppress(InputError):
        saved = results.load(path)
    if saved is None or not (settings := stored_settings(saved)):
        check_folder(identity, folder, other_outputs)
        return None
    identity.check_model(stored := results.stored_identity(saved), path)
    if wanted.isdisjoint(settings) and wanted.isdisjoint(known):
        raise _unrelated(path, stored)
    return saved


def _unrelated(path: Path, stored: Identity) -> InputError:
    return InputError(
        f"{path} belongs to a sweep with other settings or input files (",
        stored.describe(),
        "), and shares none with this one. To add to it, list its values beside the new ones.",
        cure=NEW_SWEEP_CURE,
    )


def _keep_copy(path: Path, left_out: int) -> None:
    copy = write_unless_same(path.with_stem(f"{path.stem}-earlier"), path.read_bytes())
    warn(
        f"This sweep leaves out {counted(left_out, 'run')} of the last one here, whose results "
        f"are kept as {copy}. A later sweep here still reuses them."
    )
