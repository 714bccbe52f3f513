"""Tasks whose answers are known. They borrow the fence task's keys as their inputs."""

import math
from types import MappingProxyType

import numpy as np

from herdtag.sim import Scenario
from herdtag.study.request import Request
from herdtag.study.task import Outcome

NAMES = ("warning_m", "closing_m", "retreat_m", "stall_s", "breach_margin_m", "cooldown_s")
KEYS = [f"controller.{name}" for name in NAMES]
UNIT_CUBE = [f"{key}=interval(1,2)" for key in KEYS]


def request_for(function, outcomes, overrides):
    """Return a request to run `function(x, settings, seed)`, where x lies in the unit cube."""

    class Toy:
        settings = Scenario
        presets = MappingProxyType({})
        levers = ("controller",)
        draw_key = ""
        releases_gil = True
        model_version = "toy"

        def __init__(self):
            self.outcomes = {name: Outcome("1", name, goal=goal) for name, goal in outcomes.items()}

        def prepare(self, settings):
            return settings

        def identify(self, setup):
            return repr(setup)

        def run(self, setup, seed):
            x = [getattr(setup.controller, name) - 1 for name in NAMES]
            return dict(zip(outcomes, function(x, setup, seed), strict=True))

        def guess_duration_s(self, setup):
            return 1e-4

        def caption(self, setups):
            return "A toy."

        def review(self, setups, dataset):
            return []

    return Request(overrides, {"toy": Toy})


def ishigami(x):
    first, second, third = (math.pi * (2 * share - 1) for share in x[:3])
    return math.sin(first) * (1 + 0.1 * third**4) + 7 * math.sin(second) ** 2


def zdt1(x):
    rest = 1 + 9 * sum(x[1:]) / len(x[1:])
    return x[0], rest - math.sqrt(x[0] * rest)


def seeded_noise(*sources):
    """Return a standard normal number that any change in its sources draws anew."""
    return np.random.default_rng(abs(hash(sources))).normal()
