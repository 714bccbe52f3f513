import math

import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.readers.readings import read_readings

EXPORT = """\
animal,time,period_min,activity_mg,rumination_min,mean_temperature_c,max_temperature_c,simulated
007,2025-06-01T10:00:00.000Z,15,42,6,38.61,39.5,0
007,2025-06-01T10:15:00.000Z,15,,3,38.7,39.5,0
b,2025-06-01T10:01:00.000Z,15,40,0,38.25,39.5,0
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (path := tmp_path / "health.csv").write_text(text)
        return read_readings(path, **options)

    return from_text


@pytest.mark.parametrize("is_european", [False, True])
def test_the_servers_export(read, is_european):
    text = EXPORT.replace(",", ";").replace("38.", "38,") if is_european else EXPORT
    readings = read(text)
    assert readings.notices == ()
    assert list(readings.rows["animal"]) == ["007", "007", "b"]
    assert list(readings.rows["rumination"]) == [0.4, 0.2, 0]
    assert list(readings.rows["temperature_c"]) == [38.61, 38.7, 38.25]
    assert list(readings.rows["activity_mg"]) == pytest.approx([42, math.nan, 40], nan_ok=True)


def test_a_bad_value_and_a_repeat_are_left_out_with_a_notice(read):
    readings = read(EXPORT.replace("38.7,", "-327.68,") + EXPORT.splitlines()[1])
    assert (readings.rows["temperature_c"].count(), readings.dropped) == (2, {"duplicate": 1})
    assert "row 3: mean_temperature_c is '-327.68'" in readings.notices[0]


def test_one_sensor_under_a_header_of_its_own(read):
    readings = read("cow,time,Wärme\na,2025-06-01 10:00,38.5\n", columns={"temperature": "Wärme"})
    assert list(readings.rows["temperature_c"]) == [38.5]
    assert "rumination_min or activity_mg" in readings.notices[-1]


def test_a_vendors_index_keeps_its_order_in_the_range_of_an_ear(read):
    values = [-800] * 5 + [-600, -400, -200, -100, -50, 0, 400, 1500]
    text = "cow,date,hour,activity_level\n" + "".join(
        f"a,2025-06-01,{12 + n},{value}\n" for n, value in enumerate(values)
    )
    rows = read(text).rows
    assert (rows["activity_mg"].min(), rows["activity_mg"].mean()) == pytest.approx((15, 50))
    assert rows["activity_mg"].corr(pd.Series(values)) == pytest.approx(1)
    assert rows["time"].iloc[-1] == pd.Timestamp("2025-06-02", tz="UTC")  # hour 24
    with pytest.raises(InputError, match=r"a vendor's index, give .*activity_index"):
        read(text.replace("activity_level", "activity"))


def test_error_codes_do_not_set_an_indexs_scale(read):
    def text(values):
        times = pd.date_range("2025-06-01", periods=len(values), freq="h")
        return pd.DataFrame({"cow": "a", "time": times, "activity_level": values}).to_csv(
            index=False
        )

    clean = list(range(20, 80))
    spoilt = read(text([*clean, -9999, -9999, 999_999]))
    assert spoilt.rows.equals(read(text(clean)).rows)
    assert any("Left out 3 values" in str(notice) for notice in spoilt.notices)
    for values in (["low", "high"], [5, 9, 7, "(8)"]):
        with pytest.raises(InputError, match="Give activity as plain numbers"):
            read(text(values))


@pytest.mark.parametrize("sensor", ["activity_mg", "temperature_c"])
def test_an_activity_level_in_words_is_passed_over(read, sensor):
    rows = read(f"cow,time,{sensor},activity_level\na,2025-06-01 10:00,38,low\n").rows
    assert rows[sensor].tolist() == [38]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",38.", ",101.", "row 2: mean_temperature_c is '101.61'"),
        ("period_min", "other", "no column holds the period_min"),
        ("Z,15", "Z,0.25", "Give both in minutes"),
        (",time,", ",when,", "no column holds the time"),
    ],
)
def test_what_would_mislead_is_refused(read, old, new, message):
    with pytest.raises(InputError, match=f"health.csv: .*{message}"):
        read(EXPORT.replace(old, new))
