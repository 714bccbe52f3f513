"""Numbers and angles, as different locales write them."""

import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.tables.cells import parse_degrees, parse_numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2"],
        ["1,234.5", "−2"],
        ["1.234,5", "-2"],
        ["1 234,5", "-2,0"],
        ["1.2345e3", "-2"],
    ],
)
def test_numbers(cells):
    assert list(parse_numbers(pd.Series(cells), ";")) == [1234.5, -2]


def test_a_comma_before_three_digits_is_ambiguous_until_another_cell_tells():
    with pytest.raises(InputError, match="could be"):
        parse_numbers(pd.Series(["1,234", "5"]), "\t")
    assert list(parse_numbers(pd.Series(["1,234", "0,5"]), "\t")) == [1.234, 0.5]


def test_degrees():
    good = ["-104,755", "104.755° W", "W104 45.3", "104°45'18\"w", "-104:45:18"]
    assert list(parse_degrees(pd.Series(good), "EW")) == pytest.approx([-104.755] * 5)
    bad = ["", "NA", "inf", "104.7 N", "-104.7 W", "104 61", "104.5 30"]
    assert parse_degrees(pd.Series(bad), "EW").isna().all()
