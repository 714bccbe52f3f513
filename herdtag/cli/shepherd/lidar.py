"""`herdtag shepherd lidar`"""

from typing import Annotated, Any

import typer

from herdtag.cli import common
from herdtag.cli.shepherd.evaluate import FirstSeed, Policy, Simulator
from herdtag.words import counted


def lidar(
    overrides: common.Overrides = None,
    policy: Policy = None,
    seeds: Annotated[int, typer.Option(help="Drives at each noise.", metavar="N")] = 20,
    first_seed: FirstSeed = 1,
    simulator: Simulator = None,
    out: common.Out = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Measure and draw how far detections lie from the true sheep, and count phantoms.

    By default it checks every scan of drives with 10 sheep, at 5 mm and at 6 cm of noise. In
    MuJoCo it is 6 cm alone.

    Example: herdtag shepherd lidar lidar.noise_m=0.005,0.06,0.1 --seeds 10
    """
    from herdtag.files import output_folder, unused_path, write_atomically, write_csv
    from herdtag.shepherd import evaluation
    from herdtag.shepherd.review.perception import TARGET_M, TARGET_SHARE

    given = evaluation.with_simulator(overrides, simulator)
    given = evaluation.with_option(given, "policy", "policy", policy)
    plan = evaluation.plan_lidar(given, seeds, first_seed, config_dir)
    folder = output_folder(out)

    import pandas as pd

    from herdtag.plots.style import to_png
    from herdtag.shepherd.plots.lidar import plot_lidar_errors

    judged, caption = evaluation.run_lidar_plan(plan), plan.task.caption(plan.setups)
    rows: list[dict[str, Any]] = [
        {"noise_m": noise_m, **each.figures()} for noise_m, each in judged.items()
    ]
    for row in rows:
        row["met"] = row["within_fraction"] >= TARGET_SHARE if row["clear_views"] else None
    png = to_png(plot_lidar_errors(judged, caption=caption))
    table = write_csv(unused_path(folder / "lidar.csv"), pd.DataFrame(rows))
    plot = write_atomically(unused_path(table.with_suffix(".png")), png)
    paths = {"table": table, "plot": plot}
    if as_json:
        facts = {
            "simulated": True,
            "simulator": plan.setups[0].drive.simulator,
            "caption": caption,
            "seeds": seeds,
            "first_seed": first_seed,
        }
        target = {"within_m": TARGET_M, "fraction": TARGET_SHARE}
        common.print_json({**facts, "target": target, "noises": rows, **paths})
        return
    print(f"\n{caption}\nEvery scan of {counted(seeds, 'drive')} from seed {first_seed}.\n")
    _print_figures(rows)
    common.print_footer({}, paths)


def _print_figures(rows: list[dict[str, Any]]) -> None:
    from herdtag.shepherd.review.perception import ASTRAY_M, MATCH_M, TARGET_M, TARGET_SHARE

    lines = {
        "scans": ("scans", ","),
        "clear_views": ("clear views of a sheep", ","),
        "missed": (f"  missed: nothing within {MATCH_M} m", ","),
        "within_fraction": (f"  detected within {TARGET_M} m", ".2%"),
        "met": (f"  at least {TARGET_SHARE:.0%}", ""),
        "median_m": ("  median error (m)", ".3f"),
        "p95_m": ("  95th percentile (m)", ".3f"),
        "phantom_detections": ("phantom detections", ","),
        "phantom_tracks": ("phantom tracks, once a scan", ","),
        "astray_fraction": (f"unseen tracks over {ASTRAY_M:g} m out", ".1%"),
    }

    def cell(value: float | None, form: str) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "–" if value is None else format(value, form)

    common.print_table(
        ["noise", *(f"{1000 * row['noise_m']:g} mm" for row in rows)],
        ([title, *(cell(row[key], form) for row in rows)] for key, (title, form) in lines.items()),
        justify="left",
    )
    print(
        "\nClear view is from the true geometry, and a miss counts against every figure.\n"
        f"A phantom, as from a wall or a post, has no sheep within {MATCH_M} m."
    )
