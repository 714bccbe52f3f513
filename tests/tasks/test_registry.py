import subprocess
import sys

import pytest

from herdtag.errors import InputError
from herdtag.plots.report import Report
from herdtag.settings import Settings
from herdtag.study.request import Request
from herdtag.tasks.registry import TASKS


@pytest.mark.parametrize("name", TASKS)
def test_each_entry_resolves_to_a_task_and_its_report(name):
    task = TASKS[name]()
    assert issubclass(task.settings, Settings)
    assert task.outcomes
    assert isinstance(TASKS[name].report(), Report)


def test_importing_the_registry_loads_no_task():
    program = "import sys, herdtag.tasks.registry; print(*sys.modules)"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    loaded = set(ended.stdout.decode().split())
    assert {name for name in loaded if name.startswith("herdtag")} == {
        "herdtag",
        "herdtag.tasks",
        "herdtag.tasks.registry",
    }
    assert "numpy" not in loaded


@pytest.mark.parametrize("name", TASKS)
def test_every_key_of_another_task_is_answered_with_that_task(name):
    keys = {other: entry().settings.flat_keys().keys() for other, entry in TASKS.items()}
    for key in set().union(*keys.values()) - keys[name]:
        owner = next(other for other in TASKS if key in keys[other])
        with pytest.raises(InputError, match=f"Give task={owner}"):
            Request([f"task={name}", f"{key}=1"], TASKS)
