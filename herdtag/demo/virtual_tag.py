"""What one tag sends, and what it does with a downlink or after a reset.

The tag's guard, controller, battery and radio link are the simulator's, on its cow.
"""

import dataclasses
import math
from typing import Any

from herdtag.demo.client import Downlink
from herdtag.demo.herd import DemoHerd
from herdtag.demo.pasture import LocalFrame
from herdtag.errors import InputError, warn
from herdtag.sim import Fence, Herd, battery, log
from herdtag.sim.clock import MINUTE_MS, NEVER_MS
from herdtag.sim.movement import new_pasture
from herdtag.sim.vitals import Vitals
from herdtag.tag import events, guard, wire
from herdtag.tag.config import KINDS, Config, get_key_and_scale
from herdtag.tag.fence import MAX_COORDINATE_M
from herdtag.tag.radio import region_named
from herdtag.tag.trial_mode import LONGEST_FRAME_GAP_S
from herdtag.tag.wire.uplinks import Uplink

_BURSTS = events.CUE | events.SHAM
_OUTBOX_BITS = sum(events.NAMES)
LOG_BITS = _OUTBOX_BITS | log.FIX | log.RAN_FLAT | log.RESTARTED
"""What a tag needs the herd to log."""

_FRAME_TIMEOUT_MS = 1000 * (LONGEST_FRAME_GAP_S + 1)
_EMPTY_REPORT = wire.Report()
_MAX_UPLINK_MS = 1975  # as in firmware/src/device.c

# To a tag, any fence beyond the simulator's reach is like this one: the cow is far outside it.
_FAR_FENCE = Fence([(0, MAX_COORDINATE_M), (9, MAX_COORDINATE_M), (0, MAX_COORDINATE_M - 9)])


class _Outbox(wire.Outbox):
    """An outbox that can be reset. The link keeps the duty cycle, so it is told of no airtime."""

    def restart(self, free_ms: int) -> None:
        """Keep what the firmware's checkpoint holds: the counters and the unsent events."""
        self.free_ms, self.report_due, self.health = free_ms, True, None
        self._waiting_since_ms, self._in_episode = -1, False
        self._bursts.clear()

    def cancel_episode(self) -> None:
        """Have the next burst open an episode."""
        self._in_episode = False


class _HealthSensors:
    """Sums up one cow's readings at each heartbeat, or each `controller.health_interval_s`."""

    def __init__(self, herd: Herd, vitals: Vitals, animal: int) -> None:
        self._vitals, self._animal = vitals, animal
        self._interval_ms = round(1000 * _built_in_health_interval_s(herd))
        self._sequence = 0
        # Staggered as the reports are.
        self.due_ms = self._interval_ms - self._interval_ms * animal // len(herd.cows)
        if self.due_ms < MINUTE_MS:
            self.due_ms += self._interval_ms

    def restart(self, now_ms: int) -> None:
        """Start a new period, which leaves out the time that the tag was off."""
        self._vitals.read([self._animal])
        self._sequence, self.due_ms = 0, now_ms + self._interval_ms

    def set_interval(self, interval_s: float, now_ms: int) -> None:
        """Start a period of a new length, which may be endless."""
        if math.isinf(interval_s) and self._interval_ms < NEVER_MS:
            warn("Settings with no health_interval_s stop a tag's health summaries.")
        self._vitals.read([self._animal])
        self._interval_ms = round(min(1000 * interval_s, NEVER_MS))
        self.due_ms = now_ms + self._interval_ms

    def read_summary(self) -> wire.Health:
        """Summarise the readings since the last summary. Call it at `due_ms`."""
        self.due_ms += self._interval_ms
        self._sequence += 1
        period_min, activity_mg, rumination_min, temperature_c = (
            each.item() for each in self._vitals.read([self._animal])
        )
        return wire.Health(
            sequence=self._sequence % 256,
            period_min=round(period_min),
            activity_mg=round(activity_mg),
            rumination_min=min(round(rumination_min), round(period_min)),
            mean_temperature_c=temperature_c,
        )


class VirtualTag:
    """Turns what the guard did into uplinks, and downlinks into its fence and settings."""

    def __init__(
        self, herd: DemoHerd, animal: int, frame: LocalFrame, vitals: Vitals | None = None
    ) -> None:
        self.id = f"tag-{animal + 1:02}"
        self.animal = animal
        self.fence_id = 0
        self.link = herd.cows[animal]["link"]
        self.due_ms = 0
        """The tag has nothing to send before this."""
        self._herd, self._frame = herd, frame
        self._sensors = _HealthSensors(herd, vitals, animal) if vitals else None
        self._guard = herd.cows[animal]["tag"]
        self._battery = herd.cows[animal]["battery"]
        self._outbox = _Outbox(trial_log=herd.scenario.controller.sends_trial_log)
        self._outbox.report_due = True  # at switch-on
        self._fence_parts = wire.Assembler(wire.FENCE_PORT)
        self._settings_parts = wire.Assembler(wire.SETTINGS_PORT)
        self._fix_cm: tuple[int, int] | None = None
        self._frame_closes_ms = 0
        # Every guard starts at once, so their own routine reports would all come in one tick.
        self._interval_ms = int(self._guard["limits"]["report_interval_ms"])
        self._routine_ms = self._interval_ms - self._interval_ms * animal // len(herd.cows)

    @property
    def is_flat(self) -> bool:
        """Whether the tag is off for want of charge."""
        return bool(self._battery["is_flat"])

    @property
    def counts(self) -> tuple[int, int]:
        """The cues and turns that a report would now give."""
        return self._outbox.cues % 256, self._outbox.turns % 256

    def queue_report(self) -> None:
        """Report at the next chance, without waiting for the heartbeat."""
        self._outbox.report_due = True

    def record_event(self, time_ms: int, happened: int, fix_x_cm: int, fix_y_cm: int) -> None:
        """Queue what one row of the herd's log says, from the tick that has just ended."""
        if happened & log.RAN_FLAT:
            self.due_ms = NEVER_MS
        if happened & log.RESTARTED:
            self._restart(time_ms)
        if happened & log.FIX and not happened & events.REJECTED:
            self._fix_cm = fix_x_cm, fix_y_cm
        if happened & _OUTBOX_BITS:
            self.due_ms = self._herd.now_ms
            if happened & _BURSTS:
                self._frame_closes_ms = time_ms + _FRAME_TIMEOUT_MS
            happened &= ~events.UPLINK
            self._outbox.report_due |= bool(happened & events.REPORTED_AT_ONCE)
            # An event that goes at the end of its own tick has not had to wait.
            self._outbox.note(happened, time_ms if happened & _BURSTS else self.due_ms)

    def send(self) -> Uplink | None:
        """Return what goes on the air now, if anything."""
        now_ms, outbox = self._herd.now_ms, self._outbox
        if self.is_flat:
            return None
        while now_ms >= self._routine_ms:
            outbox.report_due = True
            self._routine_ms += self._interval_ms
        if self._sensors and now_ms >= self._sensors.due_ms:
            outbox.health = self._sensors.read_summary()
        is_scoring = bool(self._guard["trial"]["score_at_ms"])
        free_ms = self._free_ms()
        if (
            now_ms < free_ms
            or outbox.next_uplink(_EMPTY_REPORT, now_ms, scoring=is_scoring) is None
        ):
            summary_ms = self._sensors.due_ms if self._sensors else NEVER_MS
            times_ms = (free_ms, self._frame_closes_ms, self._routine_ms, summary_ms)
            self.due_ms = min(each for each in times_ms if each > now_ms)
            return None
        uplink = outbox.next_uplink(self._status(), now_ms, scoring=is_scoring)
        outbox.sent(uplink, now_ms, airtime_ms=0)
        return uplink

    def flush_next(self, earliest_ms: int) -> tuple[int, Uplink] | None:
        """At the end of a run, return when the next queued uplink can go, and that uplink."""
        time_ms = max(earliest_ms, self._free_ms())
        uplink = self._outbox.next_uplink(self._status(), time_ms)
        if uplink is None:
            # No burst will join the last frame. Close it as waiting would, but send it now.
            uplink = self._outbox.next_uplink(_EMPTY_REPORT, time_ms + _FRAME_TIMEOUT_MS)
            if isinstance(uplink, wire.TrialLog):
                early_s = _FRAME_TIMEOUT_MS // 1000
                bursts = (burst._replace(age_s=burst.age_s - early_s) for burst in uplink.bursts)
                uplink = dataclasses.replace(uplink, bursts=tuple(bursts))
        if uplink is None or self.is_flat:
            return None
        self._outbox.sent(uplink, time_ms, airtime_ms=0)
        return time_ms, uplink

    def receive(self, downlink: Downlink) -> None:
        """Take a fragment. With more pending, report again to open another window."""
        self._outbox.report_due |= downlink.more_pending
        try:
            if downlink.port == wire.FENCE_PORT:
                if (body := self._fence_parts.add(downlink.payload)) is not None:
                    self._apply_fence(wire.FenceMessage.decode(body))
            elif downlink.port == wire.SETTINGS_PORT and (
                (body := self._settings_parts.add(downlink.payload)) is not None
            ):
                self._apply_settings(wire.SettingsMessage.decode(body))
        except (wire.DecodeError, InputError) as error:
            reason = error.message if isinstance(error, InputError) else str(error)
            warn("A tag refused a downlink: ", reason)

    def _free_ms(self) -> int:
        return max(int(self.link["free_ms"]), self._outbox.free_ms)

    def _restart(self, time_ms: int) -> None:
        """Do as `ht_device_start` does. The simulator has restarted the guard."""
        silence_ratio = region_named(self._herd.scenario.radio.region).silence_ratio
        # It cannot know that it was not sending when it went off.
        self._outbox.restart(free_ms=time_ms + _MAX_UPLINK_MS * silence_ratio)
        self._fence_parts.restart()
        self._settings_parts.restart()
        self._fix_cm = None
        self.due_ms, self._routine_ms = time_ms, time_ms + self._interval_ms
        if self._sensors:
            self._sensors.restart(time_ms)

    def _apply_fence(self, message: wire.FenceMessage) -> None:
        if not message.rings:
            self._herd.set_fence(None, self.animal)
        elif fence := self._frame.to_fence(message):
            self._herd.set_fence(fence, self.animal, bring_back=_has_room_for_cows(fence))
        else:
            warn(f"Fence {message.fence_id} is too far away for anyone to bring the cows to it.")
            self._herd.set_fence(_FAR_FENCE, self.animal, bring_back=False)
        self.fence_id = message.fence_id
        self._fence_parts.revision = self._fence_parts.arriving
        self._outbox.report_due = True

    def _apply_settings(self, message: wire.SettingsMessage) -> None:
        config, now_ms = _changed_by(message, self._herd.scenario.controller), self._herd.now_ms
        self._herd.set_config(config, self.animal)
        self._interval_ms = int(self._guard["limits"]["report_interval_ms"])
        self._routine_ms = min(self._routine_ms, now_ms + self._interval_ms)
        if not self._sensors:
            if math.isfinite(config.health_interval_s):
                warn("Only herd=social has health sensors, so health_interval_s does nothing.")
        elif "health_interval_ms" in message.changes:
            self._sensors.set_interval(config.health_interval_s, now_ms)
        else:
            self._sensors.set_interval(_built_in_health_interval_s(self._herd), now_ms)
        self._settings_parts.revision = self._settings_parts.arriving
        self._outbox.cancel_episode()
        self._outbox.trial_log, self._outbox.report_due = config.sends_trial_log, True

    def _status(self) -> wire.Report:
        lat = lon = None
        flags = wire.FLAG_FENCE_ACK * self._fence_parts.is_current
        flags |= wire.FLAG_SETTINGS_ODD * ((self._settings_parts.revision or 0) % 2)
        if self._fix_cm:
            lat, lon = map(float, self._frame.projection.to_degrees(*self._fix_cm))
            tried_ms = self._herd.cows[self.animal]["receiver"]["last_attempt_ms"]
            flags |= wire.FLAG_STALE_FIX * bool(tried_ms > self._guard["last_fix_ms"])
        return wire.Report(
            lat=lat,
            lon=lon,
            battery_percent=self._battery_percent(),
            state=self._state(),
            flags=flags,
            fence_id=self.fence_id,
        )

    def _battery_percent(self) -> int:
        """Return the charge that is usable at the present temperature. Only a flat cell reads 0."""
        herd, power = self._herd, self._herd.world["power"]
        _, unusable_mah = battery.conditions_at(power, herd.days, herd.now_ms)
        usable = (self._battery["charge_mah"] - unusable_mah) / power["capacity_mah"]
        return 0 if self.is_flat else min(max(math.ceil(100 * usable), 1), 100)

    def _state(self) -> str:
        fence = self._herd.fence_of(self.animal)
        if fence is None:
            return "no_fence"
        if self._guard["place"] != guard.INSIDE or self._fix_cm is None:
            return "escaped" if self._guard["place"] == guard.ESCAPED else "unplaced"
        distance_m = fence.distance_m(self._fix_cm[0] / 100, self._fix_cm[1] / 100)
        return "warning" if distance_m <= self._herd.configs[self.animal].warning_m else "inside"


def _built_in_health_interval_s(herd: Herd) -> float:
    config = herd.scenario.controller
    is_set = math.isfinite(config.health_interval_s)
    interval_s = config.health_interval_s if is_set else config.report_interval_s
    return max(interval_s, MINUTE_MS / 1000)  # a summary counts minutes


def _changed_by(message: wire.SettingsMessage, built_in: Config) -> Config:
    """Return a tag's settings under a message, or raise `InputError` if it would refuse them."""
    # On a tag these two are fixed when it is built, and do not follow the other settings.
    values: dict[str, Any] = {
        "accelerometer": built_in.uses_accelerometer,
        "trial_log": built_in.sends_trial_log,
    }
    for name, value in message.changes.items():
        key, scale = get_key_and_scale(name)
        if key == "kind":
            values |= {"kind": KINDS[value], "source": None}
        elif key in ("accelerometer", "trial", "trial_log"):
            values[key] = bool(value)
        elif key == "health_interval_s" and not value:
            values[key] = math.inf
        else:
            values[key] = value if key == name else value / scale
    return dataclasses.replace(built_in, **values)


def _has_room_for_cows(fence: Fence) -> bool:
    try:
        new_pasture(fence)
    except InputError as error:
        warn(error.message)
        return False
    return True
