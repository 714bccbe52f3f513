"""Plans in the simulator's keys and files, as the command loads them."""

import contextlib
import json
import time
from datetime import datetime, timedelta

import httpx
import pytest
import shapely
from herdtag_server.cli import _set_up_plan, app
from herdtag_server.grazing import read_plan
from herdtag_server.store import moves, new_plans
from herdtag_server.store.clock import from_ms
from typer.testing import CliRunner

from herdtag.tag.config import Config
from herdtag.tasks.fence import plan_one_herd
from tests.server.grazing import make_plan, strips
from tests.server.helpers import START, at, get, report, send, wait_until
from tests.server.running import server_process

FARM = "fence.file=farm.geojson"
STRIPS = [FARM, "fence.name=West", "grazing=strips", "grazing.strip_m=60"]
TABLE = [FARM, "grazing.file=plan.csv"]


@pytest.fixture(autouse=True)
def _farm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": strips(n, n)}
        for n, name in enumerate(["West", "East"], 1)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    (tmp_path / "farm.geojson").write_text(json.dumps(collection))
    (tmp_path / "plan.csv").write_text("date,paddock\n2021-03-13 09:30,West\n2021-03-15,East\n")


def list_times(plan):
    times_ms = [*(change.time_ms for change in plan.changes), plan.end_ms]
    return [f"{from_ms(each):%d %H:%M}" for each in times_ms]


def test_the_server_sends_the_fences_that_the_simulator_does():
    keys = [*STRIPS, "land.wire=perimeter", "start=2027-04-01", "days=3"]
    farm, plan = plan_one_herd(keys).setups[0].farm, read_plan(keys, Config(), (), "UTC")
    sent = [farm.stages[change.stage].message.encode() for change in farm.timeline]
    assert [change.message for change in plan.changes] == sent
    assert [change.area[-1] for change in plan.changes] == list("12233")
    assert list_times(plan) == [
        f"0{at}:00" for at in ("1 00", "2 00", "2 06", "3 00", "3 06", "4 00")
    ]
    paddock = shapely.geometry.shape(strips(1, 1))
    assert shapely.geometry.shape(plan.changes[0].geometry).overlaps(paddock)
    assert paddock.contains(shapely.geometry.shape(plan.changes[0].core))
    assert not plan.cautions


def test_a_plan_with_no_room_outside_the_warning_zone_gets_a_caution(client):
    keys = [*STRIPS[:-1], "grazing.strip_m=10", "start=2099-04-01", "days=2"]
    with pytest.warns(UserWarning, match="warning zone in Strip 1"):
        _set_up_plan(client.app.state.db, read_plan(keys, Config(), (), "UTC"))
    (caution,) = get(client, "plan")["cautions"]
    assert "cued almost wherever" in caution


@pytest.mark.parametrize(("timezone", "name"), [("America/Chicago", "CDT"), ("-5", "UTC-05:00")])
def test_times_are_told_in_the_plans_zone(serve, clock, monkeypatch, capsys, timezone, name):
    monkeypatch.setattr("herdtag_server.watch.follow_plan", lambda _: None)
    client = serve()
    keys = [*STRIPS, "start=2099-04-01", "days=1", "grazing.move_at_h=8"]
    _set_up_plan(client.app.state.db, read_plan(keys, Config(), (), timezone))
    clock.minutes = (datetime.fromisoformat("2099-04-01T14:00Z") - at(0)) / timedelta(minutes=1)
    moves.follow_plan(client.app.state.db)
    entries = {each["kind"]: each["detail"] for each in get(client, "history")["items"]}
    for text in (capsys.readouterr().err, entries["plan_loaded"], entries["moved"]):
        assert f"2099-04-01 08:00 {name}" in " ".join(text.split())


@pytest.mark.parametrize("timezone", ["America/Chicago", None])
def test_times_are_the_farms_own_across_daylight_saving(monkeypatch, timezone):
    with contextlib.ExitStack() as stack:
        stack.callback(time.tzset)
        stack.enter_context(monkeypatch.context()).setenv(
            "TZ", "UTC" if timezone else "CST6CDT,M3.2.0,M11.1.0"
        )
        time.tzset()
        plan = read_plan([*TABLE, "grazing.move_at_h=7"], Config(), (), timezone)
    assert list_times(plan) == ["13 15:30", "15 12:00", "15 18:00", "16 19:30"]


@pytest.mark.proof
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (TABLE, "ended at 2021-03-1"),
        (STRIPS, "start=2027-04-01 days=21"),
        (["grazing=strips", "start=2099-01-01", "days=2"], "where the land lies"),
        (["cows=3"], "give no plan"),
        ([*TABLE, "controller=predictive"], "--controller"),
        ([*TABLE, "--timezone", "Chicago"], "--timezone Chicago is unknown"),
        ([*TABLE, "--import-tts", "export.json"], "another run"),
        (["--plan-tag", "a"], "Give its keys too"),
    ],
)
def test_a_bad_plan_is_refused(words, expected):
    result = CliRunner().invoke(app, ["--port", "0", *words], env={"HERDTAG_TOKEN": None})
    assert result.exit_code == 2
    assert expected in " ".join(result.stderr.split())


def test_the_watcher_follows_a_stored_plan_after_a_restart(serve, clock):
    client = serve()
    send(client, "a", report())
    new_plans.store_plan(client.app.state.db, make_plan(), source="test")
    clock.minutes = 60
    client = serve()
    wait_until(lambda: get(client, "plan")["area"] == "Strip 1")
    assert get(client, "tags/a")["assignment"]["fence_name"] == "Grazing plan"


@pytest.mark.proof
def test_the_same_command_twice_makes_a_move_once(tmp_path):
    start = datetime.date(START - timedelta(days=40))
    keys = [*STRIPS, f"start={start}", "days=90", "grazing.move_every_h=720"]
    for _ in range(2):
        with (
            server_process(tmp_path / "herd.db", *keys, "--plan-tag", "a") as (_, url),
            httpx.Client(base_url=url, timeout=60) as client,
        ):
            wait_until(lambda: get(client, "plan")["changes_left"] == 2)
            assert get(client, "plan")["tags"] == ["a"]
            kinds = [entry["kind"] for entry in get(client, "history")["items"]]
        assert sorted(kinds) == ["back_fence_closed", "fence_created", "moved", "plan_loaded"]
