"""What came of one run."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from herdtag.errors import InputError
from herdtag.jit import Records
from herdtag.sim import caveats, log
from herdtag.sim.clock import DAY_MS
from herdtag.sim.herd import LOOKAHEAD_BURSTS, Herd
from herdtag.tag.config import DAY_S
from herdtag.tag.energy import Usage
from herdtag.words import counted

if TYPE_CHECKING:
    import pandas as pd


class SimResult:
    """The outcome of a herd's run so far. Advancing the herd further does not change it.

    `totals` sums each count over the herd, `per_cow_day` divides it by the cow-days, and
    `by_cow` holds it for each cow. `breaches` are those that tags declared; `true_breaches` are
    those that happened.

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

        tally, receiver = herd.cows["tally"], herd.cows["receiver"]
        tally = {name: tally[name].copy() for name in tally.dtype.names}
        config = self.scenario.controller
        tally["trial_frames"] *= config.sends_trial_log
        health_frames = np.full(self.cows, int(herd.now_ms / 1000 // config.health_interval_s))
        uplinks = tally["reports"] + tally["trial_frames"] + health_frames
        self.by_cow: dict[str, Any] = {
            **tally,
            "health_frames": health_frames,
            "uplinks": uplinks,
            "fixes": receiver["attempts"].copy(),
            "gps_tracking_s": receiver["tracking_ms"] / 1000,
            "gps_acquiring_s": receiver["acquiring_ms"] / 1000,
            "accelerometer_s": herd.cows["sensor"]["powered"] * (herd.now_ms / 1000),
            "airtime_s": uplinks * self.scenario.radio.uplink_s,
            "outside_s": herd.outside_ms() / 1000,
            "walked_m": herd.walked_m(),
        }
        self.totals: dict[str, float] = {
            name: sum(values.tolist()) for name, values in self.by_cow.items()
        }
        self.per_cow_day = {name: total / self.cow_days for name, total in self.totals.items()}

        heard, p_by_bursts = herd.cows["bursts_heard"], herd.p_by_bursts()
        self._p_final = float(p_by_bursts[heard].mean())
        self._fall_to_come = self._p_final - float(p_by_bursts[heard + LOOKAHEAD_BURSTS].mean())
        self._breaches_by_day = herd.breaches_by_day.copy()
        self._recorded = herd.recorded
        self._rows = herd.log_rows() if herd.recorded else None

    @property
    def usage(self) -> Usage:
        """What the average tag did in a day."""
        return _usage(self.totals, self.cow_days)

    @property
    def battery_days(self) -> float:
        """How long the cell would last at the herd's average draw."""
        return self.scenario.power.battery_days(self.usage)

    @property
    def worst_battery_days(self) -> float:
        """How long it would last on the cow whose tag drew most."""
        daily_mah = self.scenario.power.daily_mah(_usage(self.by_cow, self.days))
        return self.scenario.power.days_at(float(np.max(daily_mah)))

    @property
    def energy_mah_per_day(self) -> dict[str, float]:
        """The average tag's daily charge, by part."""
        return self.scenario.power.breakdown_mah(self.usage)

    @property
    def cow_days_by_day(self) -> list[float]:
        """The time simulated on each day. The last may be cut short."""
        return [self.cows * min(self.days - day, 1.0) for day in range(len(self._breaches_by_day))]

    @property
    def true_breaches_by_day(self) -> list[float]:
        """True breaches per cow-day on each day."""
        return list(map(float, self._breaches_by_day / self.cow_days_by_day))

    @functools.cached_property
    def outcomes(self) -> dict[str, float]:
        """The figures that a sweep stores for each run."""
        rates = ("breaches", "true_breaches", "cues", "turned", "given_up", "capped", "false_cues")
        met_fence = self.by_cow["cues"] + self.by_cow["true_breaches"] > 0
        return {
            **{f"{name}_per_cow_day": self.per_cow_day[name] for name in rates},
            "fixes_per_cow_day": self.per_cow_day["fixes"],
            "uplinks_per_cow_day": self.per_cow_day["uplinks"],
            "outside_fraction": self.per_cow_day["outside_s"] / DAY_S,
            "airtime_s_per_day": self.per_cow_day["airtime_s"],
            "battery_days": self.battery_days,
            "worst_battery_days": self.worst_battery_days,
            **{f"{part}_mah_per_day": mah for part, mah in self.energy_mah_per_day.items()},
            "usable_fraction": self.fence.usable_fraction(self.scenario.controller.warning_m),
            "cows_at_fence": int(met_fence.sum()),
            "p_final": self._p_final,
            "p_fall_to_come": self._fall_to_come,
            "cow_days": self.cow_days,
        }

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take this result at face value."""
        found = []
        if math.isinf(self.scenario.herd.return_after_s):
            found.append(caveats.NEVER_RETURNED)
        found += caveats.about_response(self.scenario.response)
        if self._fall_to_come > caveats.MAX_FALL_TO_COME:
            found.append(caveats.still_falling(self._fall_to_come))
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
        """Each cue, end of an episode, breach and return, at the cow's true position."""
        return log.events_table(self._rows_for("events"))

    @functools.cached_property
    def fixes(self) -> "pd.DataFrame":
        """Each GPS fix, beside the true position."""
        return log.fixes_table(self._rows_for("fixes"))

    @functools.cached_property
    def motions(self) -> "pd.DataFrame":
        """Each report of an accelerometer, beside what the cow was really doing."""
        return log.motions_table(self._rows_for("motions"))

    def report(self) -> str:
        """Return the result as a few lines of text."""
        total, rate = self.totals, self.per_cow_day
        solar_mah = self.scenario.power.solar_mah_per_day
        solar = f"{solar_mah:g} mAh/day solar" if solar_mah else "no solar"
        energy = dict(self.energy_mah_per_day)
        if not total["accelerometer_s"]:
            del energy["accelerometer"]
        parts = ", ".join(f"{part.replace('gps', 'GPS')} {mah:.2f}" for part, mah in energy.items())
        battery_days = f"{self.battery_days:.{1 if self.battery_days < 2 else 0}f}"
        lines = {
            "time outside fence": f"{self.outcomes['outside_fraction']:.2%}",
            "breach events": f"{total['breaches']}  ({rate['breaches']:.2f}/cow/day)",
            "cue bursts": f"{total['cues']}  ({rate['cues']:.1f}/cow/day)",
            "cues -> turned": f"{total['turned']}   cue episodes given up: {total['given_up']}",
            "cues while not closing": f"{total['false_cues']}  (false cues)",
            "GPS fixes": f"{rate['fixes']:.0f}/cow/day   uplinks {rate['uplinks']:.0f}/cow/day",
            f"est. battery ({solar})": f"{battery_days} days",
            "true breaches": f"{total['true_breaches']}  ({rate['true_breaches']:.2f}/cow/day)",
            "energy": f"{sum(energy.values()):.1f} mAh/day  ({parts})",
        }
        label = self.scenario.response.label
        days = f"{round(self.days, 6):.12g} {'day' if self.days == 1 else 'days'}"
        title = f"{counted(self.cows, 'cow')} x {days}, response model = {label}"
        return "\n".join([title, *(f"  {name:<23} {text}" for name, text in lines.items())])

    def __repr__(self) -> str:
        return self.report()

    def _rows_for(self, table: str) -> Records:
        if table not in self._recorded:
            raise InputError(f"This run kept no {table}. Run it with record=True.")
        return self._rows


def _usage(counts: dict[str, Any], days: float) -> Usage:
    return Usage(
        gps_tracking_s=counts["gps_tracking_s"] / days,
        gps_acquiring_s=counts["gps_acquiring_s"] / days,
        uplinks=counts["uplinks"] / days,
        airtime_s=counts["airtime_s"] / days,
        bursts=counts["cues"] / days,
        accelerometer_s=counts["accelerometer_s"] / days,
    )
