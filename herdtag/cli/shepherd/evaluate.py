"""`herdtag shepherd eval`"""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd

FirstSeed = Annotated[int, typer.Option(help="The first start's seed.", metavar="S")]
Simulator = Annotated[
    str | None,
    typer.Option(
        help="The simulator: compiled, or mujoco for wheels, contacts and 6 cm of LiDAR noise.",
        show_default="compiled",
        metavar="NAME",
    ),
]
_POLICY_HELP = "The dog's policy: strombom, sequential, sweeper, bc, rl or an .npz file"
Policy = Annotated[
    str | None, typer.Option(help=f"{_POLICY_HELP}.", show_default="sweeper", metavar="P")
]


def evaluate(
    overrides: common.Overrides = None,
    policy: Annotated[
        str | None,
        typer.Option(
            help=f"{_POLICY_HELP}; several, with commas; or all.",
            show_default="sweeper",
            metavar="P",
        ),
    ] = None,
    flock: Annotated[
        str | None,
        typer.Option(
            help="Flock sizes, as 5, 1-10 or 2,4,8.", show_default="1-10", metavar="SIZES"
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Drives at each size.", metavar="N")] = 100,
    first_seed: FirstSeed = 1,
    simulator: Simulator = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Measure a dog's success, sheep penned and time, at each size of simulated flock.

    Every policy meets the same starts. `herdtag keys --task shepherd` lists the settings.

    Example: herdtag shepherd eval --policy strombom,sweeper --flock 1-10 lidar.noise_m=0.06
    """
    from herdtag.files import output_folder, unused_path, write_csv
    from herdtag.shepherd import evaluation
    from herdtag.shepherd.task import MEASURES, TIME_NOTE, format_measure
    from herdtag.study.runner import count_workers

    given = evaluation.with_simulator(overrides, simulator)
    plan = evaluation.plan_evaluation(given, policy, flock, seeds, first_seed, config_dir)
    workers, folder = count_workers(jobs), output_folder(out)
    table = evaluation.run_evaluation(plan, workers)
    rows = table.reset_index()
    path = write_csv(unused_path(folder / "evaluation.csv"), rows)
    if as_json:
        facts = {"simulated": True, "simulator": plan.setups[0].drive.simulator, **table.attrs}
        facts |= {"seeds": seeds, "first_seed": first_seed}
        common.print_json(facts | _results(rows) | {"table": path})
    else:
        print(f"\n{table.attrs['caption']}")
        print(f"{counted(seeds, 'drive')} a size from seed {first_seed}, with 95% intervals.\n")
        common.print_table(
            ["policy", "sheep", *MEASURES.values()],
            (
                [row["policy"], str(row["sheep"]), *(format_measure(row, n) for n in MEASURES)]
                for row in rows.to_dict("records")
            ),
        )
        print(f"\n{TIME_NOTE}")
        common.print_footer({}, {"table": path})
    if table.attrs["failed"]:
        raise typer.Exit(FAILED)


def _results(rows: "pd.DataFrame") -> dict[str, Any]:
    """Give each policy's figures by flock size. A lone policy's also stand at the top."""
    from herdtag.shepherd.evaluation import MEAN

    policies: dict[str, dict[str, Any]] = {}
    for row in rows.to_dict("records"):
        own, size = policies.setdefault(row.pop("policy"), {}), str(row.pop("sheep"))
        figures = {str(name): None if math.isnan(value) else value for name, value in row.items()}
        if size == MEAN:
            own[MEAN] = figures
        else:
            for name, value in figures.items():
                own.setdefault(name, {})[size] = value
    (name, first), *others = policies.items()
    return ({} if others else {"policy": name, **first}) | {"policies": policies}
