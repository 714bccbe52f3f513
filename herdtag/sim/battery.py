"""Each tag's charge: drained by its work, refilled by its panel, and cut off when it is flat."""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, Records, called, hot_kernel, inlined, new_record, struct
from herdtag.sim.clock import DAY_MS, HOUR_MS, NEVER_MS
from herdtag.tag.energy import RATED_C, PowerModel, Usage

POWER_PARAMS = struct(
    capacity_mah="f8",
    restart_mah="f8",
    fuel_gauge="?",
    has_panel="?",
    replace_after_ms="i8",
    shelf_life_ms="i8",
    cold_loss_per_c="f8",
    min_charging_c="f8",
    max_charging_c="f8",
    panel_ma_per_w_per_m2="f8",
    steady_ma="f8",  # into the cell, less its self-discharge, whether or not the tag is on
    # What the cell gives for each unit of work.
    on_mah_per_ms="f8",
    tracking_mah_per_ms="f8",
    cyclic_mah_per_ms="f8",
    acquiring_mah_per_ms="f8",
    stale_mah_per_ms="f8",  # negative
    downlink_mah_per_ms="f8",
    uplink_mah="f8",
    burst_mah="f8",
)

BATTERY = struct(
    charge_mah="f8",
    drawn_mah="f8",  # by all of the tag's work, up to the last update
    is_flat="?",
    flat_since_ms="i8",
    flat_ms="i8",  # in the spells that have ended
    first_flat_ms="i8",
    replace_at_ms="i8",  # kept through restarts, which a warm or sunny hour brings
    times_flat="i8",
    lowest_today="f8",  # usable charge, as a share of the capacity
)

_MOST_UNUSABLE = 0.9  # however cold it is


def new_power_params(power: PowerModel, uplink_s: float, uses_accelerometer: bool) -> Record:
    """Return the power settings as a record for compiled code."""
    idle = {"accelerometer_s": DAY_MS / 1000 * uses_accelerometer}
    idle_mah = power.daily_mah(Usage(**idle))

    def cost_mah(**work: float) -> float:
        return power.daily_mah(Usage(**idle, **work)) - idle_mah

    return new_record(
        POWER_PARAMS,
        capacity_mah=power.battery_mah,
        restart_mah=power.restart_fraction * power.battery_mah,
        fuel_gauge=power.fuel_gauge,
        # A cell that is changed at once has no dark spell to last through.
        has_panel=power.replace_after_s > 0 and power.panel_cm2 + power.solar_mah_per_day > 0,
        replace_after_ms=round(min(1000 * power.replace_after_s, NEVER_MS)),
        shelf_life_ms=round(power.shelf_life_days * DAY_MS),
        cold_loss_per_c=power.cold_loss_per_c,
        min_charging_c=power.min_charging_c,
        max_charging_c=power.max_charging_c,
        panel_ma_per_w_per_m2=power.panel_ma_per_w_per_m2,
        steady_ma=(power.solar_mah_per_day - power.self_discharge_mah_per_day) / 24,
        on_mah_per_ms=(idle_mah - power.self_discharge_mah_per_day) / DAY_MS,
        tracking_mah_per_ms=cost_mah(gps_tracking_s=1) / 1000,
        cyclic_mah_per_ms=cost_mah(gps_cyclic_s=1) / 1000,
        acquiring_mah_per_ms=cost_mah(gps_acquiring_s=1) / 1000,
        stale_mah_per_ms=cost_mah(gps_stale_s=1) / 1000,
        downlink_mah_per_ms=cost_mah(downlink_s=1) / 1000,
        uplink_mah=cost_mah(uplinks=1, airtime_s=uplink_s),
        burst_mah=cost_mah(bursts=1),
    )


@inlined
def init_battery(battery: Record, power: Record) -> None:
    """Start with a full cell."""
    battery.charge_mah, battery.lowest_today = power.capacity_mah, 1.0
    battery.first_flat_ms = battery.replace_at_ms = NEVER_MS


@inlined
def conditions_at(power: Record, days: Records, time_ms: int) -> tuple[float, float]:
    """Return the panel's current in mA, and the mAh that the cold makes unusable, in some hour."""
    day, hour = days[time_ms // DAY_MS % len(days)], time_ms // HOUR_MS % 24
    temperature_c = day.temperature_c[hour]
    may_charge = power.min_charging_c <= temperature_c <= power.max_charging_c
    panel_ma = power.panel_ma_per_w_per_m2 * day.irradiance_w_per_m2[hour] if may_charge else 0.0
    unusable = min(power.cold_loss_per_c * max(RATED_C - temperature_c, 0.0), _MOST_UNUSABLE)
    return panel_ma, unusable * power.capacity_mah


@called
def update_charge(
    cow: Record, power: Record, panel_ma: float, unusable_mah: float, now_ms: int, step_ms: int
) -> bool:
    """Account for the step that has just ended. Return whether the tag must go off, or come on."""
    battery, was_flat = cow.battery, cow.battery.is_flat
    drawn_mah = _drawn_mah(cow, power, now_ms)
    gained_mah = (panel_ma + power.steady_ma) * (step_ms / HOUR_MS) + battery.drawn_mah - drawn_mah
    before_mah, battery.drawn_mah = battery.charge_mah, drawn_mah
    usable_mah = min(before_mah + gained_mah, power.capacity_mah) - unusable_mah

    if usable_mah <= 0 and not was_flat:
        battery.is_flat, battery.flat_since_ms = True, now_ms
        battery.times_flat += 1
        battery.replace_at_ms = min(battery.replace_at_ms, now_ms + power.replace_after_ms)
        lasted = _share_lasted(before_mah - unusable_mah, gained_mah)
        battery.first_flat_ms = min(battery.first_flat_ms, now_ms - int((1 - lasted) * step_ms))
    battery.charge_mah = max(usable_mah + unusable_mah, 0.0)
    battery.lowest_today = min(battery.lowest_today, max(usable_mah, 0.0) / power.capacity_mah)

    is_replaced = now_ms >= battery.replace_at_ms
    if is_replaced:
        battery.charge_mah, battery.replace_at_ms = power.capacity_mah, NEVER_MS
    if battery.is_flat and (
        is_replaced or usable_mah >= min(power.restart_mah, power.capacity_mah - unusable_mah)
    ):
        battery.is_flat = False
        battery.flat_ms += now_ms - battery.flat_since_ms
    if power.fuel_gauge:
        cow.tag.given.has_panel = power.has_panel
        usable_percent = 100 * max(battery.charge_mah - unusable_mah, 0.0) / power.capacity_mah
        cow.tag.given.discharge_percent = 100 - int(usable_percent)
    return bool(battery.is_flat != was_flat)


@hot_kernel
def project_charges(
    power: Record,
    days: Records,
    from_ms: int,
    charge_mah: NDArray[np.float64],
    draw_ma: NDArray[np.float64],
    flat_ms: NDArray[np.float64],
    lowest_mah: NDArray[np.float64],
) -> None:
    """Fill in `flat_ms` and `lowest_mah` for one tag of each run, unless it has been flat."""
    for run in range(len(days)):
        if flat_ms[run] >= NEVER_MS:
            flat_ms[run], lowest_mah[run] = _project_charge(
                power, days[run], from_ms, charge_mah[run], draw_ma[run]
            )


@inlined
def _project_charge(
    power: Record, days: Records, from_ms: int, charge_mah: float, draw_ma: float
) -> tuple[float, float]:
    """Return when a tag with a steady draw first runs flat, and its lowest usable mAh until then.

    The time is infinity if the tag outlasts its cell.
    """
    lowest_mah = math.inf
    now_ms, cycle_end_ms, last_cycle_mah = from_ms, from_ms + len(days) * DAY_MS, charge_mah
    while now_ms < power.shelf_life_ms:
        step_ms = min(HOUR_MS - now_ms % HOUR_MS, cycle_end_ms - now_ms)
        panel_ma, unusable_mah = conditions_at(power, days, now_ms)
        gained_mah = (panel_ma + power.steady_ma - draw_ma) * (step_ms / HOUR_MS)
        if charge_mah + gained_mah <= unusable_mah:
            return now_ms + step_ms * _share_lasted(charge_mah - unusable_mah, gained_mah), 0.0
        charge_mah, now_ms = min(charge_mah + gained_mah, power.capacity_mah), now_ms + step_ms
        lowest_mah = min(lowest_mah, charge_mah - unusable_mah)
        if now_ms == cycle_end_ms:
            if charge_mah >= last_cycle_mah:  # so the same weather will never do worse
                break
            cycle_end_ms, last_cycle_mah = now_ms + len(days) * DAY_MS, charge_mah
    return math.inf, lowest_mah


def mean_harvest_mah_per_day(power: PowerModel, days: Records, run_days: float) -> float:
    """Return what the panel offered the cell over a run, whether or not there was room for it."""
    if not power.panel_cm2:
        return 0.0
    temperature_c = days["temperature_c"]
    may_charge = (power.min_charging_c <= temperature_c) & (temperature_c <= power.max_charging_c)
    hourly = np.resize(days["irradiance_w_per_m2"] * may_charge, math.ceil(24 * run_days))
    return 24 * power.panel_ma_per_w_per_m2 * float(hourly.mean(dtype=float))


@inlined
def _share_lasted(usable_mah: float, gained_mah: float) -> float:
    """Return how far through a step the charge ran out."""
    return usable_mah / -gained_mah if usable_mah > 0 else 0.0


@inlined
def _drawn_mah(cow: Record, power: Record, now_ms: int) -> float:
    battery, receiver = cow.battery, cow.receiver
    on_ms = (battery.flat_since_ms if battery.is_flat else now_ms) - battery.flat_ms
    return float(
        on_ms * power.on_mah_per_ms
        + receiver.tracking_ms * power.tracking_mah_per_ms
        + receiver.cyclic_ms * power.cyclic_mah_per_ms
        + receiver.acquiring_ms * power.acquiring_mah_per_ms
        + cow.ephemeris.stale_ms * power.stale_mah_per_ms
        + cow.link.downlink_ms * power.downlink_mah_per_ms
        + cow.link.uplinks * power.uplink_mah
        + cow.tally.cues * power.burst_mah
    )
