import numpy as np
import scipy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from herdtag.study.intervals import weighted_mean_interval
from herdtag.study.summary import pareto_mask, summarise


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20))
def test_the_front_is_what_nothing_dominates(points):
    expected = [not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points) for p in points]
    assert pareto_mask(np.array(points, float).reshape(-1, 2)).tolist() == expected


def dataset_of(**variables):
    """Three settings of a lever by two seeds. Each variable is (values, attributes)."""
    coords = {"power.x": ("power.x", [0, 1, 2], {"role": "lever"})}
    coords["seed"] = ("seed", [1, 2], {"role": "replicate"})
    dims = ("power.x", "seed")
    return xr.Dataset(
        {name: (dims, np.array(v, float), attrs) for name, (v, attrs) in variables.items()}, coords
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([1, 2, np.inf]), st.integers(0, 2)),
        min_size=3,
        max_size=3,
    )
)
def test_mass_decides_only_between_lives_that_never_end(points):
    breaches, lives, masses = (np.column_stack([each, each]) for each in np.array(points).T)
    dataset = dataset_of(
        breaches=(breaches, {"goal": "min"}), life=(lives, {"goal": "max"}), mass_g=(masses, {})
    )
    costs = [(b, (-life, mass if life == np.inf else 0)) for b, life, mass in points]
    expected = [not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in costs) for p in costs]
    assert summarise(dataset)["pareto"].tolist() == expected


def test_a_mean_of_cases_weighs_each_seed_by_its_count():
    dataset = dataset_of(
        delay=([[10, 50], [np.nan, 7], [np.nan] * 2], {"pooled": "mean", "exposure": "cases"}),
        cases=([[3, 1], [0, 2], [0, 0]], {"over_seeds": "sum"}),
    )
    table = summarise(dataset)
    np.testing.assert_allclose(table["delay"], [np.mean([10, 10, 10, 50]), 7, np.nan])
    assert "delay_low" not in table


def test_with_equal_counts_a_weighted_mean_has_students_interval():
    values = np.array([3.0, 8.0, 4.0, 9.0])
    found = weighted_mean_interval(values, np.full(4, 5.0))
    np.testing.assert_allclose(found[1:], scipy.stats.ttest_1samp(values, 0).confidence_interval())
