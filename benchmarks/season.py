"""What charge, weather and the radio link cost, against the last release that had none of them."""

from benchmarks.release import against_release

# Cells are changed at once, since a flat tag costs almost nothing to simulate.
_SEASON = (
    "site='sand_point', power=herdtag.sim.PowerModel(panel_cm2=4, replace_after_s=0), "
    "radio=herdtag.sim.RadioModel(region='EU868', loss_fraction=0.1)"
)


def season() -> None:
    """A year of 10 cows with a panel, weather and a lossy radio. Target: 1.25 times the release."""
    with against_release(rounds=5) as best_times_s:
        for config in ("standard", "predictive"):
            for response in ("none", "naive", "trained"):
                run = f"herdtag.sim.run(10, 365, {response!r}, config={config!r}, {{}})"
                before_s, now_s = best_times_s(run.format(""), run.format(_SEASON))
                print(
                    f"  {config:10} {response:8} ms a cow-day: {before_s / 3.65:.3f} and "
                    f"{now_s / 3.65:.3f} ({now_s / before_s:.2f}x)",
                    flush=True,
                )
