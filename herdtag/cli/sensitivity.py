"""`herdtag sensitivity`"""

from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli import common
from herdtag.cli.apps import FAILED

if TYPE_CHECKING:
    import xarray as xr


def sensitivity(
    overrides: common.Overrides = None,
    samples: Annotated[
        int | None,
        typer.Option(
            help="How many samples, a power of 2. Each costs (keys + 2) x seeds runs.",
            show_default="256",
            metavar="N",
        ),
    ] = None,
    outcomes: Annotated[
        list[str] | None,
        typer.Option(
            "--outcome",
            help="An outcome to show. Repeat it for more.",
            show_default="true breaches and battery",
            metavar="NAME",
        ),
    ] = None,
    pair: common.Pair = None,
    out: common.Out = None,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
    config_dir: common.ConfigDir = None,
    dry_run: common.DryRun = False,
    as_json: common.AsJson = False,
) -> None:
    """Find which keys matter, and how much is only seed noise, by Sobol indices.

    Keys with an interval or a list vary. With no interval, the controller's usual keys do.

    Example: herdtag sensitivity 'controller.warning_m=interval(3,30)' 'pull=interval(0,0.5)'
    """
    from herdtag.study.execution import RunOptions
    from herdtag.study.request import as_overrides
    from herdtag.workflows.sensitivity import plan_study, run_sensitivity

    typed = as_overrides(overrides or (), samples=samples, pair=pair)
    if dry_run:
        common.print_estimate(plan_study(typed, outcomes or (), config_dir).plan, jobs, as_json)
        return

    options = RunOptions(out, jobs, scheduler, always_save=True)
    indices, counts, paths = run_sensitivity(typed, outcomes or (), config_dir, options)
    names = indices.attrs["shown"].split(",")
    if as_json:
        shown = {name: _as_mapping(indices.sel(outcome=name)) for name in names}
        common.print_json({"indices": shown, **counts, **paths})
    else:
        print(f"\nShares of the variance between runs (95%). {indices.attrs['caption']}")
        for name in names:
            _print_shares(indices.sel(outcome=name))
        common.print_footer(counts, paths)
    if counts["failed"]:
        raise typer.Exit(FAILED)


def _as_mapping(shares: "xr.Dataset") -> dict[str, object]:
    from herdtag.study.sensitivity import NOTE, outcome_note

    def interval(at: "xr.Dataset", part: str) -> dict[str, float | None]:
        ends = {"estimate": part, "low": f"{part}_low", "high": f"{part}_high"}
        return {end: None if at[n].isnull() else at[n].item() for end, n in ends.items()}

    keys = {
        key: {part: interval(shares.sel(key=key), part) for part in ("first_order", "total")}
        for key in shares["key"].values.tolist()
    }
    note = outcome_note(shares)
    return {"keys": keys, "noise": interval(shares, "noise"), **({NOTE: note} if note else {})}


def _print_shares(shares: "xr.Dataset") -> None:
    from herdtag.study.sensitivity import outcome_note

    def text(at: "xr.Dataset", part: str) -> str:
        estimate, low, high = (at[part + end].item() for end in ("", "_low", "_high"))
        return f"{estimate:.0%} ({100 * low:.0f}–{100 * high:.0f})"

    print()
    if note := outcome_note(shares):
        print(f"{shares['outcome'].item()}. {note}")
    if shares["noise"].isnull():
        if not note:
            print(f"{shares['outcome'].item()} has no variance to share: too few runs differ.")
        return
    ranked = (shares.sel(key=key) for key in shares["key"].sortby(-shares["total"]).values)
    rows = [[at["key"].item(), text(at, "first_order"), text(at, "total")] for at in ranked]
    header = [shares["outcome"].item(), "alone", "with interactions"]
    common.print_table(header, [*rows, ["seed noise", "", text(shares, "noise")]])
