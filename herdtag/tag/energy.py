"""A tag's power budget: the currents of its parts, its cell and its panel."""

import math
from dataclasses import dataclass
from typing import ClassVar

from herdtag.errors import InputError
from herdtag.settings import Settings, setting

RATED_C = 20.0
"""The temperature at which a cell gives all of its charge."""

YEAR_DAYS = 365

RESERVE_FRACTION = 0.2
"""The share of its charge that a well-sized cell keeps, for a worse year and for ageing."""

_GPS = "u-blox MAX-M10S, UBX-20035208 R01 (preliminary)"
_GPS_MANUAL = "u-blox MAX-M10S integration manual, 2.7.2"
_RADIO = "Semtech SX126x, Lora-net/SWL2001"
_ACCELEROMETER = "ST LIS2DW12 at 100 Hz, data sheet (second-hand)"
_SOUNDER = "piezo data sheets, upper value"
_CELL = "Li-polymer data sheets: GMB371042, BAK LP-503759"

_DAY_S = 86_400
_MONTH_DAYS = 30


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What one working tag does in a day. Arrays, one value a tag, work too."""

    gps_tracking_s: float = 0.0
    """The receiver runs continuously between very close fixes."""
    gps_cyclic_s: float = 0.0
    """The receiver tracks at low power between close fixes."""
    gps_acquiring_s: float = 0.0
    """The receiver restarts for a fix after sleep."""
    uplinks: float = 0.0
    airtime_s: float = 0.0
    downlink_s: float = 0.0
    """The radio receives a downlink."""
    bursts: float = 0.0
    accelerometer_s: float = 0.0
    gps_stale_s: float = 0.0
    """A refresh of the ephemeris is overdue, and the tag puts it off."""


@dataclass(frozen=True, kw_only=True)
class PowerModel(Settings):
    """The cell, the panel and the currents drawn.

    Its parameters are the `power.*` keys. `herdtag keys power` describes each, with its source.
    """

    group: ClassVar[str] = "power"

    battery_mah: float = setting(150.0, "Usable charge of the cell at 20 °C", 1, 100_000)
    replace_after_s: float = setting(
        math.inf,
        "Time from a cell's first running flat until it is changed for a full one",
        0,
        3650 * _DAY_S,
        never=True,
    )
    restart_fraction: float = setting(
        0.05, "Share of full charge at which a flat tag restarts", 1e-4, 1
    )
    fuel_gauge: bool = setting(True, "Let the tag read its charge, and so save what is left")
    shelf_life_days: float = setting(
        3650.0, "Life of the cell. A tag that outlasts it never runs flat", 1, 36_500
    )
    cell_v: float = setting(3.7, "Mean voltage of the cell", 1, 12, source=_CELL)
    cell_g_per_mah: float = setting(
        0.019, "Mass of the cell for each mAh of capacity", 0, 1, source=_CELL
    )
    cold_loss_per_c: float = setting(
        0.01, "Share of the cell that is unusable for each degree under 20 °C", 0, 0.1
    )
    min_charging_c: float = setting(
        0.0, "Lowest temperature at which the cell charges", -100, 100, source=_CELL
    )
    max_charging_c: float = setting(
        45.0, "Highest temperature at which the cell charges", -100, 100, source=_CELL
    )
    self_discharge_per_month: float = setting(
        0.02, "Share of full charge that an idle cell loses in 30 days", 0, 1
    )
    supply_v: float = setting(
        3.0, "Voltage at which the tag's electronics draw their currents", 1, 12
    )
    regulator_efficiency: float = setting(
        0.8, "Share of the cell's power that the regulator passes to the tag's electronics", 0.1, 1
    )

    panel_cm2: float = setting(0.0, "Area of the solar panel", 0, 10_000)
    panel_efficiency: float = setting(0.2, "Share of sunlight that the panel turns to power", 0, 1)
    panel_exposure: float = setting(
        0.25, "The panel's sunlight over level ground's, after angle, shade and dirt", 0, 2
    )
    charger_efficiency: float = setting(0.85, "Share of the panel's power that is stored", 0, 1)
    panel_g_per_cm2: float = setting(0.35, "Mass of each cm² of panel, with its cover", 0, 100)
    solar_mah_per_day: float = setting(
        0.0, "Steady charge added to the cell each day, whatever the weather", 0, 100_000
    )

    gps_acquiring_ma: float = setting(
        9.2, "Current of the GPS receiver while it starts", 0, 500, source=_GPS
    )
    gps_tracking_ma: float = setting(
        8.2, "Current of the GPS receiver in continuous tracking", 0, 500, source=_GPS
    )
    gps_cyclic_ma: float = setting(4.1, "Current of the GPS receiver in cyclic tracking", 0, 500)
    gps_backup_ua: float = setting(
        32.0, "Current of the GPS receiver while asleep", 0, 10_000, source=_GPS
    )
    ephemeris_s: float = setting(
        29.0, "Time that the GPS receiver takes to refresh its orbit data", 0, 600, source=_GPS
    )
    ephemeris_interval_s: float = setting(
        1800.0, "Time between refreshes of the GPS orbit data", 600, 604_800, source=_GPS_MANUAL
    )
    transmit_ma: float = setting(
        25.5, "Current of the radio while sending at +14 dBm", 0, 2000, source=_RADIO
    )
    receive_ma: float = setting(4.6, "Current of the radio while listening", 0, 500, source=_RADIO)
    receive_s: float = setting(
        0.1, "Time that the radio listens after an uplink, in both windows", 0, 10
    )
    radio_sleep_ua: float = setting(
        0.6, "Current of the radio while asleep", 0, 10_000, source=_RADIO
    )
    sounder_ma: float = setting(
        7.0, "Current of the sounder during a burst", 0, 2000, source=_SOUNDER
    )
    burst_s: float = setting(1.0, "Length of a burst of sound", 0, 60)
    accelerometer_ua: float = setting(
        5.0, "Current of the accelerometer while it is on", 0, 10_000, source=_ACCELEROMETER
    )
    classifier_ua: float = setting(
        5.0, "Extra current of the microcontroller for classifying motion", 0, 10_000
    )
    processor_ua: float = setting(
        20.0, "Mean current of the microcontroller, with leakage", 0, 100_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_charging_c > self.max_charging_c:
            raise InputError(
                f"power.min_charging_c={self.min_charging_c:g} is above "
                f"power.max_charging_c={self.max_charging_c:g}. Lower the first."
            )

    @property
    def mass_g(self) -> float:
        """The mass of the cell and the panel."""
        return self.battery_mah * self.cell_g_per_mah + self.panel_cm2 * self.panel_g_per_cm2

    @property
    def self_discharge_mah_per_day(self) -> float:
        """What the cell loses by itself."""
        return self.battery_mah * self.self_discharge_per_month / _MONTH_DAYS

    @property
    def panel_ma_per_w_per_m2(self) -> float:
        """The charging current for each W/m² of sunlight on level ground."""
        share = self.panel_exposure * self.panel_efficiency * self.charger_efficiency
        return 1000 * self.panel_cm2 / 10_000 * share / self.cell_v

    def breakdown_mah(self, usage: Usage) -> dict[str, float]:
        """Return where a day's charge goes.

        Parameters
        ----------
        usage
            What the tag does in a day.

        Returns
        -------
        dict
            The mAh that `gps`, `radio`, `sounder`, `accelerometer` and `sleep` draw, and the
            `losses`: what the regulator and self-discharge take from the cell besides.
        """
        refreshing_s = self.ephemeris_s * _DAY_S / self.ephemeris_interval_s
        # Continuous tracking hears the orbits anyway. Cyclic tracking does not.
        spared = (usage.gps_tracking_s + usage.gps_stale_s) / _DAY_S
        acquiring_s = usage.gps_acquiring_s + refreshing_s * (1 - spared)
        listening_s = usage.uplinks * self.receive_s + usage.downlink_s
        asleep_ma = (self.gps_backup_ua + self.radio_sleep_ua + self.processor_ua) / 1000
        sensing_ma = (self.accelerometer_ua + self.classifier_ua) / 1000
        charge_mas = {
            "gps": usage.gps_tracking_s * self.gps_tracking_ma
            + usage.gps_cyclic_s * self.gps_cyclic_ma
            + acquiring_s * self.gps_acquiring_ma,
            "radio": usage.airtime_s * self.transmit_ma + listening_s * self.receive_ma,
            "sounder": usage.bursts * self.burst_s * self.sounder_ma,
            "accelerometer": usage.accelerometer_s * sensing_ma,
            "sleep": _DAY_S * asleep_ma,
        }
        parts = {part: charge / 3600 for part, charge in charge_mas.items()}
        excess = self.supply_v / (self.cell_v * self.regulator_efficiency) - 1
        return parts | {"losses": excess * sum(parts.values()) + self.self_discharge_mah_per_day}

    def daily_mah(self, usage: Usage) -> float:
        """Return the mAh that this `usage` takes from the cell in a day, before any charging.

        Parameters
        ----------
        usage
            What the tag does in a day.

        Returns
        -------
        float
            The sum of `breakdown_mah`.
        """
        return sum(self.breakdown_mah(usage).values())

    def battery_days(self, usage: Usage) -> float:
        """Return the days that a full cell lasts under this `usage`, as `days_at` does.

        Parameters
        ----------
        usage
            What the tag does in a day.

        Returns
        -------
        float
            Days, or infinity if it outlasts `shelf_life_days`.
        """
        return self.days_at(self.daily_mah(usage))

    def days_at(self, daily_mah: float) -> float:
        """Return how long a full cell lasts on the bench: at 20 °C, and with no light on its panel.

        Parameters
        ----------
        daily_mah
            What the tag takes from the cell in a day.

        Returns
        -------
        float
            Days, or infinity if it outlasts `shelf_life_days`.
        """
        drain_mah = daily_mah - self.solar_mah_per_day
        if drain_mah * self.shelf_life_days <= self.battery_mah:
            return math.inf
        return self.battery_mah / drain_mah


def format_parts(cell_mah: float | None, panel_cm2: float | None) -> str:
    """Name a cell and a panel, whose sizes may be unknown.

    >>> format_parts(286, 8.23), format_parts(150, 0)
    ('286 mAh with 8.23 cm² of panel', '150 mAh with no panel')
    """
    if cell_mah is None or panel_cm2 is None:
        return "its cell and panel"
    panel = f"{panel_cm2:g} cm² of panel" if panel_cm2 else "no panel"
    return f"{cell_mah:g} mAh with {panel}"
