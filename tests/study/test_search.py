import math

import numpy as np
import pytest
import xarray as xr
from pymoo.indicators.hv import HV

from herdtag.study.fronts import front_table
from herdtag.study.journal import open_journal
from herdtag.study.search import Archive, CandidateEvaluator, find_fronts, search_front
from herdtag.study.search_plan import plan_search
from tests.study.toy_tasks import KEYS, UNIT_CUBE, request_for, seeded_noise, zdt1

pytestmark = pytest.mark.proof

GOALS = {"first": "min", "second": "min", "other": ""}


def search_for(function, overrides, **options):
    request = request_for(function, GOALS, overrides)
    return plan_search(request, dict, **{"budget": 60, "fresh_seeds": 4} | options)


def line(x, settings, seed):
    """Every x[0] is on the front. The world's pull costs more, and x[1] only costs."""
    return x[0], 1 - x[0] + x[1] + settings.pull, x[0] * (1 + settings.pull)


@pytest.mark.parametrize("seed", range(3))
def test_the_hypervolume_beats_random_search_for_the_same_runs(seed):
    overrides = [*UNIT_CUBE, "seed=0"]
    search = search_for(lambda x, *_: (*zdt1(x), 0), overrides, budget=200, optimizer_seed=seed)
    with open_journal(None, search.identity) as journal:
        evaluators = [CandidateEvaluator(search, journal, workers=1) for _ in range(2)]
        optimized = search_front(evaluators[0], search.fronts[0], int)
        at_random = Archive(evaluators[1], search.fronts[0], int)
        at_random.score(np.random.default_rng(seed).random((200, len(KEYS))))
    assert evaluators[0].runs == evaluators[1].runs == 200
    volume = HV(ref_point=np.array([1, 5]))
    assert volume(optimized.costs) > 1.05 * volume(at_random.costs)


def test_a_front_for_each_listed_lever_in_the_worst_world_within_its_limits():
    overrides = [UNIT_CUBE[0], f"{KEYS[1]}=1,1.5", "pull=0.5,0,1", "seed=0"]
    found = find_fronts(search_for(line, overrides, where=["other<1"]), None, 1)
    table = front_table(found.dataset)
    assert found.dataset["first"].dims == ("point", "pull", "seed")
    assert table[["holds", "pareto"]].all(axis=None)
    for closing_m, rows in table.groupby(KEYS[1]):
        np.testing.assert_allclose(rows["second"], 1 - rows["first"] + (closing_m - 1) + 1)
        assert 0.45 < rows["first"].max() < 0.5
    assert table[KEYS[1]].nunique() == 2


def test_luck_in_the_search_is_undone_by_the_fresh_seeds():
    def noisy_line(x, settings, seed):
        return x[0], 1 - x[0] + 0.1 * seeded_noise(seed, *x), x[0] + (seed > 0) * 0.5

    search = search_for(noisy_line, [*UNIT_CUBE[:2], "seed=0"], where=["other<=1"], fresh_seeds=16)
    found = find_fronts(search, None, 1)
    table = front_table(found.dataset)
    searched = table[KEYS[:2]].merge(found.tried)
    assert found.dataset["seed"].values.tolist() == list(range(1, 17))
    assert (searched["first"] + searched["second"]).mean() < 0.93
    assert (table["first"] + table["second"]).mean() == pytest.approx(1, abs=0.03)
    assert table["holds"].tolist() == (table["first"] <= 0.5).tolist()
    assert 0 < table["holds"].sum() < len(table)


def test_the_answer_is_judged_by_its_upper_bound():
    def noisy(x, settings, seed):
        return x[0] + 0.05 * (-1) ** seed, 1 - x[0], 0

    found = find_fronts(search_for(noisy, [UNIT_CUBE[0], "seed=0,1"], ceiling=0.3), None, 1)
    table = front_table(found.dataset)
    (answer,) = table[table["answer"]].to_dict("records")
    assert 0.25 < answer["first_high"] < 0.3
    assert table["first"].between(answer["first"], 0.3, inclusive="neither").any()
    assert not front_table(found.dataset.assign_attrs(ceiling=0.01))["answer"].any()


def test_when_nothing_holds_the_limits_the_nearest_is_shown():
    found = find_fronts(search_for(line, [UNIT_CUBE[0], "seed=0"], where=["other>2"]), None, 1)
    (row,) = front_table(found.dataset).to_dict("records")
    assert (row["holds"], row["other"]) == (False, found.tried["other"].max())


def test_lives_that_never_end_tie_and_the_safest_of_them_is_the_answer():
    def life(x, settings, seed):
        return x[0] + x[1], math.inf if x[0] > 0.5 else 100 * x[0], 0

    request = request_for(life, GOALS | {"second": "max"}, [*UNIT_CUBE[:2], "seed=0"])
    found = find_fronts(plan_search(request, dict, ceiling=9, budget=200, fresh_seeds=2), None, 1)
    table = front_table(found.dataset)
    (answer,) = table.query("pareto and second == inf").to_dict("records")
    assert answer["answer"]
    assert answer["first"] == found.tried.query("second == inf")["first"].min() < 0.6
    assert table.query("pareto")["second"].nunique() > 5


@pytest.mark.parametrize("limit", ["other>=never", "other>1000"])
def test_a_life_that_ends_on_one_seed_breaks_a_limit_that_an_endless_one_keeps(limit):
    def life(x, settings, seed):
        return x[0], x[0], math.inf if x[0] > (0.98 if seed % 2 else 0.2) else 100 * x[0]

    found = find_fronts(search_for(life, [UNIT_CUBE[0], "seed=0,1"], where=[limit]), None, 1)
    assert found.tried["holds"].tolist() == (found.tried["first"] > 0.98).tolist()
    assert front_table(found.dataset)["holds"].all()


def test_settings_that_break_a_joint_limit_cost_no_runs_and_few_settings_end_the_search():
    space = ["controller.near_interval_s=interval(55,1000)", "seed=0"]
    tried = find_fronts(search_for(line, space), None, 1).tried
    assert sorted(tried["controller.near_interval_s"])[-1] <= 60
    assert 0 < len(tried) <= 6


def test_a_stopped_search_resumes_to_the_same_result_even_after_failed_runs(tmp_path):
    calls = []

    def flaky(x, settings, seed):
        calls.append(x)
        if len(calls) == 50:
            raise KeyboardInterrupt
        assert len(calls) % 7
        return line(x, settings, seed)

    overrides = [*UNIT_CUBE[:2], "seed=0"]
    with pytest.raises(KeyboardInterrupt):
        find_fronts(search_for(flaky, overrides), tmp_path, 1)
    resumed = find_fronts(search_for(line, overrides), tmp_path, 1)
    assert 17 < resumed.reused < 50
    unbroken = find_fronts(search_for(line, overrides), None, 2)
    xr.testing.assert_identical(resumed.dataset, unbroken.dataset)
