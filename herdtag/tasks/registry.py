"""The values of `task=`, the default first. A task is imported only when it is asked for."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from herdtag.plots.report import Report
    from herdtag.study.task import Task


@dataclasses.dataclass(frozen=True)
class TaskEntry:
    """Where a task's class and its report are, each as "module:name"."""

    task_path: str
    report_path: str

    def __call__(self) -> "Task":
        """Import the task, and return a new one."""
        task: Task = pkgutil.resolve_name(self.task_path)()
        return task

    def report(self) -> "Report":
        """Import the task's report, and with it the libraries that draw."""
        report: Report = pkgutil.resolve_name(self.report_path)
        return report


TASKS: Mapping[str, TaskEntry] = {
    "fence": TaskEntry("herdtag.tasks.fence:FenceTask", "herdtag.plots.report:FENCE_REPORT"),
    "health": TaskEntry(
        "herdtag.social.health.task:HealthTask", "herdtag.social.health.plots:HEALTH_REPORT"
    ),
    "shepherd": TaskEntry(
        "herdtag.shepherd.task:ShepherdTask", "herdtag.shepherd.plots.report:SHEPHERD_REPORT"
    ),
}
