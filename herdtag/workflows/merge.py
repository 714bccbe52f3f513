"""Join saved sweeps into one, with the files that go with it."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from herdtag.errors import InputError
from herdtag.files import OVERWRITE_CURE, output_folder
from herdtag.study import results
from herdtag.study.execution import JOURNAL_NAME, Completed, raise_warnings
from herdtag.study.merging import Planner, merge_sweeps
from herdtag.study.plan import plan_request
from herdtag.study.request import Request
from herdtag.tasks.registry import TASKS
from herdtag.workflows.sweep import choose_curves, list_reports, write_reports


def merge(
    *sweeps: xr.Dataset | str | Path,
    out: str | Path | None = None,
    config_dir: str | Path | None = None,
) -> xr.Dataset:
    """Join sweeps along whatever differs between them: seeds, values, or a key that each fixed.

    Parameters
    ----------
    *sweeps
        Two or more datasets or paths, of one task and one model version. Their presets and input
        files are read again, to describe the result.
    out
        A new folder for the files that `herdtag sweep` writes. By default nothing is saved.
    config_dir
        The folder of your own presets, if the sweeps used one.

    Returns
    -------
    xarray.Dataset
        What one sweep over all of them would give. Seeds that a setting was not run on are NaN,
        and marked in `skipped`. Keys whose values fill no grid are paired.

    Examples
    --------
    >>> from herdtag import sweep
    >>> narrow, wide = (sweep(f"cows=2 seed=1,2 controller.warning_m={m}") for m in (5, 10))
    >>> dict(merge(narrow, wide)["battery_days"].sizes)
    {'controller.warning_m': 2, 'seed': 2}
    """
    if len(sweeps) == 1 and isinstance(sweeps[0], list | tuple):
        sweeps = tuple(sweeps[0])
    return run_merge(sweeps, out, config_dir).dataset


def run_merge(
    sweeps: Sequence[xr.Dataset | str | Path],
    out: str | Path | None,
    config_dir: str | Path | None,
    always_save: bool = False,
) -> Completed:
    """Merge sweeps, save the files if there is a folder, and raise the result's warnings."""
    if len(sweeps) < 2:
        raise InputError("Give two or more sweeps to merge.")
    named = dict(
        (f"Sweep {number}", each)
        if isinstance(each, xr.Dataset)
        else (str(each), results.load(each))
        for number, each in enumerate(sweeps, 1)
    )
    planner = Planner(
        lambda overrides: Request(overrides, TASKS, config_dir),
        lambda request: choose_curves(plan_request(request))[0],
    )
    dataset, paths = merge_sweeps(named, planner), {}
    if out is not None or always_save:
        folder = output_folder(out)
        for name in (results.FILE_NAME, JOURNAL_NAME, *list_reports(dataset.attrs["task"])):
            if (folder / name).exists():
                raise InputError(f"{folder / name} would be overwritten.", cure=OVERWRITE_CURE)
        paths["results"] = results.save(dataset, folder / results.FILE_NAME)
        paths |= write_reports(dataset, folder)
    raise_warnings(dataset)
    runs, failed = results.count_runs(dataset), int(dataset[results.FAILED].sum())
    return Completed(dataset, {"runs": runs, "reused": runs - failed, "failed": failed}, paths)
