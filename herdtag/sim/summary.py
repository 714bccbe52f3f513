"""The one definition of each outcome, worked out for all the runs of a batch at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdtag.sim.batch import Batch
from herdtag.sim.battery import mean_harvest_mah_per_day
from herdtag.sim.clock import DAY_MS
from herdtag.sim.land.result import LandResult
from herdtag.sim.lifetime import project_lifetime
from herdtag.sim.settling import project_response
from herdtag.tag.config import DAY_S
from herdtag.tag.energy import Usage

_RATES = (
    *("breaches", "true_breaches", "cues", "turned", "given_up", "capped", "false_cues"),
    *("fixes", "uplinks"),
)
_LINK_COUNTS = ("uplinks", "uplinks_lost", "downlinks", "downlinks_lost")

_Columns = dict[str, NDArray[Any]]


class Summary:
    """A batch's results so far. Every array has a row for each run, whatever the other runs are.

    Attributes
    ----------
    by_cow, totals
        Each count, with a column for each cow, and summed over the herd.
    outcomes, by_day
        The figures that a sweep stores, and its series, with a column for each day.
    lands
        Each run's `LandResult`, if there is a farm.
    """

    def __init__(self, batch: Batch) -> None:
        self._power = batch.scenario.power
        self.runs, self.cows = batch.cows.shape
        self.days = batch.now_ms / DAY_MS
        self.cow_days = self.cows * self.days

        self.by_cow = _count_by_cow(batch)
        # In order, so that a total does not depend on how NumPy would pair the terms.
        self.totals = {name: each.cumsum(axis=1)[:, -1] for name, each in self.by_cow.items()}
        self._on_days = self.cow_days - self.totals["flat_s"] / DAY_S
        self._on_days_by_cow = (batch.now_ms / 1000 - self.by_cow["flat_s"]) / DAY_S
        self.usage = _usage(self.totals, self._on_days)
        self._mah_by_part = self._power.breakdown_mah(self.usage)
        self._mah_by_cow = self._power.breakdown_mah(_usage(self.by_cow, self._on_days_by_cow))
        self._settling = project_response(batch)
        self.by_day = self._compute_by_day(batch)
        self.outcomes = self._compute_outcomes(batch)
        self.lands = [
            LandResult(batch.farm, part.tables, batch.worlds[run]["land"], batch.now_ms)
            for run, part in enumerate(batch.parts)
            if batch.farm
        ]

    def _compute_by_day(self, batch: Batch) -> _Columns:
        daily = batch.daily
        cow_days = self.cows * np.minimum(self.days - np.arange(daily.shape[1]), 1.0)
        typical, worst = daily["typical_charge"].copy(), daily["worst_charge"].copy()
        if batch.now_ms % DAY_MS:  # the schedule has not closed the last day
            lowest = np.sort(batch.cows["battery"]["lowest_today"])
            typical[:, -1], worst[:, -1] = lowest[:, (self.cows - 1) // 2], lowest[:, 0]
        return {
            "true_breaches_by_day": daily["true_breaches"] / cow_days,
            "cues_by_day": daily["cues"] / cow_days,
            "cow_days_by_day": np.full(daily.shape, cow_days),
            "charge_by_day": typical.round(4),  # which hides the schedule's bisection
            "worst_charge_by_day": worst.round(4),
        }

    def _compute_outcomes(self, batch: Batch) -> _Columns:
        total, power = self.totals, self._power
        lifetime = project_lifetime(
            batch, *map(self._draw_ma, (self._mah_by_cow, self._mah_by_part))
        )
        lowest_seen = self.by_day["worst_charge_by_day"].min(axis=1)
        lowest_projected = [round(each, 4) for each in lifetime.lowest_projected_fraction.tolist()]
        breaches, reported = total["true_breaches"], total["reported_breaches"]
        met_fence = self.by_cow["cues"] + self.by_cow["true_breaches"] > 0
        p_final = self._settling.p_now.mean(axis=1)
        found = {
            **{f"{name}_per_cow_day": total[name] / self.cow_days for name in _RATES},
            "outside_fraction": total["outside_s"] / self.cow_days / DAY_S,
            "airtime_s_per_day": total["airtime_s"] / self._on_days,
            "true_breaches": breaches,
            "reported_breaches": reported,
            "breach_report_delay_s": _ratio(total["report_delay_s"], reported),
            "unreported_breach_fraction": _ratio(breaches - reported, breaches),
            "battery_days": lifetime.typical_days,
            "worst_battery_days": lifetime.worst_days,
            "flat_fraction": total["flat_s"] / self.cow_days / DAY_S,
            "times_flat_per_cow_day": total["times_flat"] / self.cow_days,
            "lowest_charge_fraction": np.minimum(lowest_seen, lowest_projected),
            "mass_g": power.mass_g,
            "panel_mah_per_day": [
                mean_harvest_mah_per_day(power, d, self.days) for d in batch.days
            ],
            **{f"{part}_mah_per_day": mah for part, mah in self._mah_by_part.items()},
            "usable_fraction": batch.usable_fraction,
            "cows_at_fence": met_fence.sum(axis=1),
            "p_final": p_final,
            "p_fall_to_come": p_final - self._settling.p_ahead.mean(axis=1),
            "cow_days": self.cow_days,
        }
        return {
            name: value if isinstance(value, np.ndarray) else np.full(self.runs, value)
            for name, value in found.items()
        }

    def _draw_ma(self, mah_by_part: dict[str, Any]) -> NDArray[np.float64]:
        return np.asarray((sum(mah_by_part.values()) - self._power.self_discharge_mah_per_day) / 24)

    @np.errstate(invalid="ignore", divide="ignore")
    def influences(self) -> _Columns:
        """Return each cow's part in the outcomes that depend on how cows respond.

        The mean of a run's row varies by chance as the outcome does.
        """
        cow, mah, settling = self.by_cow, self._mah_by_cow, self._settling
        outcome = {name: each[:, None] for name, each in self.outcomes.items()}
        total_mah = np.asarray(sum(mah.values()))
        reported, breaches = cow["reported_breaches"], cow["true_breaches"]
        delay_s = cow["report_delay_s"] - outcome["breach_report_delay_s"] * reported
        unreported = (1 - outcome["unreported_breach_fraction"]) * breaches - reported
        found = {
            **{f"{name}_per_cow_day": cow[name] / self.days for name in (*_RATES, "times_flat")},
            **{f"{part}_mah_per_day": np.full(breaches.shape, each) for part, each in mah.items()},
            "outside_fraction": cow["outside_s"] / DAY_S / self.days,
            "flat_fraction": cow["flat_s"] / DAY_S / self.days,
            "airtime_s_per_day": cow["airtime_s"] / self._on_days_by_cow,
            "breach_report_delay_s": delay_s / _herd_mean(reported),
            "unreported_breach_fraction": unreported / _herd_mean(breaches),
            "battery_days": -outcome["battery_days"] * total_mah / _herd_mean(total_mah),
            "p_final": settling.p_now,
            "p_fall_to_come": settling.p_now - settling.p_ahead,
        }
        return {name: np.where(np.isfinite(each), each, 0) for name, each in found.items()}


def split_runs(columns: _Columns) -> Iterator[dict[str, Any]]:
    """Yield each run's row of some arrays, as Python's own numbers and lists."""
    for row in zip(*(each.tolist() for each in columns.values()), strict=True):
        yield dict(zip(columns, row, strict=True))


def _count_by_cow(batch: Batch) -> _Columns:
    cows, scenario = batch.cows, batch.scenario
    tally, receiver, link = cows["tally"], cows["receiver"], cows["link"]
    tally = {name: tally[name].copy() for name in tally.dtype.names}
    flat_s = batch.flat_ms() / 1000
    return {
        "report_delay_s": tally.pop("report_delay_ms") / 1000,
        **tally,
        **{name: link[name].copy() for name in _LINK_COUNTS},
        "fixes": receiver["attempts"].copy(),
        "gps_tracking_s": receiver["tracking_ms"] / 1000,
        "gps_cyclic_s": receiver["cyclic_ms"] / 1000,
        "gps_acquiring_s": receiver["acquiring_ms"] / 1000,
        "gps_stale_s": cows["ephemeris"]["stale_ms"] / 1000,
        "accelerometer_s": scenario.controller.uses_accelerometer * (batch.now_ms / 1000 - flat_s),
        "airtime_s": link["uplinks"] * scenario.radio.uplink_s,
        "downlink_s": link["downlink_ms"] / 1000,
        "flat_s": flat_s,
        "times_flat": cows["battery"]["times_flat"].copy(),
        "outside_s": batch.outside_ms() / 1000,
        "walked_m": batch.walked_m(),
    }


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


def _ratio(part: NDArray[Any], whole: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(part / np.where(whole, whole, np.nan))


def _herd_mean(by_cow: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(by_cow.mean(axis=1, keepdims=True))
