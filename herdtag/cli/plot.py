"""`herdtag plot`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli.common import AsJson, Out, plain_errors, print_json


def plot(
    results: Annotated[Path, typer.Argument(help="A sweep's results.nc, or its folder.")],
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Redraw a sweep: the trade-off, heat maps, one-setting curves and breaches by day.

    Example: herdtag plot my-sweep/results.nc --out figures
    """
    with plain_errors():
        from herdtag.errors import InputError
        from herdtag.files import output_folder, unused_path, write_atomically
        from herdtag.plots.report import REPORT_NAME, draw_all, report_html
        from herdtag.study.results import load

        dataset = load(results)
        if dataset.attrs.get("task") != "fence":
            raise InputError(
                f"{results} is not from `herdtag sweep`. Its plot is in its own folder."
            )
        pictures = draw_all(dataset)
        contents = {**pictures, REPORT_NAME: report_html(dataset, pictures).encode()}
        folder = output_folder(out)
        paths = []
        for name, content in contents.items():
            path = folder / name
            is_same = path.is_file() and path.read_bytes() == content
            paths.append(path if is_same else write_atomically(unused_path(path), content))
        if as_json:
            print_json({"plots": paths[:-1], "report": paths[-1]})
        else:
            print("\n".join(map(str, paths)))
