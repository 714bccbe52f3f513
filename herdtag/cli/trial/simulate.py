"""`herdtag trial simulate`"""

import math
from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.errors import InputError


def simulate(
    overrides: common.Overrides = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder, or a new .csv file.", show_default="outputs/<date>/<time>"),
    ] = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Write the log that tags would record: by default, of 40 naive cows for 14 days.

    Example: herdtag trial simulate cows=20 days=7 controller.sham_fraction=0.2 --out trial.csv
    """
    from herdtag.files import folder_and_name, output_folder, unused_input_path

    if out and out.suffix.lower() in (".xlsx", ".xls", ".tsv", ".txt", ".json"):
        raise InputError(f"--out {out}: the log is CSV. Give a .csv file, or a folder.")
    folder, name = folder_and_name(out, "trial.csv")

    from herdtag.tasks.trial_planning import simulate_trial

    trial = simulate_trial(overrides or (), config_dir=config_dir)
    path = trial.save(unused_input_path(output_folder(folder) / name))
    totals, truth = trial.result.totals, trial.result.scenario.response
    summary = {
        "log": path,
        "animals": trial.result.cows,
        **{name: totals[name] for name in ("cues", "shams", "true_breaches")},
        **{name: getattr(truth, name) for name in ("p_initial", "p_asymptote", "tau_bursts")},
        "p_detect": None if math.isnan(trial.p_detect) else round(trial.p_detect, 4),
    }
    if as_json:
        common.print_json(summary)
    else:
        print(f"A simulated trial of {trial.result.days:g} days, response model = {truth.label}")
        print("\n".join(f"  {k:<14} {v}" for k, v in summary.items() if v is not None))
