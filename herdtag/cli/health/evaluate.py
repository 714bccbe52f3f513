"""`herdtag health eval`"""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.health.score import Model
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd


def evaluate(
    overrides: common.Overrides = None,
    seeds: Annotated[int, typer.Option(help="Herds to simulate.", metavar="N")] = 20,
    first_seed: Annotated[int, typer.Option(help="The first herd's seed.", metavar="S")] = 1,
    model: Model = None,
    all_scenarios: Annotated[
        bool,
        typer.Option(
            "--all",
            help="Also: subtle, positions alone, 900 s reports, no social features, flat "
            "batteries and a hot day.",
        ),
    ] = False,
    out: common.Out = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Measure a model on simulated herds that it has not seen.

    By default 60 cows for 3 days, who report every 5 minutes, with GPS error and 10% lost.

    Example: herdtag health eval --all --seeds 50
    """
    from herdtag.files import output_folder, unused_path, write_csv
    from herdtag.social.health import evaluation
    from herdtag.study.runner import count_workers

    plans = evaluation.plan_evaluation(
        overrides or [], seeds, first_seed, model, all_scenarios, config_dir
    )
    workers, folder = count_workers(jobs), output_folder(out)
    table = evaluation.run_evaluation(plans, workers)
    path = write_csv(unused_path(folder / "evaluation.csv"), table.reset_index())
    if as_json:
        summary = {"simulated": True, **table.attrs, "seeds": seeds, "first_seed": first_seed}
        common.print_json(summary | _to_json(table) | {"table": path})
        return
    print(f"\n{table.attrs['caption']}")
    print(f"{counted(seeds, 'unseen herd')} from seed {first_seed}, with 95% intervals.\n")
    _print_targets(table.iloc[0])
    if all_scenarios:
        print()
        _print_scenarios(table)
    print("\nA missed case is infinitely late. The targets are set for the default settings.")
    common.print_footer({}, {"table": path})


def _to_json(table: "pd.DataFrame") -> dict[str, Any]:
    from herdtag.social.health.evaluation import TARGETS

    def json_number(value: float) -> float | str | None:
        return None if math.isnan(value) else "never" if math.isinf(value) else value

    def json_outcome(row: "pd.Series[float]", name: str) -> Any:
        if f"{name}_low" not in row:
            return row[name] if name.endswith("days") else int(row[name])
        ends = {"estimate": "", "low": "_low", "high": "_high"}
        return {part: json_number(row[name + end]) for part, end in ends.items()}

    names = [name for name in table.columns if not name.endswith(("_low", "_high"))]
    first = table.iloc[0]
    return {
        "scenarios": {
            scenario: {name: json_outcome(row, name) for name in names}
            for scenario, row in table.iterrows()
        },
        "targets": {
            name: {**target._asdict(), "met": target.is_met(first[name])}
            for name, target in TARGETS.items()
        },
    }


def _print_targets(row: "pd.Series[float]") -> None:
    from herdtag.social.health.evaluation import TARGETS
    from herdtag.social.health.plots import TITLES, format_estimate, format_outcome

    lines = [
        ["cases", f"{row['cases']:,.0f}"],
        ["healthy cow-days", f"{row['healthy_cow_days']:,.0f}"],
    ]
    for name, title in TITLES.items():
        lines.append([title, format_estimate(row.to_dict(), name)])
        if target := TARGETS.get(name):
            verdict = target.verdict(*(row[name + end] for end in ("", "_low", "_high")))
            lines[-1] += [f"{target.how} {format_outcome(name, target.limit)}", verdict]
    common.print_table([str(row.name), "simulated", "target", ""], lines, justify="left")


def _print_scenarios(table: "pd.DataFrame") -> None:
    from herdtag.social.health.plots import TABLE_OUTCOMES, TITLES, format_estimate

    common.print_table(
        [
            "simulated",
            *(TITLES[name].replace(" (", "\n(").replace(" /", "\n/") for name in TABLE_OUTCOMES),
        ],
        (
            [str(scenario), *(format_estimate(row, name) for name in TABLE_OUTCOMES)]
            for scenario, row in table.to_dict("index").items()
        ),
        justify="left",
    )
