"""Which tests may skip, and when. It is here so that it covers the library's doctests too."""

import re
import sys
from pathlib import Path

import pytest

EXTRAS_BY_MODULE = {
    "dask": "cluster",
    "distributed": "cluster",
    "mujoco": "physics",
    "nbclient": "notebooks",
    "nbformat": "notebooks",
    "pygame": "play",
    "torch": "learn",
}


def pytest_addoption(parser):
    group = parser.getgroup("herdtag")
    group.addoption(
        "--forbid-skips", action="store_true", help="Fail if any but a `realdata` test skips."
    )
    group.addoption(
        "--save-passed", type=Path, metavar="FILE", help="List the tests that pass in FILE."
    )
    group.addoption(
        "--deselect-passed", type=Path, metavar="FILE", help="Leave out the tests that FILE lists."
    )


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Skip a module that cannot be imported for want of an extra."""
    report = yield
    missing = re.search(r"ModuleNotFoundError: No module named '(\w+)'", report.longreprtext)
    if report.failed and missing and (extra := EXTRAS_BY_MODULE.get(missing[1])):
        report.outcome = "skipped"
        report.longrepr = (str(collector.path), 1, f"needs the {extra} extra")
        # pytest keeps the half-imported module, whose importers would then fail for another reason.
        for name, module in list(sys.modules.items()):
            if name.startswith("herdtag") and vars(module).get("__file__") == str(collector.path):
                del sys.modules[name]
    return report


def pytest_collection_modifyitems(config, items):
    if path := config.getoption("--deselect-passed"):
        passed = set(path.read_text("utf-8").splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput"):  # xdist's controller gets the reports of every worker
        return
    if path := config.getoption("--save-passed"):
        path.write_text("".join(f"{each.nodeid}\n" for each in _reports(config, "passed")), "utf-8")
    if _forbidden_skips(config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for report in _forbidden_skips(config):
        terminalreporter.write_line(f"May not skip: {report.nodeid}", red=True)


def _forbidden_skips(config):
    if not config.getoption("--forbid-skips"):
        return []
    skipped = _reports(config, "skipped")
    # The report of a whole module has no keywords.
    return [each for each in skipped if "realdata" not in getattr(each, "keywords", ())]


def _reports(config, outcome):
    return config.pluginmanager.get_plugin("terminalreporter").stats.get(outcome, [])
