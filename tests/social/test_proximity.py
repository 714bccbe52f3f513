import itertools

import numpy as np
import pandas as pd
import pytest

from herdtag import HerdtagWarning, InputError
from herdtag.social import contacts


def table(**times_s):
    rows = [(id_, time_s) for id_, own_times_s in times_s.items() for time_s in own_times_s]
    fixes = pd.DataFrame(rows, columns=["animal", "time"]).assign(x=500.0, y=500.0)
    return fixes.assign(time=pd.to_datetime(fixes["time"] + 1_700_000_100, unit="s", utc=True))


@pytest.mark.realdata
def test_the_deer_as_wildlifedi_counts_them(real_data):
    found = contacts(real_data / "tracks/deer.csv", 50, 450)
    assert (found.simultaneous, found.close) == (546, 226)


@pytest.mark.realdata
def test_fixed_bins_as_spatsoc_counts_them(real_data):
    found = contacts(real_data / "tracks/spatsoc_DT.csv", 100, 300, fixed_bins=True)
    assert (found.time_groups, found.close) == (1_461, 8_561)


def test_matches_are_the_mutually_nearest_fixes():
    rng = np.random.default_rng(0)
    times_s = {
        id_: np.sort(rng.uniform(0, 1e5, n)) for id_, n in {"a": 400, "b": 90, "c": 250}.items()
    }
    fixes = table(**times_s)
    fixes[["x", "y"]] += rng.uniform(0, 2, (len(fixes), 2))
    pairs = contacts(fixes, 1, 100).pairs.set_index(["a", "b"])
    for a, b in itertools.combinations("abc", 2):
        gaps_s = abs(times_s[a][:, None] - times_s[b])
        is_nearest = (gaps_s == gaps_s.min(0)) & (gaps_s == gaps_s.min(1)[:, None])
        i, j = np.nonzero(is_nearest & (gaps_s <= 100))
        a_m, b_m = (fixes[fixes["animal"] == id_][["x", "y"]].to_numpy() for id_ in (a, b))
        close = (np.linalg.norm(a_m[i] - b_m[j], axis=1) <= 1).sum()
        assert pairs.loc[a, b].tolist() == [len(i), close, close / len(i)]


def test_loggers_exactly_out_of_step_use_each_fix_once_whatever_their_names():
    early, late = range(0, 1000, 100), range(50, 1000, 100)
    assert contacts(table(a=early, b=late)).close == contacts(table(b=early, a=late)).close == 10


def test_only_fixed_bins_split_fixes_that_are_seconds_apart():
    fixes = table(a=[179], b=[181])
    assert contacts(fixes, 15, 300).close == 1
    with pytest.warns(HerdtagWarning, match="No two animals"):
        assert contacts(fixes, 15, 300, fixed_bins=True).close == 0
    with pytest.raises(InputError, match=r"fixed_bins=True needs .* width.* tolerance_s=300"):
        contacts(fixes, fixed_bins=True)


def test_a_bin_counts_a_pair_once():
    with pytest.warns(HerdtagWarning, match="Left out 3 fix"):
        found = contacts(table(a=[0, 10, 20], b=[5, 15]), 15, 300, fixed_bins=True)
    assert found.simultaneous == 1
