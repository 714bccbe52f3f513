import math

import numpy as np
import pytest

from herdtag.errors import InputError
from herdtag.study.execution import execute
from herdtag.study.sensitivity import compute_sobol_indices, plan_sensitivity
from tests.study.toy_tasks import UNIT_CUBE, ishigami, request_for, seeded_noise

# Ishigami's function with a = 7 and b = 0.1, whose variances are known in closed form.
ALONE = np.array([(1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
JOINTLY = 0.01 * math.pi**8 * (1 / 18 - 1 / 50)
VARIANCE = ALONE.sum() + JOINTLY
FIRST_ORDER, TOTAL = ALONE / VARIANCE, (ALONE + np.array([JOINTLY, 0, JOINTLY])) / VARIANCE
NOISE = 0.4


def outcomes(x, settings, seed):
    clean, sd = ishigami(x), math.sqrt(VARIANCE * NOISE / (1 - NOISE))
    return clean, clean + sd * seeded_noise(seed), clean + sd * seeded_noise(seed, *x), 1.0


def indices_of(function, names, overrides):
    plan, factors = plan_sensitivity(
        request_for(function, dict.fromkeys(names, ""), overrides), dict
    )
    return compute_sobol_indices(execute(plan, None, workers=1).dataset, factors)


@pytest.fixture(scope="module")
def indices():
    names = ["clean", "noise_of_the_seed", "noise_of_the_run", "constant"]
    return indices_of(outcomes, names, [*UNIT_CUBE[:3], "samples=1024"])


@pytest.mark.proof
@pytest.mark.parametrize(
    ("outcome", "noise"), [("clean", 0), ("noise_of_the_seed", NOISE), ("noise_of_the_run", NOISE)]
)
def test_ishigamis_indices_and_the_share_of_noise(indices, outcome, noise):
    found = indices.sel(outcome=outcome)
    known = {"first_order": FIRST_ORDER * (1 - noise), "total": TOTAL * (1 - noise), "noise": noise}
    for part, truth in known.items():
        np.testing.assert_allclose(found[part], truth, atol=0.06)
        # Of these 21 intervals one is expected to miss, so allow three standard errors, not two.
        width = found[f"{part}_high"] - found[f"{part}_low"]
        assert (abs(found[part] - truth) <= 0.77 * width + 1e-9).all()
        assert (width < 0.25).all()


def test_a_constant_has_no_indices(indices):
    assert indices.sel(outcome="constant").to_array().isnull().all()


def test_a_list_is_a_factor_and_failed_runs_are_left_out():
    def by_herd_size(x, settings, seed):
        assert seed != 7
        return [settings.cows]

    found = indices_of(by_herd_size, ["y"], [UNIT_CUBE[0], "cows=1,2", "samples=64"])
    assert found["key"].values.tolist() == ["controller.warning_m", "cows"]
    np.testing.assert_allclose(found["total"].sel(outcome="y"), [0, 1], atol=0.1)
    assert "4 of 512 runs failed" in found.attrs["warnings"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("pull=interval(0,1) samples=100", "power of 2"),
        ("pull=interval(0,1) seed=1", "two values"),
        ("pull=interval(0,1) design=lhs", "design of their own"),
        ("controller.near_interval_s=interval(1,100) samples=8", "vary independently"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        indices_of(outcomes, ["y"], overrides)


def test_a_life_that_may_never_end_is_ranked_and_a_partial_outcome_has_no_indices():
    def lives(x, settings, seed):
        life = math.inf if x[0] > 0.5 else math.exp(20 * x[0])
        return life, math.inf, x[1] if x[0] > 0.5 else math.nan, x[1]

    names = ["life", "endless", "partial", "plain"]
    found = indices_of(lives, names, [*UNIT_CUBE[:2], "samples=64"])
    np.testing.assert_allclose(found["total"].sel(outcome="life"), [1, 0], atol=0.1)
    assert found["total"].sel(outcome=["endless", "partial"]).isnull().all()
    assert found["note"].values.tolist() == [
        "It is never in 256 of 512 runs, so the indices are of its rank.",
        "No indices: it is never in every run.",
        "No indices: 256 of 512 runs have no value.",
        "",
    ]
