from datetime import date, datetime, time

import pytest

from herdtag.errors import InputError
from herdtag.readers.grazing_plans import Stay, read_grazing_plan
from tests.readers.samples import write_workbook


@pytest.fixture
def read(write):
    return lambda text: read_grazing_plan(write("plan.csv", text.replace("|", "\n") + "\n"))


def test_stays_are_sorted_and_names_stay_text(read):
    plan = read("Plan|Paddock,From,To|NA,2027-05-04 06:30,|007,2027-05-01,2027-05-03")
    assert plan.stays == (
        Stay(datetime(2027, 5, 1), False, datetime(2027, 5, 3), "007", 4),
        Stay(datetime(2027, 5, 4, 6, 30), True, None, "NA", 3),
    )


@pytest.mark.parametrize(
    "text",
    [
        "date,paddock|2027-05-13,A",
        "Date in;Pasture name|13.05.2027;A",
        "Move date\tField|5/13/27\tA",
        "date,paddock|13 May 2027,A",
        'date,paddock|"Thursday, May 13, 2027",A',
        "date,paddock|Thu 13/05/2027,A",
        "date,paddock|46520,A",
        "date,paddock|20270513,A",
        "date,paddock|2027-05-13 00:00:00,A",
        "Day,Date,Name,Paddock|Thu,2027-05-13,Jo,A",
        "Date,From,To,To paddock|2027-05-13,Back Hill,A,A",
        "date,paddock,days|2027-05-13,A,3|Total,,3",
        "date,time,paddock,end|2027-05-13,,A,",
    ],
)
def test_plain_dates(read, text):
    assert read(text).stays == (Stay(datetime(2027, 5, 13), False, None, "A", 2),)


@pytest.mark.parametrize(
    "text",
    [
        "start,paddock|2027-05-13T18:00,A",
        "start,paddock|2027-05-13T18:00:00+10:00,A",
        "start,paddock|13/05/2027 6pm,A",
        "start,paddock|46520.75,A",
        "date,time,paddock|2027-05-13,6:00 PM,A",
        "date,time,paddock|2027-05-13,1800,A",
        "date,hour,paddock|2027-05-13,18,A",
        "date,time,paddock|2027-05-13,0.75,A",
        "Start time,Start date,paddock|18:00,2027-05-13,A",
        "time,paddock|2027-05-13 18:00,A",
    ],
)
def test_times(read, text):
    assert read(text).stays == (Stay(datetime(2027, 5, 13, 18), True, None, "A", 2),)


@pytest.mark.parametrize(
    "header", ["Date in,Time,Date out,Time", "Date in,Time in,Date out,Time out"]
)
def test_each_date_has_its_own_time(read, header):
    (stay,) = read(f"{header},Paddock|2027-05-01,06:00,2027-05-02,17:00,A").stays
    assert (stay.start, stay.end) == (datetime(2027, 5, 1, 6), datetime(2027, 5, 2, 17))


@pytest.mark.parametrize("name", ["Ōtaki", "Große Wiese", "氦骨疤侥氦", "Вему Литиди"])
def test_names_in_any_script(read, name):
    plan = read(f"start,end,paddock,cows|2027-05-01,2027-05-03,{name},40|2027-05-04,,Creek Flat,40")
    assert plan.stays[0].paddock == name


def test_a_workbook(tmp_path):
    rows = [
        ["Date", "Time", "Paddock"],
        [date(2027, 3, 4), time(6), 7.0],
        [date(2027, 3, 5), None, "007"],
        [datetime(2027, 3, 6, 9), None, 7.5],
    ]
    stays = read_grazing_plan(write_workbook(tmp_path / "a.xlsx", Plan=rows)).stays
    assert [(stay.start, stay.has_time, stay.paddock) for stay in stays] == [
        (datetime(2027, 3, 4, 6), True, "7"),
        (datetime(2027, 3, 5), False, "007"),
        (datetime(2027, 3, 6, 9), True, "7.5"),
    ]


@pytest.mark.parametrize(
    "text", ["start,end,paddock|03/04/2027,13/04/2027,A", "Date (dd/mm/yyyy),paddock|03/04/2027,A"]
)
def test_the_end_or_the_header_settles_day_and_month(read, text):
    assert read(text).stays[0].start == datetime(2027, 4, 3)


@pytest.mark.parametrize(("end", "gaps"), [("05", 0), ("04", 0), ("03", 1)])
def test_gaps(read, end, gaps):
    plan = read(f"start,end,paddock|2027-05-01,2027-05-{end},A|2027-05-05,,B")
    assert ["rows 2 and 3" in notice for notice in plan.notices] == [True] * gaps


def test_a_stay_may_end_on_the_day_that_it_starts(read):
    assert read("start,end,paddock|2027-05-01 06:00,2027-05-01,A").stays


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("start,end,paddock|2027-05-01,2027-05-06,A|2027-05-05,,B", "rows 2 and 3 overlap"),
        ("start,paddock|2027-05-01,A|2027-06-01,B|2027-05-01,C", "rows 2 and 4 overlap"),
        ("start,end,paddock|2027-05-02,2027-05-01,A", "row 2: end is '2027-05-01', so the stay"),
        ("start,paddock|2027-05-01,A|,B", "row 3: start is blank"),
        ("start,paddock|2027-05-01,A|2027-05-02,", "row 3: paddock is blank"),
        ("start,paddock|2027-02-30,A", "row 2: start is '2027-02-30'"),
        ("start,paddock|1 May,A", "no whole date"),
        ("start,paddock|1,A|2,B", "row 2: start is '1'"),
        ("start,end,paddock|2027-05-01,2027-05-02,A|2027-05-03,soon,B", "row 3: end is 'soon'"),
        ("start,paddock|03/04/2027,A|05/04/2027,B", "Write the dates as 2024-12-31."),
        ("start,paddock|03/04/27,A|05/04/27,B", "Write the dates as 2024-12-31."),
        ("start,end,paddock|13/04/2027,04/15/2027,A", "has the month first"),
        ("start,paddock|2027-05-01T06:00Z,A", "local time"),
        ("date,time,paddock|2027-05-01,dawn,A", "row 2: time is 'dawn'"),
        ("date,date,paddock|2027-05-01,2027-05-02,A", "Rename one"),
        ("start,paddock", "nothing under the header"),
        ("start,cows|2027-05-01,40", "no column holds the paddock"),
        pytest.param("start,paddock" + "|2027-05-01,A" * 10_001, "limit is 10,000", id="long"),
    ],
)
def test_refusals_name_no_option(read, text, words):
    with pytest.raises(InputError, match=r"plan\.csv: ") as caught:
        read(text)
    assert words in str(caught.value)
    assert not caught.value.message.options
