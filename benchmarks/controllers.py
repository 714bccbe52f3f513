"""`controller=predictive` against `controller=standard`, on the same cows."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import herdtag

FIRST_SEED = 200_000  # the controller was tuned on other seeds
PADDOCK = Path(__file__).parents[2] / "shared/data/boundaries/cper_pastures_2017_clip.shp"

_OTHER_SCENARIOS = (
    "days=1 cows=140",
    "herd=range",
    "gps=collar_open",
    "gps=duty_cycled",
    "accelerometer.wrong_fraction=0.2 accelerometer.mean_spell_s=300 accelerometer.delay_s=10",
)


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
    for response in ("naive", "trained"):
        _print_row(response, compare_with_standard(400, f"response={response}"))
    scenarios = {text: text.split() for text in _OTHER_SCENARIOS}
    if PADDOCK.exists():
        scenarios["19N"] = [f"fence.file={PADDOCK}", "fence.name=19N"]
    for name, overrides in scenarios.items():
        for response in ("naive", "trained"):
            _print_row(
                f"{response}, {name}",
                compare_with_standard(100, f"response={response}", *overrides),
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
