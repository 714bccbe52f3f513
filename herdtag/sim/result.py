"""What came of one run."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.jit import Records
from herdtag.sim import caveats, log
from herdtag.sim.battery import mean_harvest_mah_per_day
from herdtag.sim.caption import weather_text
from herdtag.sim.clock import DAY_MS
from herdtag.sim.herd import Herd
from herdtag.sim.land.result import LandResult
from herdtag.sim.lifetime import days_text, project_lifetime
from herdtag.sim.settling import project_response
from herdtag.tag.config import DAY_S
from herdtag.tag.energy import Usage, format_parts
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd


_RATES = (
    *("breaches", "true_breaches", "cues", "turned", "given_up", "capped", "false_cues"),
    *("fixes", "uplinks"),
)
_LINK_COUNTS = ("uplinks", "uplinks_lost", "downlinks", "downlinks_lost")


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
        self.scenario = herd.scenario
        self.fence = herd.fence
        self.cows = len(herd.cows)
        self.days = herd.now_ms / DAY_MS
        self.cow_days = self.cows * self.days
        self.land = LandResult(herd, herd.farm) if herd.farm else None
        self._usable_fraction = herd.usable_fraction

        cows, power = herd.cows, self.scenario.power
        tally, receiver, link = cows["tally"], cows["receiver"], cows["link"]
        tally = {name: tally[name].copy() for name in tally.dtype.names}
        flat_s = herd.flat_ms() / 1000
        on_s = herd.now_ms / 1000 - flat_s
        self.by_cow: dict[str, Any] = {
            "report_delay_s": tally.pop("report_delay_ms") / 1000,
            **tally,
            **{name: link[name].copy() for name in _LINK_COUNTS},
            "fixes": receiver["attempts"].copy(),
            "gps_tracking_s": receiver["tracking_ms"] / 1000,
            "gps_cyclic_s": receiver["cyclic_ms"] / 1000,
            "gps_acquiring_s": receiver["acquiring_ms"] / 1000,
            "gps_stale_s": cows["ephemeris"]["stale_ms"] / 1000,
            "accelerometer_s": self.scenario.controller.uses_accelerometer * on_s,
            "airtime_s": link["uplinks"] * self.scenario.radio.uplink_s,
            "downlink_s": link["downlink_ms"] / 1000,
            "flat_s": flat_s,
            "times_flat": cows["battery"]["times_flat"].copy(),
            "outside_s": herd.outside_ms() / 1000,
            "walked_m": herd.walked_m(),
        }
        self.totals: dict[str, float] = {
            name: sum(values.tolist()) for name, values in self.by_cow.items()
        }
        self.per_cow_day = {name: total / self.cow_days for name, total in self.totals.items()}

        self._on_days = self.cow_days - self.totals["flat_s"] / DAY_S
        idle_mah = power.self_discharge_mah_per_day
        draw_ma = (power.daily_mah(_usage(self.by_cow, on_s / DAY_S)) - idle_mah) / 24
        mean_ma = (power.daily_mah(self.usage) - idle_mah) / 24
        self._on_days_by_cow = on_s / DAY_S
        self._lifetime = project_lifetime(herd, np.asarray(draw_ma), mean_ma)
        self._panel_mah_per_day = mean_harvest_mah_per_day(power, herd.days, self.days)
        self._daily = herd.daily.copy()
        if herd.now_ms % DAY_MS:  # the schedule has not closed the last day
            lowest = np.sort(cows["battery"]["lowest_today"])
            self._daily["worst_charge"][-1] = lowest[0]
            self._daily["typical_charge"][-1] = lowest[(self.cows - 1) // 2]

        self._settling = project_response(herd)
        self._p_final = float(self._settling.p_now.mean())
        self._fall_to_come = self._p_final - float(self._settling.p_ahead.mean())
        self._recorded = herd.recorded
        self._rows = herd.log_rows() if herd.recorded else None

    @property
    def usage(self) -> Usage:
        """What the average tag did in a day, while it had charge."""
        return _usage(self.totals, self._on_days)

    @property
    def battery_days(self) -> float:
        """Days until the typical tag first runs flat, or infinity if it never does.

        Past the end of the run, this is projected through the same weather.
        """
        return self._lifetime.typical_days

    @property
    def worst_battery_days(self) -> float:
        """Days until the first tag runs flat: past the end of the run, the one that drew most."""
        return self._lifetime.worst_days

    @property
    def lowest_charge_fraction(self) -> float:
        """The lowest usable charge of any tag, in the run or projected past its end."""
        return min(*self.worst_charge_by_day, round(self._lifetime.lowest_projected_fraction, 4))

    @property
    def energy_mah_per_day(self) -> dict[str, float]:
        """The average working tag's daily charge, by part."""
        return self.scenario.power.breakdown_mah(self.usage)

    @property
    def cow_days_by_day(self) -> list[float]:
        """The time simulated on each day. The last may be cut short."""
        return [self.cows * min(self.days - day, 1.0) for day in range(len(self._daily))]

    @property
    def true_breaches_by_day(self) -> list[float]:
        """True breaches per cow-day on each day."""
        return list(map(float, self._daily["true_breaches"] / self.cow_days_by_day))

    @property
    def cues_by_day(self) -> list[float]:
        """Cue bursts per cow-day on each day."""
        return list(map(float, self._daily["cues"] / self.cow_days_by_day))

    @property
    def charge_by_day(self) -> list[float]:
        """The typical tag's lowest usable charge on each day, as a share of its cell's capacity."""
        return _shares(self._daily["typical_charge"])

    @property
    def worst_charge_by_day(self) -> list[float]:
        """The lowest usable charge of any tag on each day, as a share of its cell's capacity."""
        return _shares(self._daily["worst_charge"])

    @functools.cached_property
    def outcomes(self) -> dict[str, float]:
        """The figures that a sweep stores for each run."""
        met_fence = self.by_cow["cues"] + self.by_cow["true_breaches"] > 0
        breaches, reported = self.totals["true_breaches"], self.totals["reported_breaches"]
        return {
            **{f"{name}_per_cow_day": self.per_cow_day[name] for name in _RATES},
            "outside_fraction": self.per_cow_day["outside_s"] / DAY_S,
            "airtime_s_per_day": self.totals["airtime_s"] / self._on_days,
            "true_breaches": breaches,
            "reported_breaches": reported,
            "breach_report_delay_s": _ratio(self.totals["report_delay_s"], reported),
            "unreported_breach_fraction": _ratio(breaches - reported, breaches),
            "battery_days": self.battery_days,
            "worst_battery_days": self.worst_battery_days,
            "flat_fraction": self.per_cow_day["flat_s"] / DAY_S,
            "times_flat_per_cow_day": self.per_cow_day["times_flat"],
            "lowest_charge_fraction": self.lowest_charge_fraction,
            "mass_g": self.scenario.power.mass_g,
            "panel_mah_per_day": self._panel_mah_per_day,
            **{f"{part}_mah_per_day": mah for part, mah in self.energy_mah_per_day.items()},
            "usable_fraction": self._usable_fraction,
            "cows_at_fence": int(met_fence.sum()),
            "p_final": self._p_final,
            "p_fall_to_come": self._fall_to_come,
            "cow_days": self.cow_days,
            **(self.land.outcomes if self.land else {}),
        }

    @np.errstate(invalid="ignore", divide="ignore")
    def influences(self) -> dict[str, NDArray[np.float64]]:
        """Return each cow's part in the outcomes that depend on how cows respond.

        Returns
        -------
        dict
            For each outcome a value for each cow, whose mean varies by chance as the outcome does.
        """
        cow, outcomes, settling = self.by_cow, self.outcomes, self._settling
        mah = self.scenario.power.breakdown_mah(_usage(cow, self._on_days_by_cow))
        total_mah = np.asarray(sum(mah.values()))
        reported, breaches = cow["reported_breaches"], cow["true_breaches"]
        delay_s = cow["report_delay_s"] - outcomes["breach_report_delay_s"] * reported
        unreported = (1 - outcomes["unreported_breach_fraction"]) * breaches - reported
        found = {
            **{f"{name}_per_cow_day": cow[name] / self.days for name in (*_RATES, "times_flat")},
            **{f"{part}_mah_per_day": each + np.zeros(self.cows) for part, each in mah.items()},
            "outside_fraction": cow["outside_s"] / DAY_S / self.days,
            "flat_fraction": cow["flat_s"] / DAY_S / self.days,
            "airtime_s_per_day": cow["airtime_s"] / self._on_days_by_cow,
            "breach_report_delay_s": delay_s / reported.mean(),
            "unreported_breach_fraction": unreported / breaches.mean(),
            "battery_days": -self.battery_days * total_mah / total_mah.mean(),
            "p_final": settling.p_now,
            "p_fall_to_come": settling.p_now - settling.p_ahead,
        }
        return {name: np.where(np.isfinite(each), each, 0) for name, each in found.items()}

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take this result at face value."""
        found = list(caveats.about_scenario(self.scenario))
        found += caveats.about_response(self.scenario.response)
        if abs(self._fall_to_come) > caveats.MAX_FALL_TO_COME:
            is_falling = self._fall_to_come > 0 and not self.scenario.response.may_peak
            found.append(caveats.not_settled(abs(self._fall_to_come), is_falling))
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
            lines["from the panel"] = f"{self._panel_mah_per_day:.1f} mAh/day during the run"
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


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _shares(values: NDArray[np.float64]) -> list[float]:
    return list(values.round(4).tolist())  # which hides the schedule's bisection


def _usage(counts: dict[str, Any], days: Any) -> Usage:
    return Usage(
        gps_tracking_s=counts["gps_tracking_s"] / days,
        gps_cyclic_s=counts["gps_cyclic_s"] / days,
        gps_acquiring_s=counts["gps_acquiring_s"] / days,
        gps_stale_s=counts["gps_stale_s"] / days,
        uplinks=counts["uplinks"] / days,
        airtime_s=counts["airtime_s"] / days,
        downlink_s=counts["downlink_s"] / days,
        bursts=counts["cues"] / days,
        accelerometer_s=counts["accelerometer_s"] / days,
    )
