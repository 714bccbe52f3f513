"""Time the same work in the last release and in this checkout."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

_RELEASE = "b679e79"
_ROOT = Path(__file__).parents[1]
_WORKER = """
import sys, time
import herdtag
for line in sys.stdin:
    started_s = time.process_time()
    exec(line)
    print(time.process_time() - started_s, flush=True)
"""


@contextlib.contextmanager
def against_release(rounds: int) -> Iterator[Callable[[str, str], tuple[float, float]]]:
    """Yield a function that takes a line of Python for each, and returns their best CPU times."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _RELEASE, "herdtag"], cwd=_ROOT)
        subprocess.run(["tar", "--extract", "--directory", folder], input=archive, check=True)
        with _start(Path(folder)) as released, _start(_ROOT) as present:

            def best_times_s(before: str, now: str) -> tuple[float, float]:
                times = [(_time_s(released, before), _time_s(present, now)) for _ in range(rounds)]
                before_s, now_s = map(min, zip(*times, strict=True))
                return before_s, now_s

            yield best_times_s


def _start(source: Path) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-c", _WORKER],
        cwd=source,
        env=os.environ | {"PYTHONPATH": str(source)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _time_s(worker: "subprocess.Popen[str]", line: str) -> float:
    assert worker.stdin
    assert worker.stdout
    print(line, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())
