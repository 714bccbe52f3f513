"""Make runs on a Dask cluster, whose workers share no disk with this machine."""

import asyncio
import concurrent.futures
import contextlib
import errno
import functools
import itertools
import logging
import pickle
import queue
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Any

from herdtag.console import print_notice
from herdtag.errors import InputError, Option
from herdtag.extras import need_extra
from herdtag.study.journal import RunResult
from herdtag.study.plan import Plan
from herdtag.study.runner import MIN_BATCH_S, Run, run_batch, split_into_batches
from herdtag.study.task import Task

CONNECT_TIMEOUT_S = 5.0

_ADDRESS = re.compile(r"(\w+://)?(\[[\w:.]+\]|[\w.-]+):\d{1,5}")
_RELEASE = metadata.version("herdtag")
_POLL_S = 1.0
_MAX_BATCH_S = 2.0  # a scheduler hands out only about a thousand batches a second
_BATCHES_PER_THREAD = 8
_MAX_PENDING_BATCHES = 5000
_SAME_INSTALL = "Install the same herdtag on the scheduler and every worker, and restart them."


class Cluster:
    """The workers of one scheduler. They may come and go while it runs."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def wait_for_threads(self) -> int:
        """Return how many runs the workers can make at once, as soon as there are any."""
        for polls in itertools.count():
            if threads := sum(self._client.nthreads().values()):
                break
            if polls == 0:
                print_notice(
                    f"Waiting for a worker to join {self._address}. Start one with `dask worker`."
                )
            time.sleep(_POLL_S)
        return int(threads)

    def check_installs(self, task: Task) -> None:
        """Refuse the cluster if any machine in it lacks this herdtag."""
        try:
            self._client.run_on_scheduler(_version, None)
            versions = self._client.run(_version, type(task))
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{self._address} cannot run herdtag: {error}. {_SAME_INSTALL}"
            ) from error
        for worker, theirs in versions.items():
            _check_version(worker, theirs, _version(type(task)))

    def make_runs(self, plan: Plan, runs: Sequence[int]) -> Iterator[list[RunResult]]:
        """Yield batches of finished runs, in any order. Those of a lost worker are made again."""
        if not runs:
            return
        with self.translating_errors():
            mean_s = sum(map(plan.task.guess_duration_s, plan.setups)) / len(plan.setups)
            even_s = mean_s * len(runs) / self.wait_for_threads() / _BATCHES_PER_THREAD
            unsent = split_into_batches(plan, runs, min(max(even_s, MIN_BATCH_S), _MAX_BATCH_S))
            send = functools.partial(
                self._client.submit,
                _run_on_worker,
                type(plan.task),
                _version(type(plan.task)),
                self._upload_setups(plan),
                pure=False,
            )
            pending: dict[Any, list[Run]] = {}
            done: queue.SimpleQueue[Any] = queue.SimpleQueue()
            while True:
                for batch in itertools.islice(unsent, _MAX_PENDING_BATCHES - len(pending)):
                    future = send(pickle.dumps(batch))  # or Dask would search it for futures
                    pending[future] = batch
                    future.add_done_callback(done.put)
                if not pending:
                    return
                try:
                    future = done.get(timeout=_POLL_S)
                except queue.Empty:
                    self.wait_for_threads()
                else:
                    yield _collect_batch(future, pending.pop(future))

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn the many ways in which Dask reports a lost scheduler into one."""
        try:
            yield
        except Exception as error:
            is_lost = isinstance(error, OSError | concurrent.futures.CancelledError)
            if not is_lost and self._client.status == "running":
                raise
            raise OSError(errno.ECONNRESET, "the scheduler was lost", self._address) from error

    def _upload_setups(self, plan: Plan) -> Any:
        """Send the setups once. As a task, not scattered data, they outlive any worker."""
        import cloudpickle

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                bytes, cloudpickle.dumps((plan.task, plan.setups)), pure=False
            )


@contextlib.contextmanager
def connect(address: str, task: Task) -> Iterator[Cluster]:
    """Join a scheduler, and wait until it has a worker that can run this task."""
    if not _ADDRESS.fullmatch(address):
        raise InputError(
            Option("scheduler", address),
            " is not an address. Give the one that `dask scheduler` printed, as tcp://HOST:PORT.",
        )
    need_extra("cluster", Option("scheduler"))
    import distributed

    with _silence_dask_log():
        _check_reachable(address)
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        with contextlib.closing(client):  # `with client` would make it Dask's default
            cluster = Cluster(client, address)
            with cluster.translating_errors():
                cluster.wait_for_threads()
                cluster.check_installs(task)
            yield cluster


def _check_reachable(address: str) -> None:
    """Check for a scheduler: Dask's client would wait for ever on an open port that is silent."""
    from distributed import Security, rpc

    async def ask() -> Any:
        arguments = Security().get_connection_args("client")
        async with rpc(address, connection_args=arguments, timeout=CONNECT_TIMEOUT_S) as peer:
            return await asyncio.wait_for(peer.identity(), CONNECT_TIMEOUT_S)

    option = Option("scheduler", address)
    cure = "Start one with `dask scheduler`, and give the address that it prints."
    with concurrent.futures.ThreadPoolExecutor(1) as thread:  # a notebook's has a loop running
        try:
            kind = thread.submit(asyncio.run, ask()).result()["type"]
        except Exception as error:
            cause = f"no reply in {CONNECT_TIMEOUT_S:g} s" if isinstance(error, OSError) else error
            raise InputError(
                "No Dask scheduler answers at ", option, f": {cause}. {cure}"
            ) from error
    if kind != "Scheduler":
        raise InputError(option, f" is a Dask {kind.lower()}, not a scheduler. {cure}")


@contextlib.contextmanager
def _silence_dask_log() -> Iterator[None]:
    """Hide the tracebacks that its client logs when a scheduler is lost, which we report."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _collect_batch(future: Any, batch: list[Run]) -> list[RunResult]:
    from distributed import KilledWorker

    try:
        return list(future.result())
    except KilledWorker:
        cause = "its batch killed every worker that tried it, perhaps by running out of memory"
        return [RunResult(run.number, None, cause) for run in batch]
    except (ImportError, AttributeError, pickle.UnpicklingError) as error:
        raise InputError(f"A worker cannot load this study: {error}. {_SAME_INSTALL}") from error


def _version(kind: type[Task] | None) -> str:
    """Describe the herdtag of whichever machine calls this."""
    return f"herdtag {_RELEASE}" + (f", model version {kind().model_version}" if kind else "")


def _check_version(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(
            f"The worker {worker} has {theirs}, and this machine has {ours}. Their runs cannot be "
            f"mixed. {_SAME_INSTALL}"
        )


def _run_on_worker(
    kind: type[Task], version: str, pickled_setups: bytes, batch: bytes
) -> list[RunResult]:
    from distributed import get_worker

    _check_version(get_worker().address, _version(kind), version)  # it may have joined late
    task, setups = _unpickle_setups(pickled_setups)
    return run_batch(task, setups, pickle.loads(batch))


@functools.lru_cache(maxsize=2)
def _unpickle_setups(pickled_setups: bytes) -> Any:
    """Unpack once on each worker, so that its batches share one fence and its index."""
    return pickle.loads(pickled_setups)
