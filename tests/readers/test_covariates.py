"""Covariates in cue logs."""

import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.cue_logs import read_cue_log

LOG = """Cow;Time;Turned;Sham;Herd;Breed;Age (years)
b;2024-05-13 10:00:31;1;0;2;Red Angus;2,5
a;2024-05-13 10:00:21;0;0;1;;4
a;2024-05-13 10:00:11;1;1;1;Jersey;
b;2024-05-13 10:00:01;0;0;2;Red Angus;2,25
b;2024-05-13 10:00:01;0;0;2;redangus;9
Total;;2;1;;all;many
"""


def read_column(values, animals="a", **options):
    frame = pd.DataFrame({"x": values}).assign(animal=animals, turned=1)
    frame["time"] = 1_715_000_000 + 7 * frame.index
    return read_cue_log(frame, covariates=["x"], **options).covariates["x"].tolist()


def test_covariates_follow_their_bursts_and_change_nothing_else(write):
    path = write("a.csv", LOG)
    log, plain = read_cue_log(path, covariates=["breed", "age_years", "HERD"]), read_cue_log(path)
    assert log.covariates.to_dict("list") == {
        "breed": ["Jersey", "Jersey", "Red Angus", "Red Angus"],
        "age_years": [4, 4, 2.25, 2.5],
        "HERD": [1, 1, 2, 2],
    }
    assert log.covariates["HERD"].dtype == float
    pd.testing.assert_frame_equal(log.bursts, plain.bursts)
    assert log.dropped == plain.dropped == {"no time": 1, "duplicate": 1}
    assert log.covariates.index.equals(log.bursts.index)
    assert plain.covariates.shape == (4, 0)
    assert "Took 'redangus' in Breed for 'Red Angus'." in log.notices
    assert "Filled 1 blank in Breed from the same animal's other rows." in log.notices


def test_each_tone_takes_the_covariates_of_its_interval():
    table = {
        "collar": 5,
        "time": [1_715_000_000 + 600 * i for i in range(3)],
        "tones": [0, 2, 1],
        "pulses": [0, 1, 0],
        "breed": ["Jersey", None, None],
        "wind": [None, 3.5, 7],  # a blank does no harm where there was no tone
    }
    log = read_cue_log(pd.DataFrame(table), covariates=["breed", "wind"])
    assert log.covariates.to_dict("list") == {"breed": ["Jersey"] * 3, "wind": [3.5, 3.5, 7]}
    assert log.bursts["n"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Categorical([1, 2, 1]), ["1", "2", "1"]),
        ([True, False], ["True", "False"]),
        ([1.234, 1e-7, -1 / 3], [1.234, 1e-7, -1 / 3]),
        (pd.array([3, None], "Int64"), [3, 3]),
        (["3", "NA", "?"], [3, 3, 3]),
        (["Hay", "None", "none", "None"], ["Hay", "None", "None", "None"]),
        (["+", "-"], ["+", "-"]),
        (["Hay", "-", "NA"], ["Hay"] * 3),
        (["A", "B", "3"], ["A", "B", "3"]),
    ],
)
def test_numbers_and_levels(values, expected):
    assert read_column(values) == expected


@pytest.mark.parametrize(
    ("values", "animals", "message"),
    [
        (["3", "3", "three"], "a", "row 2: x is 'three', in a column of numbers"),
        (["1", "2", "old", "old", "old"], "a", "row 2: x is 'old', in a column of numbers"),
        ([1, 2, float("inf")], "a", "row 2: x is no number"),
        ([1, None, 2], "a", "row 1: x is blank, and the other rows of animal a differ"),
        (["Hay", ""], ["a", "b"], "row 1: x is blank, .* of animal b do not give it"),
        ([None, None], "a", "row 0: x is blank"),
    ],
)
def test_a_cell_that_cannot_be_known_is_refused(values, animals, message):
    with pytest.raises(InputError, match=message):
        read_column(values, animals)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["bread"], "no column is called 'bread'. Did you mean .*Breed"),
        ("bread", "no column is called 'bread'"),
        ([""], "no column is called ''"),
        (["breed", "Breed"], "named twice"),
        (["cow"], "'Cow' cannot be a covariate, .* as animal"),
        (["time"], "'Time' cannot be a covariate"),
        (["turned"], "'Turned' cannot be a covariate"),
        (["sham"], "'Sham' cannot be a covariate"),
    ],
)
def test_wrong_names_are_refused(write, names, message):
    with pytest.raises(InputError, match=message):
        read_cue_log(write("a.csv", LOG), covariates=names)


def test_a_column_given_a_role_is_no_covariate():
    with pytest.raises(InputError, match="already uses it as n"):
        read_column([0, 1], columns={"n": "x"})
