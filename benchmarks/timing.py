"""Time rival functions fairly on a machine whose speed drifts."""

import time
from collections.abc import Callable


def best_times_s(*contenders: Callable[[], object], rounds: int = 3) -> list[float]:
    """Time each in turn, several times over, so that a slow spell of the machine hits all alike."""
    best_s = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for place, contender in enumerate(contenders):
            started_s = time.perf_counter()
            contender()
            best_s[place] = min(best_s[place], time.perf_counter() - started_s)
    return best_s
