"""Battery life, from what a tag does in a day and the currents of its parts."""

from dataclasses import dataclass
from typing import ClassVar

from herdtag.settings import Settings, setting

_GPS = "u-blox MAX-M10S, UBX-20035208 R01 (preliminary)"
_RADIO = "Semtech SX126x, Lora-net/SWL2001"
_ACCELEROMETER = "ST LIS2DW12 at 100 Hz, data sheet (second-hand)"
_SOUNDER = "piezo data sheets, upper value"


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What one tag does in a day. Arrays, one value a tag, work too."""

    gps_tracking_s: float = 0.0
    """The receiver stays on between close fixes."""
    gps_acquiring_s: float = 0.0
    """The receiver restarts for a fix after sleep."""
    uplinks: float = 0.0
    airtime_s: float = 0.0
    bursts: float = 0.0
    accelerometer_s: float = 0.0


@dataclass(frozen=True, kw_only=True)
class PowerModel(Settings):
    """The cell and the currents drawn from it. `PowerModel.keys()` gives each figure's source."""

    group: ClassVar[str] = "power"

    battery_mah: float = setting(150.0, "Usable charge of the cell", 1, 100_000)
    shelf_life_days: float = setting(3650.0, "Life of the cell if never drained", 1, 36_500)
    solar_mah_per_day: float = setting(0.0, "Mean charge from a panel", 0, 100_000)
    gps_acquiring_ma: float = setting(9.2, "Receiver, starting", 0, 500, source=_GPS)
    gps_tracking_ma: float = setting(8.2, "Receiver, tracking", 0, 500, source=_GPS)
    gps_backup_ua: float = setting(32.0, "Receiver, asleep", 0, 10_000, source=_GPS)
    ephemeris_s: float = setting(29.0, "Refreshing orbits: a cold start", 0, 600, source=_GPS)
    ephemeris_interval_s: float = setting(7200.0, "Time between refreshes", 600, 604_800)
    transmit_ma: float = setting(25.5, "Radio, sending at +14 dBm", 0, 2000, source=_RADIO)
    receive_ma: float = setting(4.6, "Radio, listening", 0, 500, source=_RADIO)
    receive_s: float = setting(0.1, "Both receive windows after an uplink", 0, 10)
    radio_sleep_ua: float = setting(0.6, "Radio, asleep", 0, 10_000, source=_RADIO)
    sounder_ma: float = setting(7.0, "Sounder", 0, 2000, source=_SOUNDER)
    burst_s: float = setting(1.0, "Length of a burst", 0, 60)
    accelerometer_ua: float = setting(5.0, "Accelerometer, if on", 0, 10_000, source=_ACCELEROMETER)
    classifier_ua: float = setting(5.0, "Microcontroller, classing its samples", 0, 10_000)
    processor_ua: float = setting(20.0, "Microcontroller and leakage, on average", 0, 100_000)

    def breakdown_mah(self, usage: Usage) -> dict[str, float]:
        """Return a day's charge for `gps`, `radio`, `sounder`, `accelerometer` and `sleep`."""
        refreshing_s = self.ephemeris_s * 86_400 / self.ephemeris_interval_s
        # A receiver that is tracking hears the orbits anyway.
        acquiring_s = usage.gps_acquiring_s + refreshing_s * (1 - usage.gps_tracking_s / 86_400)
        listening_s = usage.uplinks * self.receive_s
        asleep_ma = (self.gps_backup_ua + self.radio_sleep_ua + self.processor_ua) / 1000
        sensing_ma = (self.accelerometer_ua + self.classifier_ua) / 1000
        charge_mas = {
            "gps": usage.gps_tracking_s * self.gps_tracking_ma
            + acquiring_s * self.gps_acquiring_ma,
            "radio": usage.airtime_s * self.transmit_ma + listening_s * self.receive_ma,
            "sounder": usage.bursts * self.burst_s * self.sounder_ma,
            "accelerometer": usage.accelerometer_s * sensing_ma,
            "sleep": 86_400 * asleep_ma,
        }
        return {part: charge / 3600 for part, charge in charge_mas.items()}

    def daily_mah(self, usage: Usage) -> float:
        """Return the charge used in a day, before any solar input."""
        return sum(self.breakdown_mah(usage).values())

    def battery_days(self, usage: Usage) -> float:
        """Return how long a full cell lasts, at most its shelf life."""
        return self.days_at(self.daily_mah(usage))

    def days_at(self, daily_mah: float) -> float:
        """Return how long a full cell lasts when the tag uses this much a day."""
        drain_mah = daily_mah - self.solar_mah_per_day
        if drain_mah * self.shelf_life_days <= self.battery_mah:
            return self.shelf_life_days
        return self.battery_mah / drain_mah
