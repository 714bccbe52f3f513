"""Replay a hundred million fixes through the C and the Python: `make firmware-proof`."""

import argparse
import collections
import math
import time

import numpy as np
from joblib import Parallel, delayed

from herdtag.tag import events
from tests.firmware import toolchain
from tests.firmware.random_cases import make_random_cases
from tests.firmware.twin import Replay

FIXES_PER_SEED = 2_000_000
INPUTS_PER_SEGMENT = 3000


def check_seed(program, seed):
    """Return counts of what this seed's replay held."""
    replay = Replay(make_random_cases(seed, FIXES_PER_SEED, INPUTS_PER_SEGMENT))
    try:
        replay.check(program)
    except AssertionError as error:
        error.add_note(f"To repeat: python -m tests.firmware.proof --first-seed {seed} --fixes 1")
        raise
    decisions = np.concatenate([outcome.decisions for outcome in replay.outcomes])
    event_bits = decisions["event_bits"]
    counts = {"fixes": replay.fixes, "inputs": len(event_bits), "tags": len(replay.cases)}
    counts["allow_stale_ephemeris"] = np.count_nonzero(decisions["allow_stale_ephemeris"])
    return counts | {name: np.count_nonzero(event_bits & bit) for bit, name in events.NAMES.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixes", type=int, default=100_000_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=-1, help="default: one for each core")
    options = parser.parse_args()

    start_s, totals = time.monotonic(), collections.Counter()
    program = toolchain.for_host("replay.c")
    seeds = range(
        options.first_seed, options.first_seed + math.ceil(options.fixes / FIXES_PER_SEED)
    )
    jobs = (delayed(check_seed)(program, seed) for seed in seeds)
    for counts in Parallel(options.jobs, return_as="generator")(jobs):
        totals.update(counts)
        print(f"{totals['fixes']:,} fixes, {time.monotonic() - start_s:.0f} s", flush=True)
    print("Every decision is identical:")
    for name, count in totals.items():
        print(f"{count:13,} {name}")


if __name__ == "__main__":
    main()
