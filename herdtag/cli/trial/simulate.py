"""`herdtag trial simulate`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.errors import InputError

if TYPE_CHECKING:
    from herdtag.sim import Response

_CURVE_N = (0, 5, 10, 20, 50, 100)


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
        **_describe(truth),
        "p_detect": None if math.isnan(trial.p_detect) else round(trial.p_detect, 4),
    }
    curve = {n: round(float(truth(n)), 4) for n in _CURVE_N}
    if as_json:
        common.print_json({**summary, "curve": [{"n": n, "p": p} for n, p in curve.items()]})
    else:
        days = "1 day" if trial.result.days == 1 else f"{trial.result.days:g} days"
        print(f"A simulated trial of {days}, response model = {truth.label}")
        shown = {name: value for name, value in summary.items() if value is not None}
        shown["true p(n)"] = ", ".join(f"{p:.2f} at {n}" for n, p in curve.items())
        if truth.recovers:
            shown["true p(n)"] += " bursts in a row"
        width = max(map(len, shown))
        print("\n".join(f"  {name:<{width}}  {value}" for name, value in shown.items()))


def _describe(truth: "Response") -> dict[str, Any]:
    """Return the shape, and the keys that make the curve. A table has no tau."""
    names = ["shape", "p_initial", "p_asymptote", "tau_bursts"]
    if truth.table_p:
        names += ["table_n", "table_p"]
    elif truth.learning_gain:
        names += ["learning_gain", "learning_tau_bursts"]
    if truth.recovery_h < math.inf:
        names.append("recovery_h")
    names += [name for name in ("overnight_recovery", "animal_sd") if getattr(truth, name)]
    described = {name: getattr(truth, name) for name in names}
    return described | {"tau_bursts": None} if truth.table_p else described
