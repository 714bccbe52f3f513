"""How long short commands take, against importing the libraries that they cannot do without."""

import subprocess
import sys
from functools import partial

from benchmarks.timing import best_times_s

_BASELINE = ["-c", "import numba, xarray, hydra, shapely"]
_EXIT_CODES = {
    "--help": 0,
    "sweep cows=-3": 2,
    "sweep cowz=3": 2,
    "sweep colour=red": 2,  # near no key, so every task is searched for it
    "sim --response trained": 0,
}
_ROUNDS = 7


def startup() -> None:
    """Commands against bare imports. Targets: 1.5 times to refuse cows=-3, and 1.8 for sim."""
    commands = [
        partial(_run, ["-m", "herdtag", *line.split()], code) for line, code in _EXIT_CODES.items()
    ]
    # The best round is one with the engine cached.
    baseline_s, *times_s = best_times_s(partial(_run, _BASELINE, 0), *commands, rounds=_ROUNDS)
    print(f"  {_BASELINE[1]:37}{baseline_s:.2f} s")
    for line, time_s in zip(_EXIT_CODES, times_s, strict=True):
        print(f"  herdtag {line:29}{time_s:.2f} s ({time_s / baseline_s:.2f}x)")


def _run(arguments: list[str], exit_code: int) -> None:
    ended = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if ended.returncode != exit_code:
        sys.exit(f"{' '.join(arguments)} exited with {ended.returncode}:\n{ended.stderr}")
