"""Redraw a study's plots, for the screen or for a paper."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from herdtag.errors import InputError, Option, did_you_mean
from herdtag.files import names_a_file
from herdtag.plots.formats import FigureFiles
from herdtag.study.results import STUDY, load
from herdtag.tasks.registry import TASKS

if TYPE_CHECKING:
    from herdtag.plots.report import Drawings


def save_plots(
    results: xr.Dataset | str | Path,
    out: str | Path | None = None,
    *,
    formats: str | Iterable[str] | None = None,
    width: str | None = None,
    caption: bool = True,
    only: str | Iterable[str] = (),
) -> list[Path]:
    """Write every plot that suits a study, and a sweep's report.

    Parameters
    ----------
    results
        What `sweep`, `optimize`, `sensitivity` or `plan_trial` returned, or its file or folder.
    out
        A folder, by default a new `outputs/<date>/<time>`. A name that ends in .pdf, .svg or .png
        gets the main plot alone, and one that ends in .html the report alone.
    formats
        Any of "pdf", "svg" and "png", as a list or joined by commas. By default, PNG.
    width
        "single", "1.5" or "double" columns, or a length such as "84mm": see `plots.paper_style`.
    caption
        Whether to draw the small print under each plot. The report always has it.
    only
        The plots to draw, by the names of their files, such as "breaches_by_day".

    Returns
    -------
    list of Path
        The files. One that differs is never replaced: the new one becomes `name-2.pdf` or the like.
    """
    page = Path(out) if out and names_a_file(out) and Path(out).suffix.lower() == ".html" else None
    files = FigureFiles(page.parent if page else out, formats, width, caption)
    dataset = results if isinstance(results, xr.Dataset) else load(results)
    drawings = _list_plots(dataset)
    chosen = _choose(drawings, only)
    has_report = STUDY not in dataset.attrs and dataset.attrs["task"] in TASKS
    if page and not has_report:
        raise InputError(f"Cannot write {page}: only a sweep has a report. Ask for a figure.")
    if page and (chosen or not files.is_default):
        raise InputError(f"{page} is a report, which holds every plot in its usual form.")
    if files.file and len(chosen) > 1:
        raise InputError(f"{out} holds one plot. Choose one, or give ", Option("out"), " a folder.")

    is_whole = has_report and not (chosen or files.file)
    if not (page or (is_whole and files.is_default)):
        for name in chosen or list(drawings)[: 1 if files.file else None]:
            files.draw(name, drawings[name])
    if is_whole:
        from herdtag.plots.report import REPORT_NAME

        report = TASKS[dataset.attrs["task"]].report()
        pictures = report.draw_all(dataset)
        for name in pictures if files.is_default and not page else ():
            files.add(name, pictures[name])
        files.add(page.name if page else REPORT_NAME, report.html(dataset, pictures).encode())
    return files.write(reuse=True)


def _list_plots(dataset: xr.Dataset) -> "Drawings":
    from herdtag import plots
    from herdtag.workflows import optimize, sensitivity

    task = dataset.attrs.get("task", "")
    if task == "trial":
        from herdtag.tasks.trial_planning import PLOT_NAME

        return {PLOT_NAME: partial(plots.plot_trial_plan, dataset)}
    if task not in TASKS:
        raise InputError("These results are not from a sweep, a search or a sensitivity study.")
    if dataset.attrs.get(STUDY) == "optimize":
        return {optimize.PLOT_NAME: partial(optimize.plot_search, dataset)}
    if dataset.attrs.get(STUDY) == "sensitivity":
        return {sensitivity.PLOT_NAME: partial(plots.plot_sensitivity, dataset)}
    return TASKS[task].report().list_plots(dataset)


def _choose(drawings: "Drawings", only: str | Iterable[str]) -> list[str]:
    known = [name.removesuffix(".png") for name in drawings]
    asked = only.split(",") if isinstance(only, str) else ",".join(only).split(",")
    names = [name.strip().removesuffix(".png") for name in asked if name]
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known, f"There are {', '.join(known)}.")
            raise InputError(Option("only", name), f" is no plot of these results. {hint}")
    return [f"{name}.png" for name in dict.fromkeys(names)]
