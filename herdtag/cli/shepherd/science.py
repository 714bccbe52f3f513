"""`herdtag shepherd strombom` and `herdtag shepherd calibrate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.common import (
    AsJson,
    Jobs,
    Out,
    as_records,
    print_footer,
    print_json,
    print_table,
)
from herdtag.cli.reading import Credit
from herdtag.errors import InputError

if TYPE_CHECKING:
    from herdtag.shepherd.science.calibration import FlockFit
    from herdtag.shepherd.science.threshold import Threshold

_LEVELS = {"50%": 0.5, "90%": 0.9}
_REGIONS = {"above": "from n = 0.53 N up", "between": "between", "below": "below n = 3 ln N"}


def strombom(
    sizes: Annotated[
        str | None,
        typer.Option(help="Flock sizes.", metavar="N,N", show_default="10 to 150, by 20"),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs in each cell.", metavar="N")] = 20,
    jobs: Jobs = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Repeat Strömbom et al.'s plot of success against flock size and neighbours, with their sheep.

    The whole plot takes two or three minutes of one core.

    Example: herdtag shepherd strombom --sizes 20,40,60 --seeds 10
    """
    from herdtag.files import output_folder, unused_path, write_atomically, write_csv
    from herdtag.shepherd.science import threshold
    from herdtag.study.runner import count_workers

    chosen = threshold.SIZES if sizes is None else _parse_sizes(sizes)
    workers = count_workers(jobs)
    threshold.check_grid(chosen, seeds)
    folder = output_folder(out)  # before the long wait, in case it cannot be made
    grid = threshold.success_grid(chosen, seeds, jobs=workers, progress=True)
    table = write_csv(unused_path(folder / "strombom.csv"), grid)

    from herdtag.plots.style import to_png
    from herdtag.shepherd.plots.science import plot_strombom

    png = to_png(plot_strombom(grid))
    paths = {
        "table": table,
        "plot": write_atomically(unused_path(table.with_suffix(".png")), png),
    }
    found = {name: threshold.estimate_threshold(grid, level) for name, level in _LEVELS.items()}
    regions = threshold.count_by_region(grid)
    if as_json:
        shares = {name: each and each._asdict() for name, each in found.items()}
        print_json({"threshold": shares, "regions": regions, "cells": as_records(grid), **paths})
        return
    _print_thresholds(found, regions)
    print_footer({}, paths)


def calibrate(
    file: Annotated[Path, typer.Argument(help="A MATLAB file of drives, as Jadhav et al.'s.")],
    rounds: Annotated[
        int, typer.Option(help="Rounds of the search.", metavar="N", min=1, max=10_000)
    ] = 80,
    credit: Credit = "",
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Fit the sheep to drives of a real flock, and write a file that flock=PATH takes.

    Every second drive is held out of the fit, for the comparison and the plot.

    Example: herdtag shepherd calibrate drives_data.mat --credit "Jadhav et al. 2024"
    """
    from herdtag.files import output_folder, unused_input_path, unused_path, write_atomically
    from herdtag.shepherd.science.calibration import calibrate_flock

    fit = calibrate_flock(file, rounds=rounds, progress=True)

    from herdtag.plots.style import to_png
    from herdtag.shepherd.plots.science import plot_flock_fit

    png = to_png(plot_flock_fit(fit, credit=credit))
    preset = fit.save(unused_input_path(output_folder(out) / "flock.yaml"), credit)
    paths = {
        "preset": preset,
        "plot": write_atomically(unused_path(preset.with_suffix(".png")), png),
    }
    if as_json:
        drives = {"fitted": len(fit.fitted), "held_out": len(fit.held_out)}
        facts = {"parameters": fit.parameters, "comparison": fit.comparison.to_dict("index")}
        print_json({**facts, "drives": drives, **paths})
        return
    _print_fit(fit)
    print_footer({}, paths)


def _parse_sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise InputError(
            f"--sizes {text!r} is not valid: give whole numbers, such as 20,40,60."
        ) from None


def _print_thresholds(
    found: "dict[str, Threshold | None]", regions: dict[str, dict[str, int]]
) -> None:
    for level, share in found.items():
        if share is None:
            print(f"Success never reaches {level}.")
        else:
            interval = f"95% interval {share.low:.2f} to {share.high:.2f}"
            print(f"Success reaches {level} at n = {share.estimate:.2f} N ({interval}).")
    print()
    print_table(
        ["The paper's regions", "successes", "runs"],
        (
            [_REGIONS[name], f"{row['successes']:,}", f"{row['runs']:,}"]
            for name, row in regions.items()
        ),
    )
    print()


def _print_fit(fit: "FlockFit") -> None:
    from herdtag.shepherd.science.drives import MEASURES

    print(fit.source_text(), end="\n\n")
    print_table(
        ["", "value", "95% factor", ""],
        (
            [
                key,
                f"{row['value']:g}",
                f"{row['factor']:.1f}" if row["factor"] else "",
                row["status"],
            ]
            for key, row in fit.parameters.items()
        ),
        justify="left",
    )
    print("\nMeans over the held-out drives. The fitted and default sheep are simulated.\n")
    print_table(
        ["", *fit.comparison],
        (
            [MEASURES[str(name)], *(f"{mean:.2f}" for mean in row)]
            for name, row in fit.comparison.iterrows()
        ),
    )
    print()
