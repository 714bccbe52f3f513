"""What came of one run."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Records
from herdtag.sim import caveats, log
from herdtag.sim.caption import weather_text
from herdtag.sim.herd import Herd
from herdtag.sim.lifetime import days_text
from herdtag.sim.summary import Summary, split_runs
from herdtag.tag.energy import Usage, format_parts
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd


class SimResult:
    """The outcome of a herd's run so far. Advancing the herd further does not change it.

    `totals` sums each count over the herd, `per_cow_day` divides it by the cow-days, and
    `by_cow` holds it for each cow. `breaches` are those that tags declared; `true_breaches` are
    those that happened. With land or a grazing plan, `land` has the moves, stretches and maps.

    Parameters
    ----------
    herd
        A herd that has been advanced.
    """

    def __init__(self, herd: Herd) -> None:
        if herd.now_ms == 0:
            raise InputError("The herd has not run yet. Advance it first.")
        summary = Summary(herd.batch)
        self.scenario, self.fence = herd.scenario, herd.fence
        self.cows, self.days, self.cow_days = summary.cows, summary.days, summary.cow_days
        self.land = summary.lands[0] if summary.lands else None
        self.by_cow = {name: each[0] for name, each in summary.by_cow.items()}
        self.totals: dict[str, float] = next(split_runs(summary.totals))
        self.per_cow_day = {name: total / self.cow_days for name, total in self.totals.items()}
        self.outcomes: dict[str, float] = next(split_runs(summary.outcomes))
        """The figures that a sweep stores for each run."""
        self.outcomes |= self.land.outcomes if self.land else {}
        self._usage = Usage(**next(split_runs(vars(summary.usage))))
        self._by_day: dict[str, list[float]] = next(split_runs(summary.by_day))
        self._recorded = herd.recorded
        self._rows = herd.log_rows() if herd.recorded else None

    @property
    def usage(self) -> Usage:
        """What the average tag did in a day, while it had charge."""
        return self._usage

    @property
    def battery_days(self) -> float:
        """Days until the typical tag first runs flat, or infinity if it never does.

        Past the end of the run, this is projected through the same weather.
        """
        return self.outcomes["battery_days"]

    @property
    def worst_battery_days(self) -> float:
        """Days until the first tag runs flat: past the end of the run, the one that drew most."""
        return self.outcomes["worst_battery_days"]

    @property
    def lowest_charge_fraction(self) -> float:
        """The lowest usable charge of any tag, in the run or projected past its end."""
        return self.outcomes["lowest_charge_fraction"]

    @property
    def energy_mah_per_day(self) -> dict[str, float]:
        """The average working tag's daily charge, by part."""
        return self.scenario.power.breakdown_mah(self.usage)

    @property
    def cow_days_by_day(self) -> list[float]:
        """The time simulated on each day. The last may be cut short."""
        return self._by_day["cow_days_by_day"]

    @property
    def true_breaches_by_day(self) -> list[float]:
        """True breaches per cow-day on each day."""
        return self._by_day["true_breaches_by_day"]

    @property
    def cues_by_day(self) -> list[float]:
        """Cue bursts per cow-day on each day."""
        return self._by_day["cues_by_day"]

    @property
    def charge_by_day(self) -> list[float]:
        """The typical tag's lowest usable charge on each day, as a share of its cell's capacity."""
        return self._by_day["charge_by_day"]

    @property
    def worst_charge_by_day(self) -> list[float]:
        """The lowest usable charge of any tag on each day, as a share of its cell's capacity."""
        return self._by_day["worst_charge_by_day"]

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take this result at face value."""
        found = list(caveats.about_scenario(self.scenario))
        found += caveats.about_response(self.scenario.response)
        if abs(fall := self.outcomes["p_fall_to_come"]) > caveats.MAX_FALL_TO_COME:
            is_falling = fall > 0 and not self.scenario.response.may_peak
            found.append(caveats.not_settled(abs(fall), is_falling))
        if self.land:
            found += caveats.about_farm(self.land.farm, self.scenario.radio)
            found += caveats.about_grazing([(self.scenario, self.outcomes)])
        if self.outcomes["cows_at_fence"] < caveats.MIN_COWS_AT_FENCE:
            found.append(caveats.too_few_at_fence(self.outcomes["cows_at_fence"]))
        if self.outcomes["usable_fraction"] == 0:
            found.append(caveats.no_room())
        return found

    @functools.cached_property
    def tracks(self) -> "pd.DataFrame":
        """Each cow's true path, as the corners between which it moved evenly."""
        return log.tracks_table(self._rows_for("tracks"))

    @functools.cached_property
    def events(self) -> "pd.DataFrame":
        """Each cue, end of an episode, breach, return and flat cell, at the cow's true position."""
        return log.events_table(self._rows_for("events"))

    @functools.cached_property
    def fixes(self) -> "pd.DataFrame":
        """Each GPS fix, beside the true position."""
        return log.fixes_table(self._rows_for("fixes"))

    @functools.cached_property
    def motions(self) -> "pd.DataFrame":
        """Each report of an accelerometer, beside what the cow was really doing."""
        return log.motions_table(self._rows_for("motions"))

    @functools.cached_property
    def uplinks(self) -> "pd.DataFrame":
        """Each frame that a tag sent, and whether it was lost."""
        return log.uplinks_table(self._rows_for("uplinks"))

    def report(self) -> str:
        """Return the result as a few lines of text.

        Returns
        -------
        str
            The breaches, cues, fixes and battery life, as `herdtag sim` prints them.
        """
        total, rate = self.totals, self.per_cow_day
        power = self.scenario.power
        solar = f"{power.solar_mah_per_day:g} mAh/day solar" if power.solar_mah_per_day else ""
        solar = f"{power.panel_cm2:g} cm² solar" if power.panel_cm2 else solar or "no solar"
        energy = dict(self.energy_mah_per_day)
        if not total["accelerometer_s"]:
            del energy["accelerometer"]
        parts = ", ".join(f"{part.replace('gps', 'GPS')} {mah:.2f}" for part, mah in energy.items())
        lines = {
            "time outside fence": f"{self.outcomes['outside_fraction']:.2%}",
            "breach events": f"{total['breaches']}  ({rate['breaches']:.2f}/cow/day)",
            "cue bursts": f"{total['cues']}  ({rate['cues']:.1f}/cow/day)",
            "cues -> turned": f"{total['turned']}   cue episodes given up: {total['given_up']}",
            "cues while not closing": f"{total['false_cues']}  (false cues)",
            "GPS fixes": f"{rate['fixes']:.0f}/cow/day   uplinks {rate['uplinks']:.0f}/cow/day",
            f"est. battery ({solar})": days_text(self.battery_days),
            "true breaches": f"{total['true_breaches']}  ({rate['true_breaches']:.2f}/cow/day)",
            "energy": f"{sum(energy.values()):.1f} mAh/day  ({parts})",
        }
        lines |= self._season_lines() | (self.land.describe() if self.land else {})
        label = self.scenario.response.label
        days = f"{round(self.days, 6):.12g} {'day' if self.days == 1 else 'days'}"
        title = f"{counted(self.cows, 'cow')} x {days}, response model = {label}"
        return "\n".join([title, *(f"  {name:<23} {text}" for name, text in lines.items())])

    def _season_lines(self) -> dict[str, str]:
        scenario, outcomes, total = self.scenario, self.outcomes, self.totals
        parts = format_parts(scenario.power.battery_mah, scenario.power.panel_cm2)
        lines = {"cell and panel": f"{parts}, {outcomes['mass_g']:.1f} g"}
        if scenario.weather_site:
            lines["weather"] = weather_text([scenario])
        if scenario.power.panel_cm2:
            lines["from the panel"] = f"{outcomes['panel_mah_per_day']:.1f} mAh/day during the run"
        if total["times_flat"] and scenario.power.replace_after_s == 0:
            lines["flat cells"] = f"{total['times_flat']}, each changed at once"
        elif total["times_flat"]:
            tags = counted(int(np.count_nonzero(self.by_cow["times_flat"])), "tag")
            lines["TAGS RAN FLAT"] = f"{outcomes['flat_fraction']:.1%} of the time  ({tags})"
        if total["true_breaches"]:
            delay = f", after {outcomes['breach_report_delay_s']:.0f} s on average"
            lines["breaches reported"] = (
                f"{total['reported_breaches']} of {total['true_breaches']}"
                f"{delay if total['reported_breaches'] else ''}"
            )
        return lines

    def __repr__(self) -> str:
        return self.report()

    def _rows_for(self, table: str) -> Records:
        if table not in self._recorded:
            raise InputError(f"This run kept no {table}. Run it with record=True.")
        return self._rows
