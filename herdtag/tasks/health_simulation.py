"""A simulated herd's reports as tables, which stand in for a farm's files."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from herdtag.social import Tracker
from herdtag.social.health.episodes import draw_cases, simulate_episode
from herdtag.social.health.observer import Observer
from herdtag.social.health.task import HealthTask
from herdtag.study.plan import plan_single
from herdtag.tag.config import DAY_S

_START = pd.Timestamp("2025-06-01", tz="UTC")


class Reports(NamedTuple):
    """What a simulated herd's tags reported, and the truth.

    Attributes
    ----------
    fixes
        `animal`, `time`, `x_m` and `y_m`, as `read_tracks` takes them.
    readings
        Sensor summaries, as `read_readings` takes them.
    cases
        The `animal`, `time` of onset and `condition` of each case.
    """

    fixes: pd.DataFrame
    readings: pd.DataFrame
    cases: pd.DataFrame


def simulate_reports(overrides: str | Iterable[str] = ()) -> Reports:
    """Simulate one herd of the health task.

    Parameters
    ----------
    overrides
        Settings as `KEY=VALUE`, in a list or in one string. `herdtag keys` lists them.

    Returns
    -------
    Reports
        The fixes and readings that the tags reported, and the true cases.
    """
    plan = plan_single(overrides, {"health": HealthTask}, None)
    scenario = plan.setups[0].scenario.with_seed(plan.seeds[0])
    cases = draw_cases(scenario.health, scenario.cows, scenario.seed)
    cases = [case for case in cases if case.start_s < scenario.days * DAY_S]
    recorder = _ReportRecorder(scenario.health.report_interval_s / 60)
    simulate_episode(scenario, scenario.health, cases, recorder, plan.setups[0].fence)
    truth = recorder.tracker.table([c.animal for c in cases], [c.start_s for c in cases])
    truth["condition"] = [case.condition for case in cases]
    return Reports(recorder.tracker.fixes, recorder.readings, truth)


class _FixRecorder(Tracker):
    fixes: pd.DataFrame

    def add_fixes(self, animals: ArrayLike, times_s: ArrayLike, positions_m: ArrayLike) -> None:
        x_m, y_m = np.reshape(positions_m, (-1, 2)).T
        self.fixes = self.table(animals, times_s).assign(x_m=x_m, y_m=y_m)

    def table(self, animals: ArrayLike, times_s: ArrayLike) -> pd.DataFrame:
        times = _START + pd.to_timedelta(np.round(np.asarray(times_s, float)), "s")
        return pd.DataFrame({"animal": np.array(self.ids)[np.asarray(animals, int)], "time": times})


class _ReportRecorder(Observer):
    tracker: _FixRecorder

    def __init__(self, period_min: float) -> None:
        super().__init__()
        self.tracker, self.readings, self._period_min = _FixRecorder(), pd.DataFrame(), period_min

    def add_readings(self, animals: ArrayLike, times_s: ArrayLike, **sensors: ArrayLike) -> None:
        self.readings = self.tracker.table(animals, times_s).assign(
            period_min=self._period_min,
            activity_mg=np.asarray(sensors["activity_mg"]),
            rumination_min=np.round(self._period_min * np.asarray(sensors["rumination"])),
            mean_temperature_c=np.asarray(sensors["temperature_c"]),
        )
