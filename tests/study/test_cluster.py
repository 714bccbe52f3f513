"""A real scheduler and worker processes, all on loopback, in a folder of their own."""

import contextlib
import json
import socket
import subprocess
import sys
import time

import pytest
import xarray as xr
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.errors import InputError
from herdtag.study import cluster
from herdtag.study.execution import execute
from herdtag.study.journal import Journal
from herdtag.study.plan import plan_sweep
from herdtag.tasks.fence import FenceTask
from herdtag.tasks.registry import TASKS

pytestmark = pytest.mark.proof

distributed = pytest.importorskip(
    "distributed", reason='needs the extra: pip install -e ".[cluster]"'
)

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LocalCluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        for _ in range(600):
            with contextlib.suppress(OSError, ValueError):
                self.address = json.loads((folder / "scheduler.json").read_text())["address"]
                break
            time.sleep(0.1)
        self.client = distributed.Client(self.address, set_as_default=False)
        stack.callback(self.client.close)

    def add_worker(self):
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", "."]
        return self._start("worker", self.address, *options)

    def ensure_workers(self, count):
        for _ in range(count - len(self.client.nthreads())):
            self.add_worker()
        self.client.wait_for_workers(count, timeout=60)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK]
        process = subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield LocalCluster(tmp_path_factory.mktemp("elsewhere"), stack)


def test_a_cluster_with_no_workers_says_that_it_waits(dask_cluster, monkeypatch):
    notices = []
    monkeypatch.setattr(
        cluster, "print_notice", lambda text: (notices.append(text), dask_cluster.add_worker())
    )
    with cluster.connect(dask_cluster.address, FenceTask()) as workers:
        assert workers.wait_for_threads() == 1
    assert [text.startswith("Waiting for a worker") for text in notices] == [True]


def test_killing_a_worker_changes_nothing_and_none_needs_the_files(
    dask_cluster, tmp_path, monkeypatch
):
    (paddock := tmp_path / "paddock.csv").write_text("x,y\n0,0\n300,0\n0,400\n")
    plan = plan_sweep([f"fence.file={paddock}", "pull=0.1,0.3", "seed=range(0,40)"], TASKS)
    paddock.unlink()
    local = execute(plan, None, workers=1).dataset
    dask_cluster.ensure_workers(1)
    victim = dask_cluster.add_worker()
    dask_cluster.client.wait_for_workers(2, timeout=60)

    def add_and_kill(journal, batch):
        if victim.poll() is None:
            busy.append(all(dask_cluster.client.processing().values()))
            victim.kill()
            victim.wait()

    busy = []
    monkeypatch.setattr(Journal, "add", add_and_kill)
    with cluster.connect(dask_cluster.address, plan.task) as workers:
        xr.testing.assert_identical(execute(plan, None, workers).dataset, local)
    assert busy == [True]


def test_a_search_is_the_same_on_a_cluster(dask_cluster):
    dask_cluster.ensure_workers(1)
    options = {"overrides": "cows=2 days=0.2 seed=0", "budget": 40, "fresh_seeds": 2}
    there = herdtag.optimize(**options, scheduler=dask_cluster.address)
    xr.testing.assert_identical(there, herdtag.optimize(**options, jobs=1))


def test_a_worker_with_another_model_is_refused_at_the_start_or_later(dask_cluster, tmp_path):
    def set_digest(edited):
        from herdtag import jit
        from herdtag.tasks import fence

        fence.source_digest = (lambda *_: "edited") if edited else jit.source_digest

    dask_cluster.ensure_workers(1)
    plan = plan_sweep("cows=1", TASKS)
    with cluster.connect(dask_cluster.address, plan.task) as workers:
        dask_cluster.client.run(set_digest, True)
        try:
            with pytest.raises(InputError, match="model version edited"):
                execute(plan, None, workers)
            with pytest.raises(InputError, match="model version edited"):
                herdtag.sweep("cows=1", scheduler=dask_cluster.address, out=tmp_path / "out")
        finally:
            dask_cluster.client.run(set_digest, False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "command", ["sweep", "sensitivity --samples 8", "optimize", "compare cows=1,2", "trial plan"]
)
def test_an_unreachable_scheduler_exits_2_and_leaves_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if command == "sweep":
            held.listen()  # and never answer
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        ended = CliRunner().invoke(app, f"{command} --scheduler {address}")
    assert (ended.exit_code, ended.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert f"No Dask scheduler answers at --scheduler {address}" in ended.stderr


def test_a_workers_address_is_not_a_schedulers(dask_cluster):
    dask_cluster.ensure_workers(1)
    with pytest.raises(InputError, match="is a Dask worker"):
        herdtag.sweep("cows=1", scheduler=next(iter(dask_cluster.client.nthreads())))


def test_without_the_extra_the_install_command_is_named(dask_cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install -e "\.\[cluster\]"'):
        herdtag.sweep("cows=1", scheduler=dask_cluster.address)
