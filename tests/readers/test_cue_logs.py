"""Cue logs, and collars' counts of tones and pulses."""

import numpy as np
import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.cue_logs import read_cue_log

LOG = """animal,time,sham,turned,note
7,2024-05-13 10:00:31,0,1,last
007,2024-05-13 10:00:01,no,Y,
7,2024-05-13 10:00:01,FALSE,,lost
7,2024-05-13 10:00:11,yes,N,
7,2024-05-13 10:00:21,0,false,
"""


def counts(tones, pulses, headers=("No. Audios", "No. Pulses")):
    times = 1_715_000_000 + 600 * np.arange(len(tones))
    table = {"Neckband ID": 5, "Unix_Timestamp": times, headers[0]: tones, headers[1]: pulses}
    return read_cue_log(pd.DataFrame(table))


def by_interval(log):
    return log.bursts.groupby("time")["turned"].agg(["size", "sum"]).to_numpy().tolist()


@pytest.mark.parametrize("as_frame", [False, True])
def test_n_counts_real_bursts_whatever_their_outcome(write, as_frame):
    path = write("a.csv", LOG + "7,2024-05-13 10:00:21,no,0,\nTotal")
    log = read_cue_log(pd.read_csv(path, dtype={"animal": str}) if as_frame else path)
    assert log.bursts.drop(columns="time").fillna(-1).to_dict("list") == {
        "animal": ["007", "7", "7", "7", "7"],
        "sham": [False, False, True, False, False],
        "turned": [1, -1, 0, 0, 1],
        "n": [0, 0, 1, 1, 2],
    }
    assert (log.stimulus, log.rows_read) == ("sound", 7)
    assert log.dropped == {"no time": 1, "duplicate": 1}


@pytest.mark.parametrize("seconds", [(0, 2.5, 40_000), (30_000, 40_000, 50_000)])
def test_elapsed_seconds_and_a_column_of_n(write, seconds):
    rows = [f"a,{s},1,{n},e1" for s, n in zip(seconds, (0, 4, 9), strict=True)]
    bursts = read_cue_log(write("a.csv", "\n".join(["cow,time,turned,n,episode", *rows]))).bursts
    assert tuple((bursts["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()) == seconds
    assert list(bursts["n"]) == [0, 4, 9]
    assert (set(bursts["sham"]), set(bursts["episode"])) == ({False}, {"e1"})


def test_one_id_in_two_herds_is_two_animals(write):
    text = "animal,time,turned,herd,group\n1,0,1,A,x\n1,5,1,B,y\n1,9,0,A,x\n2,9,0,B,y"
    bursts = read_cue_log(write("a.csv", text)).bursts
    assert list(bursts["animal"]) == ["2", "A/1", "A/1", "B/1"]
    assert (list(bursts["n"]), list(bursts["group"])) == ([0, 0, 1, 0], ["y", "x", "x", "y"])


def test_counts_for_each_interval():
    log = counts(tones=[0, 3, 0, 1, 0, 2, None], pulses=[0, 1, 0, 0, 1, 2, 0])
    assert by_interval(log) == [[3, 2], [1, 0], [2, 0]]  # a late pulse goes to the tone before
    assert list(log.bursts["n"]) == list(range(6))
    assert (log.stimulus, log.dropped) == ("tone with pulse", {"no count": 1})
    assert "Left out 2 pulses" in counts([1, 0, 0], [0, 0, 2]).notices[0]


def test_running_totals_that_reset():
    headers = ("Audio_Stimulus_Count", "Pulse_Stimulus_Count")
    log = counts([0, 2, 2, 5, 1, 4, 6], [0, 1, 1, 1, 1, 2, 0], headers)
    assert by_interval(log) == [[2, 1], [3, 3], [1, 0], [3, 2], [6, 6]]


def test_successes_are_spread_evenly_and_fake_no_trend():
    assert set(counts([12], [8]).bursts["turned"].rolling(3).sum().dropna()) == {1}
    by_place = counts([2] * 200, [1] * 200).bursts["turned"].to_numpy().reshape(-1, 2)
    assert by_place.mean(axis=0) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LOG.replace(",Y,", ",maybe,"), "row 3: turned is 'maybe'"),
        (LOG.replace(",yes,", ",,"), "row 5: sham is blank"),
        ("animal,time,turned,n\na,1,1,0\na,2,1,1.5", "row 3: n is '1.5'"),
        ("animal,time,turned,n\na,1,1,-1", "row 2: n is '-1"),
        ("animal,time,turned,n\na,1,1,0\na,2,1,", "row 3: n is blank"),
        ("animal,time,turned,n\na,1,1,0" + "\n" * 300 + "a,2,1,x", "row 302: n is no number"),
        ("animal,time,turned,herd\na,1,1,A\na,2,1,", "row 3: herd is blank"),
        ("animal,time,tones,pulses\na,1,many,0", "row 2: tones is 'many'"),
        ("animal,time,tones,pulses\na,1,0,0", "no row holds a cue"),
        ("animal,time,tones,pulses\na,1,,0", "no row holds a cue"),
        ("animal,time,tones,pulses\na,1,99999999,0", "over 50,000,000 tones"),
        ("animal,time,turned\n,1,1\na,,1", "no row holds a cue"),
        ("animal,time,outcome\na,1,1", "columns={'turned': 'NAME'}"),
    ],
)
def test_refusals(write, text, words):
    with pytest.raises(InputError, match=rf"a\.csv: .*{words}"):
        read_cue_log(write("a.csv", text))


def test_running_totals_under_the_header_of_counts_are_not_guessed():
    totals = {"No. Audios": 2 * np.arange(30), "No. Pulses": np.arange(30)}
    table = pd.DataFrame({"cow": "a", "time_s": 600 * np.arange(30), **totals})
    with pytest.raises(InputError, match=r"running total.*columns={'total_tones': 'No. Audios'"):
        read_cue_log(table)
    as_totals = {"total_tones": "No. Audios", "total_pulses": "No. Pulses"}
    assert len(read_cue_log(table, columns=as_totals).bursts) == 58
    assert len(read_cue_log(table, columns={"tones": "No. Audios"}).bursts) == 870


@pytest.mark.parametrize(
    ("n", "words"),
    [
        ((0, 1, 1, 7), None),
        ((0, 90, 90, 2), "row 5, where it goes from 90 to 2"),
        ((8, 8, 8, 8), "in 2 rows, first in row 3"),
    ],
)
def test_an_n_that_does_not_count_up_is_noticed(write, n, words):
    text = "animal,time_s,sham,turned,n\na,1,0,1,{}\na,2,1,1,{}\na,3,0,1,{}\na,4,0,1,{}\nb,5,0,1,0"
    notices = read_cue_log(write("a.csv", text.format(*n))).notices
    assert words in notices[-1] if words else notices == ("Took time_s for elapsed seconds.",)


def test_two_outcomes_of_one_burst_are_noticed(write):
    log = read_cue_log(write("a.csv", LOG + "7,2024-05-13 10:00:21,0,1,"))
    assert "same animal and time, first row 7" in log.notices[-1]
