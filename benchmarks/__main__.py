"""Run every benchmark, or those named: `python -m benchmarks engine cores`."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.barns import barns
from benchmarks.chance import chance
from benchmarks.controllers import controllers, economy
from benchmarks.engine import engine
from benchmarks.fitting import fitting, shapes
from benchmarks.grazing import grazing
from benchmarks.precision import precision
from benchmarks.reading import reading
from benchmarks.replay import replay
from benchmarks.search import search
from benchmarks.season import season
from benchmarks.serving import ingest, queries
from benchmarks.shepherding import shepherd
from benchmarks.social import social, social_herd
from benchmarks.startup import startup
from benchmarks.sweeping import cores, overhead, sweep_to_disk
from benchmarks.timing import best_times_s
from herdtag.sim import Fence, PowerModel, run
from herdtag.sim.response import COMPARED

_WORKING = PowerModel(replace_after_s=0)  # a flat tag costs almost nothing to simulate

_PEAK_MEMORY = """
import re, sys
from herdtag.cli import main
try:
    main()
finally:
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""


def scaling() -> None:
    """Ten times the work. Target: at most 11 times the time."""
    cases: dict[str, Callable[[int], object]] = {
        "cows": lambda scale: run(200 * scale, 1, "trained"),
        "days": lambda scale: run(20, 10 * scale, "trained", power=_WORKING),
        "days, naive": lambda scale: run(20, 10 * scale, "naive", power=_WORKING),
        "runs": lambda scale: sweep_to_disk([f"seed=range(0,{60 * scale})"], 1),
    }
    for name, case in cases.items():
        small_s, large_s = best_times_s(partial(case, 1), partial(case, 10))
        print(f"  {name:12} {large_s / small_s:.1f}x")


def vertices() -> None:
    """A 1,000-vertex fence of the default's area, against it. Target: at most twice the cost."""
    angle = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    radii_m = {
        "circle": np.full(1000, 220.0),
        "wavy": 220 + 15 * np.sin(12 * angle),
        "jagged": 220 + np.random.default_rng(0).uniform(-3, 3, 1000),
    }
    for shape, radius_m in radii_m.items():
        fence = Fence(np.column_stack([radius_m * np.cos(angle), radius_m * np.sin(angle)]))
        (index_s,) = best_times_s(partial(getattr, fence, "geometry"), rounds=1)
        ratios = []
        for name in COMPARED:
            large_s, default_s = best_times_s(
                *(partial(run, 200, 1, name, f) for f in (fence, None))
            )
            ratios.append(f"{name} {large_s / default_s:.2f}x")
        print(f"  {shape:7} {', '.join(ratios)}; indexing it once took {1e3 * index_s:.0f} ms")


def memory() -> None:
    """Peak memory of whole commands (Linux). Target: flat in days, 500 MB for 10,000 runs."""

    def peak_mb(*arguments: str) -> float:
        command = [sys.executable, "-c", _PEAK_MEMORY, *arguments]
        ended = subprocess.run(command, capture_output=True, text=True, check=True)
        return int(ended.stderr.split()[-1]) / 1024

    year = ["response=naive", "site=sand_point", "power=solar", "power.replace_after_s=0"]
    short_mb, long_mb = (peak_mb("sim", *year, f"days={days}") for days in (10, 1000))
    print(f"  10 and 1,000 days: {short_mb:.0f} and {long_mb:.0f} MB ({long_mb / short_mb:.2f}x)")
    with tempfile.TemporaryDirectory() as folder:
        grid = ["controller.warning_m=range(5,30)", "controller.near_interval_s=2,5,15,45"]
        print(
            f"  10,000 runs: {peak_mb('sweep', *grid, 'seed=range(0,100)', '--out', folder):.0f} MB"
        )


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(engine, season, grazing, cores, overhead, scaling, vertices, memory, startup),
        *(fitting, shapes, reading, search, controllers, economy, replay, ingest, queries),
        *(social, social_herd, chance, barns, shepherd, precision),
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"No benchmark {unknown.pop()}. Choose from: {', '.join(BENCHMARKS)}.")
    sweep_to_disk(["seed=1,2"], 1)  # compile and import before any clock starts
    for chosen in sys.argv[1:] or BENCHMARKS:
        print(f"{chosen}: {BENCHMARKS[chosen].__doc__}", flush=True)
        BENCHMARKS[chosen]()
