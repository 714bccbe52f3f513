import math

import numpy as np
import pytest

from herdtag.errors import InputError
from herdtag.study.fronts import Limit

DAYS = np.array([0, 10, 300, math.inf, math.nan])


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("days>=never", [0, 0, 0, 1, 0]),
        ("days<never", [1, 1, 1, 0, 0]),
        ("days>30", [0, 0, 1, 1, 0]),
        ("days<=10", [1, 1, 0, 0, 0]),
    ],
)
def test_a_limit_is_broken_by_just_the_values_that_do_not_hold(text, holds):
    limit = Limit.parse(text, ["days"])
    assert str(limit) == text
    assert limit.holds(DAYS).tolist() == holds
    assert (limit.violation(DAYS) == 0).tolist() == holds


def test_a_longer_life_is_nearer_to_never():
    assert (np.diff(Limit("days", ">=", math.inf).violation(DAYS[:-1])) < 0).all()


@pytest.mark.parametrize("text", ["days>never", "days>=inf", "days<1e999", "days>-never"])
def test_other_endless_bounds_are_refused(text):
    with pytest.raises(InputError, match="Write"):
        Limit.parse(text, ["days"])
