import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from herdtag.study.summary import pareto_mask


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20))
def test_the_front_is_what_nothing_dominates(points):
    expected = [not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points) for p in points]
    assert pareto_mask(np.array(points, float).reshape(-1, 2)).tolist() == expected
