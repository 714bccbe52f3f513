"""`controller=predictive` against `controller=standard`, on the same cows."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import herdtag

FIRST_SEED = 200_000  # the controller was tuned on other seeds
_ROOT = Path(__file__).parents[1]
PADDOCK = _ROOT.parent / "shared/data/boundaries/cper_pastures_2017_clip.shp"

POOR_ACCELEROMETER = (
    "accelerometer.wrong_fraction=0.2 accelerometer.mean_spell_s=300 accelerometer.delay_s=10"
)
SOCIAL = ("herd=social", "herd=subtle", "herd=range_social")
_SMALL_PARTS = (
    ("miami", 150, 1.22),
    ("greensboro", 150, 1.65),
    ("greensboro", 400, 1.37),
    ("greensboro", 1000, 1.09),
    ("sand_point", 150, 6.2),
)


def list_worlds() -> list[str]:
    """Return the overrides of each world in which `predictive` must hold the herd."""
    presets = [
        f"{group}={path.stem}"
        for group in ("gps", "herd", "accelerometer")
        for path in sorted((_ROOT / "conf" / group).glob("*.yaml"))
        if path.stem != "default"
    ]
    return ["experiment=field", "herd=default", *presets, POOR_ACCELEROMETER]


def compare_with_standard(seeds: int, *overrides: str) -> pd.DataFrame:
    """Return the paired comparison by outcome. A seed is 140 cow-days."""
    weeks = [] if any(text.startswith("days=") for text in overrides) else ["days=7"]
    both = ["controller=standard,predictive", f"seed=range({FIRST_SEED},{FIRST_SEED + seeds})"]
    with warnings.catch_warnings(action="ignore", category=herdtag.HerdtagWarning):
        return herdtag.compare([*both, "power.replace_after_s=0", *weeks, *overrides]).set_index(
            "outcome"
        )


def controllers() -> None:
    """Predictive against standard, on working tags: battery, breaches and cues."""
    worlds = {text: text.split() for text in [*list_worlds(), "days=1 cows=140"]}
    worlds["field, 60 days"] = ["experiment=field", "days=60", "cows=3"]
    worlds["default, 60 days"] = ["days=60", "cows=3"]
    if PADDOCK.exists():
        worlds["19N"] = [f"fence.file={PADDOCK}", "fence.name=19N"]
    for name, overrides in worlds.items():
        # A social herd breaches together, so its seeds vary far more.
        for response, seeds in (("naive", 600 if name in SOCIAL else 100), ("trained", 200)):
            table = compare_with_standard(seeds, f"response={response}", *overrides)
            _print_row(f"{name}, {response}", table)


def run_year(site: str, cell_mah: float, panel_cm2: float, seeds: int) -> pd.DataFrame:
    """Return a year's time flat and breaches, by whether the controller can read the charge."""
    overrides = (
        f"controller=predictive response=trained site={site} start=2027-04-01 days=365 cows=10 "
        f"power.battery_mah={cell_mah} power.panel_cm2={panel_cm2} power.fuel_gauge=false,true "
        f"seed=range({FIRST_SEED},{FIRST_SEED + seeds})"
    )
    with warnings.catch_warnings(action="ignore", category=herdtag.HerdtagWarning):
        dataset = herdtag.sweep(overrides.split())
    return dataset[["flat_fraction", "true_breaches_per_cow_day"]].mean("seed").to_dataframe()


def economy() -> None:
    """Saving charge against not, on parts that are otherwise flat for a fifth of the year."""
    for site, cell_mah, panel_cm2 in _SMALL_PARTS:
        table = run_year(site, cell_mah, panel_cm2, seeds=16)
        flat, breaches = (table[name].to_numpy() for name in table.columns[:2])
        print(
            f"  {site}, {cell_mah} mAh, {panel_cm2} cm2: flat {flat[0]:.1%} to {flat[1]:.1%}, "
            f"breaches {breaches[0]:.2f} to {breaches[1]:.2f} ({breaches[1] / breaches[0]:.2f}x)",
            flush=True,
        )


def _print_row(name: str, table: pd.DataFrame) -> None:
    rows: Any = table.to_dict("index")
    battery, breaches = rows["battery_days"], rows["true_breaches_per_cow_day"]
    ratios = (
        "{} {ratio:.3f} ({ratio_low:.3f}-{ratio_high:.3f})".format(title, **rows[outcome])
        for title, outcome in (
            ("outside", "outside_fraction"),
            ("cues", "cues_per_cow_day"),
            ("false cues", "false_cues_per_cow_day"),
        )
    )
    print(
        f"  {name}: battery {battery['a']:.1f} to {battery['b']:.1f} days "
        f"({battery['ratio']:.2f}x), breaches {breaches['a']:.4f} to {breaches['b']:.4f} "
        f"(at most {breaches['difference_high']:+.4f}), {', '.join(ratios)}",
        flush=True,
    )
