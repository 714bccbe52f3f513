"""The log that tags would record in a trial, through the real controller and GPS error."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.files import write_csv
from herdtag.sim import Fence, Herd, Scenario, SimResult
from herdtag.sim.running import finish

_START = pd.Timestamp("2000-01-01", tz="UTC")  # plainly not a real trial's date


class SimulatedTrial(NamedTuple):
    """A simulated trial: its log, and what only the simulator knows."""

    log: pd.DataFrame
    """One row a burst, as `herdtag.fit` reads it."""
    result: SimResult
    p_detect: float
    """The share of real responses that the tags scored as turns."""

    def save(self, path: str | Path) -> Path:
        """Write the log as CSV."""
        times = np.datetime_as_string(self.log["time"].dt.tz_localize(None).to_numpy(), "ms", "UTC")
        flags = {name: self.log[name].astype("Int8") for name in ("sham", "turned")}
        return write_csv(Path(path), self.log.assign(time=times, **flags))


def run_trial(scenario: Scenario, fence: Fence | None = None) -> SimulatedTrial:
    """Run a scenario with its tags in trial mode."""
    controller = dataclasses.replace(scenario.controller, trial=True)
    scenario = dataclasses.replace(scenario, controller=controller)
    result = finish(Herd(scenario, fence=fence, record={"events"}))
    events = result.events
    animal, event = events["animal"].to_numpy(), events["event"]

    is_burst = event.isin(["cue", "sham"]).to_numpy()
    bursts = events[is_burst]
    last_burst = np.cumsum(is_burst) - 1  # a score, or a response, follows its own burst
    turned, responded = np.full(len(bursts), np.nan), np.zeros(len(bursts), bool)
    turned[last_burst[event == "seen_turn"]] = 1
    turned[last_burst[event == "no_turn"]] = 0
    responded[last_burst[event == "responded"]] = True

    ends = event.isin(["turned", "cue_ignored", "capped", "cancelled", "breach"]).to_numpy()
    marks = is_burst | ends
    opens = is_burst[marks] & (np.roll(ends[marks], 1) | (np.diff(animal[marks], prepend=-1) != 0))
    episode = pd.Series(opens[is_burst[marks]]).groupby(animal[is_burst]).cumsum()

    width = len(str(scenario.cows))
    names = np.array([f"simulated-{number + 1:0{width}}" for number in range(scenario.cows)])
    log = pd.DataFrame(
        {
            "animal": names[bursts["animal"]],
            "time": _START + pd.to_timedelta(np.rint(1000 * bursts["time_s"].to_numpy()), "ms"),
            "sham": (bursts["event"] == "sham").to_numpy(),
            "turned": turned,
            "n": bursts["bursts_heard"].to_numpy(np.int64),
            "episode": episode,
        }
    )
    return SimulatedTrial(log, result, float(log["turned"][responded].mean()))


def battery_warning(days: float, battery_days: float, worst_days: float) -> str:
    """Say that tags would go flat during a trial."""
    return (
        f"A battery ends before a {days:g}-day trial does: the worst cow's lasts {worst_days:.1f} "
        f"days, and the average one {battery_days:.1f}. These figures assume that tags are "
        "recharged. Otherwise shorten the trial, or raise power.battery_mah."
    )
