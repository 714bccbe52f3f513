"""What charge, weather and the radio link cost, against the last release that had none of them."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

_RELEASE = "b679e79"
_ROOT = Path(__file__).parents[1]
_ROUNDS = 5

# Cells are changed at once, since a flat tag costs almost nothing to simulate.
_SEASON = """dict(
    site="sand_point",
    power=sim.PowerModel(panel_cm2=4, replace_after_s=0),
    radio=sim.RadioModel(region="EU868", loss_fraction=0.1),
)"""
_WORKER = """
import sys, time
from herdtag import sim
for line in sys.stdin:
    config, response = line.split()
    started_s = time.process_time()
    sim.run(10, 365, response, config=config, **{settings})
    print(time.process_time() - started_s, flush=True)
"""


def season() -> None:
    """A year of 10 cows with a panel, weather and a lossy radio. Target: 1.25 times the release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _RELEASE, "herdtag"], cwd=_ROOT)
        subprocess.run(["tar", "--extract", "--directory", folder], input=archive, check=True)
        with _start(Path(folder), "{}") as released, _start(_ROOT, _SEASON) as present:
            for config in ("standard", "predictive"):
                for response in ("none", "naive", "trained"):
                    case = f"{config} {response}"
                    rounds = [
                        (_time_s(released, case), _time_s(present, case)) for _ in range(_ROUNDS)
                    ]
                    before_ms, now_ms = (min(each) / 3.65 for each in zip(*rounds, strict=True))
                    print(
                        f"  {case:20} ms a cow-day: {before_ms:.3f} and {now_ms:.3f} "
                        f"({now_ms / before_ms:.2f}x)",
                        flush=True,
                    )


def _start(source: Path, settings: str) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-c", _WORKER.format(settings=settings)],
        cwd=source,
        env=os.environ | {"PYTHONPATH": str(source)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _time_s(worker: "subprocess.Popen[str]", case: str) -> float:
    assert worker.stdin
    assert worker.stdout
    print(case, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())
