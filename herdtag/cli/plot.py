"""`herdtag plot`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli.common import AsJson, Out, print_json


def plot(
    results: Annotated[Path, typer.Argument(help="A study's results.nc, or its folder.")],
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Redraw a sweep: the trade-off, heat maps, one-setting curves, and breaches and charge by day.

    It also redraws other tasks' sweeps, and those of `herdtag optimize` and `herdtag sensitivity`.

    Example: herdtag plot my-sweep/results.nc --out figures
    """
    from herdtag.files import output_folder, unused_path, write_atomically

    contents = _draw(results)
    folder = output_folder(out)
    paths = []
    for name, content in contents.items():
        path = folder / name
        is_same = path.is_file() and path.read_bytes() == content
        paths.append(path if is_same else write_atomically(unused_path(path), content))
    if as_json:
        report = next((path for path in paths if path.suffix == ".html"), None)
        print_json({"plots": [path for path in paths if path != report], "report": report})
    else:
        print("\n".join(map(str, paths)))


def _draw(results: Path) -> dict[str, bytes]:
    from herdtag.errors import InputError
    from herdtag.study.results import STUDY, load
    from herdtag.tasks.registry import TASKS

    dataset = load(results)
    if dataset.attrs.get("task") not in TASKS:
        raise InputError(f"{results} is not from `herdtag sweep`. Its plot is in its own folder.")

    from herdtag import plots
    from herdtag.plots.report import REPORT_NAME
    from herdtag.plots.style import to_png
    from herdtag.workflows import optimize, sensitivity

    if dataset.attrs.get(STUDY) == "optimize":
        return {optimize.PLOT_NAME: to_png(optimize.plot_search(dataset))}
    if dataset.attrs.get(STUDY) == "sensitivity":
        return {sensitivity.PLOT_NAME: to_png(plots.plot_sensitivity(dataset))}
    report = TASKS[dataset.attrs["task"]].report()
    pictures = report.draw_all(dataset)
    return {**pictures, REPORT_NAME: report.html(dataset, pictures).encode()}
