"""Run one trial, and make the log that its tags would record."""

import dataclasses
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from herdtag.files import write_csv
from herdtag.sim import Scenario, SimResult
from herdtag.sim.loading import Setup
from herdtag.sim.running import finish

_START = pd.Timestamp("2000-01-01", tz="UTC")  # plainly not a real trial's date


class SimulatedTrial(NamedTuple):
    """A simulated trial: its log, and what only the simulator knows.

    Attributes
    ----------
    log
        One row for each burst, as `herdtag.fit` reads it.
    result
        The simulated run.
    p_detect
        The share of real responses that the tags scored as turns.
    """

    log: pd.DataFrame
    result: SimResult
    p_detect: float

    def save(self, path: str | Path) -> Path:
        """Write the log as CSV.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        Path
            That file.
        """
        times = np.datetime_as_string(self.log["time"].dt.tz_localize(None).to_numpy(), "ms", "UTC")
        flags = {name: self.log[name].astype("Int8") for name in ("sham", "turned")}
        return write_csv(Path(path), self.log.assign(time=times, **flags))


def run_trial(setup: Setup, seed: int) -> SimulatedTrial:
    """Run a scenario with its tags in trial mode, and make the log that they would record."""
    controller = dataclasses.replace(setup.scenario.controller, trial=True)
    scenario = dataclasses.replace(setup.scenario, controller=controller, seed=seed)
    result = finish(setup.new_herd(scenario, record={"events"}))
    events = result.events
    animal, event = events["animal"].to_numpy(), events["event"]

    is_burst = event.isin(["cue", "sham"]).to_numpy()
    bursts = events[is_burst]
    last_burst = np.cumsum(is_burst) - 1  # a score, or a response, follows its own burst
    turned, responded = np.full(len(bursts), np.nan), np.zeros(len(bursts), bool)
    turned[last_burst[event == "seen_turn"]] = 1
    turned[last_burst[event == "no_turn"]] = 0
    responded[last_burst[event == "responded"]] = True

    is_end = event.isin(
        ["turned", "cue_ignored", "capped", "cancelled", "breach", "ran_flat"]
    ).to_numpy()
    is_marker = is_burst | is_end
    starts_episode = is_burst[is_marker] & (
        np.roll(is_end[is_marker], 1) | (np.diff(animal[is_marker], prepend=-1) != 0)
    )
    episode = pd.Series(starts_episode[is_burst[is_marker]]).groupby(animal[is_burst]).cumsum()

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


def battery_warning(scenario: Scenario, battery_days: float, worst_days: float) -> str:
    """Say that tags run flat during a trial."""
    if scenario.power.replace_after_s == 0:
        effect = "These figures assume that flat cells are changed at once. Otherwise shorten"
    else:
        effect = "Flat tags cue no cows and log nothing. Shorten"
    typical = "never runs flat" if math.isinf(battery_days) else f"{battery_days:.1f}"
    return (
        f"A battery ends before a {scenario.days:g}-day trial does: the worst cow's lasts "
        f"{worst_days:.1f} days, and the typical one {typical}. {effect} the trial, or raise "
        "power.battery_mah."
    )
