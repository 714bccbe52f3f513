import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the public data in ../shared/data is absent")
    return REAL_DATA


def pytest_sessionfinish(session):
    """In CI a skip is a failure, unless it is for want of the public data."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
    keywords = (getattr(report, "keywords", ()) for report in skipped)  # a whole module has none
    if os.environ.get("CI") and any("realdata" not in each for each in keywords):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
