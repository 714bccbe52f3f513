"""`herdtag optimize`"""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_MAX_KEYS_SHOWN = 3  # front.csv has them all
_TITLES = {"mass_g": "mass g", "lowest_charge_fraction": "lowest charge"}


def optimize(
    overrides: common.Overrides = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            help="A limit on an outcome, as 'cues_per_cow_day<20' or 'battery_days>=never'. "
            "Repeat it for more.",
            metavar="LIMIT",
        ),
    ] = None,
    max_breaches: Annotated[
        float | None,
        typer.Option(
            help="Name the longest battery, or the lightest parts, with surely (95%) fewer true "
            "breaches a cow-day.",
            metavar="RATE",
        ),
    ] = None,
    lightest: Annotated[
        bool | None,
        typer.Option(
            help="Find the lightest cell and panel with which no tag runs flat at the site.",
            show_default="if power.panel_cm2 has an interval",
        ),
    ] = None,
    budget: Annotated[int, typer.Option(help="Settings to try for each front.", metavar="N")] = 300,
    fresh_seeds: Annotated[
        int, typer.Option(help="New seeds on which each front is scored again.", metavar="N")
    ] = 32,
    optimizer_seed: Annotated[
        int, typer.Option(help="Seed of the optimiser's random choices.", metavar="N")
    ] = 0,
    pair: common.Pair = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Search for the best trade-offs of true breaches against battery life.

    Keys with an interval are searched. With none, the controller's usual keys are.
    Each listed value of a key that you choose (controller, power, radio) gets its own front. Over
    a list for any other key, such as response, a setting is judged by the worst.

    With --lightest, the cell and the panel are searched unless you fix them, with any key that has
    an interval. The answer is run for a whole year on each fresh seed, and must keep a fifth of its
    charge. To change that reserve, give --where 'lowest_charge_fraction>=0.1'.

    Example: herdtag optimize response=trained --where 'cues_per_cow_day<20' --max-breaches 0.1

    Example: herdtag optimize controller=predictive response=trained site=sand_point --lightest
    """
    from herdtag.plots.labels import replace_inf_with_never
    from herdtag.study.execution import RunOptions
    from herdtag.study.fronts import ANSWER
    from herdtag.study.request import as_overrides
    from herdtag.workflows.optimize import controller_paths, front_table, run_optimization

    dataset, counts, paths = run_optimization(
        as_overrides(overrides or (), pair=pair),
        config_dir,
        RunOptions(out, jobs, scheduler, always_save=True),
        where=where or (),
        max_breaches=max_breaches,
        lightest=lightest,
        budget=budget,
        fresh_seeds=fresh_seeds,
        optimizer_seed=optimizer_seed,
    )
    table = front_table(dataset)
    rows = table.to_dict("records")
    table["file"] = [str(controller_paths(paths["points"], dataset, row)[-1]) for row in rows]
    if as_json:
        front = common.as_records(replace_inf_with_never(table))
        answers = [row for row in front if row[ANSWER]]
        common.print_json({"front": front, "answers": answers, **counts, **paths})
    else:
        _print_fronts(dataset, table, max_breaches)
        common.print_footer(counts, paths)
    if counts["failed"]:
        raise typer.Exit(FAILED)


def _print_fronts(dataset: "xr.Dataset", table: "pd.DataFrame", ceiling: float | None) -> None:
    from herdtag.plots.labels import FLAT, format_choice, format_search_caption
    from herdtag.plots.parts import state_synthetic_weather
    from herdtag.study.fronts import front_keys
    from herdtag.study.summary import group_rows
    from herdtag.workflows.sizing import is_sizing

    print(f"\n{format_search_caption(dataset)}")
    for choice, rows in group_rows(table, front_keys(dataset)):
        print(f"\n{format_choice(choice)}\n" if choice else "")
        has_flat = bool((rows[FLAT] > 0).any())
        lines = [_format_row(dataset, row, has_flat) for row in rows.to_dict("records")]
        common.print_table(
            list(map(common.wrap_title, lines[0])), ([*line.values()] for line in lines)
        )
        if is_sizing(dataset):
            print(f"\n{_format_sizing_verdict(dataset, rows, ceiling)}")
        elif verdict := _format_verdict(rows, ceiling):
            print(f"\n{verdict}")
    if is_sizing(dataset) and (caveat := state_synthetic_weather(dataset)):
        print(f"\n{caveat}")


def _format_row(dataset: "xr.Dataset", row: dict[Any, Any], has_flat: bool) -> dict[str, str]:
    from herdtag.plots.labels import (
        CELL_OUTCOMES,
        FLAT,
        GRASS_USED,
        GRAZING_OUTCOMES,
        format_grazing_cells,
        format_number,
        format_outcome_cells,
        format_share,
        format_value,
    )
    from herdtag.study.fronts import HOLDS, POINT, front_keys, goals_of, limits_of
    from herdtag.study.summary import PARETO, keys_along

    limits = limits_of(dataset)
    keys = [key for key in keys_along(dataset, POINT) if key not in front_keys(dataset)]
    named = [*goals_of(dataset), *(limit.outcome for limit in limits)]
    others = [name for name in named if name not in (*CELL_OUTCOMES, *GRAZING_OUTCOMES, FLAT)]
    broken = ", ".join(str(limit) for limit in limits if not limit.holds(row[limit.outcome]))
    return {
        POINT: str(row[POINT]),
        **{key: format_value(row[key]) for key in keys if len(keys) <= _MAX_KEYS_SHOWN},
        **format_outcome_cells(row),
        **({"time flat": format_share(row[FLAT])} if has_flat else {}),
        **(format_grazing_cells(row) if GRASS_USED in row else {}),
        **{_TITLES.get(name, name): format_number(row[name]) for name in others},
        "": "" if row[PARETO] else "beaten" if row[HOLDS] else f"breaks {broken or 'a limit'}",
    }


def _format_verdict(rows: "pd.DataFrame", ceiling: float | None) -> str:
    from herdtag.plots.labels import BATTERY, BREACHES, format_breaches, format_number
    from herdtag.study.fronts import ANSWER, HOLDS, POINT

    holding = rows[rows[HOLDS]].sort_values(f"{BREACHES}_high").to_dict("records")
    if not holding:
        return "No setting found holds the limits. Loosen them, or widen the search."
    if ceiling is None:
        return ""
    goal = f"under {ceiling:g} true breaches a cow-day"
    for row in (row for row in holding if row[ANSWER]):
        days = row[BATTERY]
        life = "never runs flat" if math.isinf(days) else f"is {format_number(days)} days"
        return (
            f"The longest battery with {goal} {life}: point "
            f"{row[POINT]}, at {format_breaches(row)}.\nA point counts only if its whole interval "
            f"is under. Use it with controller={row['file']}"
        )
    nearest = holding[0]
    cure = " More --fresh-seeds may settle it." * (nearest[BREACHES] < ceiling)
    return (
        f"No setting found is surely {goal}. The nearest is point {nearest[POINT]}, at "
        f"{format_breaches(nearest)}.{cure}"
    )


def _format_sizing_verdict(
    dataset: "xr.Dataset", rows: "pd.DataFrame", ceiling: float | None
) -> str:
    from herdtag.plots.labels import BREACHES, CELL, LOWEST_CHARGE, PANEL, format_breaches
    from herdtag.study.fronts import ANSWER, HOLDS, POINT, limits_of
    from herdtag.study.summary import MASS
    from herdtag.tag.energy import format_parts
    from herdtag.workflows import sizing

    records = rows.to_dict("records")
    row = next((row for row in records if row[ANSWER]), records[-1])
    point = f"point {row[POINT]}"
    parts = f"{format_parts(row[CELL], row[PANEL])} ({row[MASS]:.1f} g)"
    goal = f"under {ceiling:g} true breaches a cow-day" if ceiling else ""
    if row[ANSWER]:
        years = f"{dataset.sizes['seed']} runs of {dataset.sizes['day']} days"
        return (
            f"The lightest parts that never run flat{f', with {goal},' * bool(goal)} are {parts}: "
            f"{point}, at {format_breaches(row)} true breaches a cow-day.\n"
            f"In {years}, and projected past them, no tag fell below "
            f"{math.floor(100 * row[LOWEST_CHARGE])}% of its charge. "
            f"Repeat them with:\n  herdtag sweep {row[sizing.OVERRIDES]}"
        )
    broken = [limit for limit in limits_of(dataset) if not limit.holds(row[limit.outcome])]
    if any(limit.outcome in sizing.CHARGE_OUTCOMES for limit in broken):
        flat = math.isfinite(row["worst_battery_days"])
        fate = f"runs flat on day {row['worst_battery_days'] // 1 + 1:.0f}" if flat else ""
        return (
            f"Nothing in the ranges survives. Even at {parts}, a tag "
            f"{fate or 'falls below the reserve'}.\nWiden the intervals of {CELL} and "
            f"{PANEL}, or draw less, as controller=predictive does."
        )
    if not row[HOLDS]:
        return (
            f"The lightest parts that never run flat are {parts}, but {point} breaks "
            f"{', '.join(map(str, broken)) or 'a limit'}. Loosen the limits, or widen the search."
        )
    cure = (
        "More --fresh-seeds may settle it."
        if ceiling and row[BREACHES] < ceiling
        else "Larger parts would not lower that. Change the controller, or give its keys "
        "intervals, as 'controller.warning_m=interval(3,30)'."
    )
    return (
        f"No setting found is surely {goal}. The nearest is {point}, at {format_breaches(row)}, "
        f"whose parts never run flat: {parts}.\n{cure}"
    )
