"""A simulated herd in which each tag has settings of its own, as after a settings downlink."""

import itertools

from herdtag.jit import Records
from herdtag.sim import Fence, Herd, Scenario, accelerometer
from herdtag.sim.battery import new_power_params
from herdtag.sim.herd import _Enclosure
from herdtag.sim.weather import Weather
from herdtag.tag.config import Config
from herdtag.tag.controllers import load_controller
from herdtag.tag.guard import cancel_episode, init_tag


class DemoHerd(Herd):
    """The engine runs one controller at a time, so cows are grouped by settings as by fence."""

    def __init__(self, scenario: Scenario, fence: Fence, weather: Weather | None) -> None:
        super().__init__(scenario, fence=fence, weather=weather, own_uplinks=True)
        self.configs = [scenario.controller] * scenario.cows
        """The settings in force on each tag."""
        self._controllers = [self.controller] * scenario.cows
        self._extra_mah_per_ms: dict[int, float] = {}  # for an accelerometer switched on or off

    def advance(self, until_s: float) -> None:
        """Bring every cow to a common time."""
        cells, step_ms = self.cows["battery"], round(1000 * until_s) - self.now_ms
        for animal, mah_per_ms in self._extra_mah_per_ms.items():
            if not cells["is_flat"][animal]:  # the next update takes what is not yet counted here
                cells["drawn_mah"][animal] -= mah_per_ms * step_ms
        super().advance(until_s)

    def set_config(self, config: Config, animal: int) -> None:
        """Do as `set_settings` in firmware/src/device.c. The count toward the caps stands."""
        cow, fresh = self.cows[animal], init_tag(config)
        tag = cow["tag"]
        cancel_episode(tag, self.now_ms)
        for part in ("limits", "config", "state"):
            tag[part] = fresh[part]
        tag["trial"]["config"] = fresh["trial"]["config"]
        tag["next_fix_ms"] = self.now_ms
        tag["next_report_ms"] = min(tag["next_report_ms"], self.now_ms + fresh["next_report_ms"])
        cow["fix_ms"] = min(cow["fix_ms"], self.now_ms + max(self.world["gps"]["start_ms"], 1))
        self._power_accelerometer(animal, config.uses_accelerometer)
        changes_ms = (cow["sensor"]["notice_ms"], cow["sensor"]["spell_change_ms"])
        cow["wake_ms"] = min(cow["fix_ms"], cow["new_fence_ms"], tag["next_report_ms"], *changes_ms)
        self.configs[animal], self._controllers[animal] = config, load_controller(config)
        self._regroup()

    def _power_accelerometer(self, animal: int, is_on: bool) -> None:
        """Restart it, so that the controller, which has no past, is told of the cow's motion."""
        sensor, classifier = self.cows[animal]["sensor"], self.world["classifier"]
        if not (is_on or sensor["powered"]):
            return
        motion, sensor["powered"] = sensor["true_motion"], is_on
        accelerometer.init_sensor(sensor, classifier, self.now_ms)
        accelerometer.set_true_motion(sensor, classifier, motion, self.now_ms)
        power = new_power_params(self.scenario.power, self.scenario.radio.uplink_s, is_on)
        usual = self.world["power"]
        self._extra_mah_per_ms[animal] = power["on_mah_per_ms"] - usual["on_mah_per_ms"]

    def _regroup(self) -> None:
        super()._regroup()  # which forgets unused pastures
        self._groups, start = [], 0
        for (enclosure, _), same in itertools.groupby(
            zip(self._enclosures, self.configs, strict=True)
        ):
            stop = start + len(list(same))
            self._groups.append((enclosure, slice(start, stop)))
            start = stop

    def _advance_group(self, enclosure: _Enclosure, waiting: Records, until_ms: int) -> None:
        animal = int(waiting["animal"][0])
        self.controller = self._controllers[animal]
        self.world["uses_accelerometer"] = self.configs[animal].uses_accelerometer  # at a restart
        super()._advance_group(enclosure, waiting, until_ms)
