"""A stored plan's moves. The tests stand in for the watcher, so that nothing races them."""

import sqlite3

import pytest
from herdtag_server.networks.notify import format_message
from herdtag_server.store import history, moves, new_plans

from herdtag.errors import InputError
from herdtag.tag.wire import FenceMessage
from tests.server.grazing import DAY, GAP, make_plan, middle
from tests.server.helpers import (
    FakeTag,
    assign,
    fake_time,
    get,
    iso,
    list_all,
    make_fence,
    polygon,
    report,
    send,
)

START = 60
OPENS, CLOSES = START + DAY, START + DAY + GAP


class Trial:
    def __init__(self, client):
        self.client, self.db = client, client.app.state.db
        self.tags = {name: FakeTag(client, name) for name in "ab"}
        for tag in self.tags.values():
            tag.report(0)

    def load(self, **options):
        new_plans.store_plan(self.db, make_plan(**options), source="test")

    def go_to(self, minutes):
        """Return the titles of the changes that are then made."""
        before, fake_time.minutes = len(self.changes()), minutes
        moves.follow_plan(self.db)
        return [entry["title"] for entry in self.changes()[before:]]

    def deliver(self, names="ab"):
        for tag in map(self.tags.get, names):
            tag.minutes = fake_time.minutes
            while tag.exchange():
                pass

    def walk(self, names, strip):
        """Have some cows report from a strip now."""
        for tag in map(self.tags.get, names):
            tag.minutes, tag.lon = fake_time.minutes, middle(strip)
            tag.report(0)

    def holding(self, number, **options):
        """Deliver what waits, and return the tags that then hold one of the plan's changes."""
        moves.follow_plan(self.db)
        self.deliver(self.tags)
        message = make_plan(**options).changes[number].message
        return "".join(n for n, tag in self.tags.items() if tag.fence.encode()[1:] == message[1:])

    def waiting(self):
        return "".join(get(self.client, "plan")["waiting_for"])

    def changes(self):
        entries = sorted(list_all(self.client, "history"), key=lambda entry: entry["id"])
        return [entry for entry in entries if entry["kind"] in ("moved", "back_fence_closed")]

    def assigned(self):
        found = {tag["id"]: tag["assignment"] for tag in list_all(self.client, "tags")}
        return {tag: given and given["fence_name"] for tag, given in found.items()}

    def begin(self, **options):
        self.load(**options)
        assert self.go_to(START) == ["Moved to Strip 1"]
        self.deliver()


@pytest.fixture
def trial(serve, monkeypatch):
    monkeypatch.setattr("herdtag_server.watch.follow_plan", lambda _: None)
    return Trial(serve())


def test_each_change_is_made_once_on_time_and_reaches_the_tags(trial):
    trial.load()
    plan = get(trial.client, "plan", limit=2)
    assert (plan["state"], plan["changes_left"], plan["cautions"]) == ("waiting", 5, [])
    assert [each["time"] for each in plan["coming"]] == [iso(START), iso(OPENS)]
    for minutes, change in zip(
        (START, OPENS, CLOSES, OPENS + DAY, CLOSES + DAY), make_plan().changes, strict=True
    ):
        assert trial.go_to(minutes - 0.1) == []
        if change.is_closing:
            trial.walk("ab", int(change.area[-1]))
        assert len(trial.go_to(minutes)) == 1
        trial.load()  # as at a restart
        assert trial.go_to(minutes) == []
        trial.deliver()
        assert trial.tags["b"].fence.encode()[1:] == change.message[1:]
        assert trial.changes()[-1]["geometry"] == change.geometry
    first, opening, closing, _, last = trial.changes()
    assert (first["source"], first["detail"], opening["detail"]) == ("grazing plan", "", "")
    assert closing["title"] == "Closed the back fence of Strip 2"
    assert closing["detail"] == ""
    assert "last change" in last["detail"]
    assert len(list_all(trial.client, "history", kind="assigned", tag="a")) == 5
    assert len(list_all(trial.client, "history", kind="plan_loaded")) == 1
    assert "Moved to Strip 2, at" in format_message(history.list_news(trial.db, 0, 99))[1]

    trial.go_to(START + 3 * DAY)
    trial.load()
    assert get(trial.client, "plan")["state"] == "finished"


def test_a_change_that_cannot_be_recorded_is_not_made(trial, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("disk full")

    trial.load()
    with monkeypatch.context() as patch:
        patch.setattr(moves, "check_message", fail)
        with pytest.raises(sqlite3.OperationalError):
            trial.go_to(START)
    assert trial.assigned() == {"a": None, "b": None}
    assert trial.go_to(START) == ["Moved to Strip 1"]


def test_after_downtime_the_present_move_opens_before_it_closes(trial):
    trial.begin()
    back = CLOSES + DAY + 60
    assert trial.go_to(back) == ["Moved to Strip 3"]
    detail = trial.changes()[-1]["detail"]
    assert "It is late" in detail
    assert "skipped 2 earlier changes, including the move to Strip 2." in detail
    assert "shuts out 2 cows: a, b" in detail
    assert trial.go_to(back) == ["Closed the back fence of Strip 3"]
    assert (trial.waiting(), trial.holding(3)) == ("ab", "ab")


def test_a_plan_that_is_under_way_starts_with_the_present_opening(trial):
    trial.walk("a", 2)
    trial.load(start=-DAY - GAP - 60)
    assert trial.go_to(0) == ["Moved to Strip 2"]
    assert "late" not in trial.changes()[0]["detail"]
    assert (trial.holding(2), trial.holding(1)) == ("a", "b")


def test_a_plan_that_is_over_is_refused_and_leaves_the_present_one(trial):
    trial.begin()
    with pytest.raises(InputError, match="ended at"):
        trial.load(start=-9 * DAY, name="Last year")
    assert get(trial.client, "plan")["name"] == "Rotation"


def test_a_fenced_herd_on_another_farm_is_not_taken_unless_it_is_named(trial):
    send(trial.client, "far", report(lat=39))
    make_fence(trial.client, "Hill farm", ["far"])
    with pytest.raises(InputError, match="over 20 km from far"):
        trial.load()
    trial.load(tag_ids=("far",))
    trial.go_to(START)
    assert "61 km or more from 1 cow" in trial.changes()[0]["detail"]


def test_nothing_moves_if_the_plan_ended_while_the_server_was_down(trial):
    trial.begin()
    assert trial.go_to(9 * DAY) == []
    (entry,) = list_all(trial.client, "alerts", kind="plan_cancelled")
    assert "ended before the move to Strip 3" in entry["detail"]
    assert trial.client.post("/api/plan/resume").status_code == 409


def close_behind_a(trial, **options):
    """Both cows try the new strip, and b has gone back by the time that the back fence closes."""
    trial.begin(**options)
    trial.go_to(OPENS)
    trial.walk("ab", 2)
    trial.deliver()
    fake_time.minutes = CLOSES
    trial.walk("a", 2)
    trial.walk("b", 1)
    assert trial.go_to(CLOSES) == ["Closed the back fence of Strip 2"]


@pytest.mark.parametrize("beyond_wire", [pytest.param(0, marks=pytest.mark.proof), 1])
def test_a_back_fence_goes_to_each_tag_once_its_cow_is_on_the_new_ground(trial, beyond_wire):
    close_behind_a(trial, beyond_wire=beyond_wire)
    detail = trial.changes()[-1]["detail"]
    assert detail == "It waits for 1 cow to report from the new ground: b."
    assert (trial.holding(2, beyond_wire=beyond_wire), trial.waiting()) == ("a", "b")
    fence = get(trial.client, "fences/1")
    assert (fence["tags_acked"], fence["tags_holding"]) == (1, 2)
    kept = get(trial.client, "tags/b")["assignment"]["earlier_shape"]
    assert [each["shape"] for each in fence["still_held"]] == [kept]

    trial.walk("b", 1.51)  # over the line, but within a fix's error of it
    assert trial.holding(2, beyond_wire=beyond_wire) == "a"
    trial.walk("b", 2)
    assert (trial.holding(2, beyond_wire=beyond_wire), trial.waiting()) == ("ab", "")
    assert get(trial.client, "fences/1")["tags_acked"] == 2


def test_the_next_opening_waits_for_no_cow(trial):
    close_behind_a(trial)
    assert trial.go_to(OPENS + DAY) == ["Moved to Strip 3"]
    assert (trial.holding(3), trial.waiting()) == ("ab", "")


def test_a_silent_tag_keeps_the_opening_wherever_it_was_last_heard(trial):
    trial.begin()
    trial.go_to(OPENS)
    trial.walk("ab", 2)
    trial.go_to(CLOSES)
    trial.walk("a", 2)
    trial.go_to(CLOSES)
    assert trial.waiting() == "b"


def test_a_tag_that_is_wiped_or_new_is_sent_the_opening_while_on_the_old_ground(trial):
    close_behind_a(trial)
    trial.tags["b"].fence = FenceMessage()
    trial.tags["c"] = FakeTag(trial.client, "c")
    trial.walk("bc", 1)
    assert (trial.holding(1), trial.waiting()) == ("bc", "bc")
    assert get(trial.client, "fences/1")["still_held"][0]["tags"] == 2
    trial.walk("bc", 2)
    assert trial.holding(2) == "abc"


def test_once_the_plan_is_cancelled_only_a_person_closes_the_back_fence(trial):
    close_behind_a(trial)
    assign(trial.client, {"id": 1}, "all")
    trial.client.post("/api/plan/cancel")
    trial.walk("b", 2)
    assert trial.holding(2) == "a"
    assign(trial.client, {"id": 1}, "all")
    assert trial.holding(2) == "ab"


@pytest.mark.parametrize("beyond_wire", [pytest.param(0, marks=pytest.mark.proof), 3])
def test_an_edit_that_would_shut_the_herd_out_is_refused(trial, beyond_wire):
    close_behind_a(trial)
    edited = {"shift": 3, "beyond_wire": beyond_wire, "name": "Edited"}
    with pytest.raises(InputError, match=r"shut out \d of the \d cows? now in Grazing plan"):
        trial.load(**edited)
    assert (get(trial.client, "plan")["name"], trial.holding(2)) == ("Rotation", "a")

    trial.client.post("/api/fences/1/release", json={"tags": "all"}).raise_for_status()
    trial.load(**edited)
    assert trial.go_to(fake_time.minutes) == ["Moved to Strip 2"]


def test_an_edit_that_moves_a_closed_strip_opens_the_way_to_it(trial):
    close_behind_a(trial)
    trial.walk("b", 2)
    trial.load(shift=1)
    assert trial.go_to(CLOSES) == ["Moved to Strip 2"]
    assert (trial.holding(1, shift=1), trial.waiting()) == ("ab", "ab")


def test_a_tag_that_a_person_takes_off_stays_off_even_if_the_plan_is_edited(trial):
    make_fence(trial.client, "Grazing plan", "ab")  # the first move replaces what came before
    trial.begin()
    make_fence(trial.client, "Sick bay", "a")
    trial.client.delete("/api/tags/b/fence").raise_for_status()
    send(trial.client, "c", report())
    trial.go_to(START + 90)
    trial.load(days=4)
    assert trial.go_to(OPENS - 1) == []
    assert trial.go_to(OPENS) == ["Moved to Strip 2"]
    assert trial.assigned() == {"a": "Sick bay", "b": None, "c": "Grazing plan 2"}


def test_an_edit_to_the_present_strip_is_sent_at_once(trial):
    trial.begin()
    trial.load(north_deg=0.002)
    assert trial.go_to(START + 90) == ["Moved to Strip 1"]
    assert get(trial.client, "tags/a")["assignment"]["status"] == "queued"


@pytest.mark.parametrize(("chosen", "expected"), [((), "abcd"), (("a", "c", "tag-01"), "ac")])
def test_chosen_tags_join_when_first_heard_and_the_demos_never(trial, chosen, expected):
    send(trial.client, "tag-01", report(), 9 * DAY, application="herdtag-demo")
    trial.load(tag_ids=chosen)
    cautions = get(trial.client, "plan")["cautions"]
    assert cautions == ["No real tag has been heard as c, tag-01."] * bool(chosen)
    assert trial.go_to(START) == ["Moved to Strip 1"]
    for tag in "cd":
        send(trial.client, tag, report(), START)
    trial.go_to(START)
    assert "".join(tag for tag, fence in trial.assigned().items() if fence) == expected


@pytest.mark.parametrize("how", ["cancelled", "reshaped", "deleted"])
def test_a_person_stops_the_plan_until_they_resume_it(trial, how):
    trial.begin()
    client, fence = trial.client, "/api/fences/1"
    client.patch(fence, json={"name": "Heifers"}).raise_for_status()
    if how == "cancelled":
        client.post("/api/plan/cancel")
    elif how == "reshaped":
        asked = client.patch(f"{fence}?dry_run=true", json={"geometry": polygon()}).json()
        assert "cancels the grazing plan" in asked["cautions"][-1]
        client.patch(fence, json={"geometry": polygon()})
    else:
        client.post(f"{fence}/release", json={"tags": "all"})
        client.delete(f"{fence}?force=true")
    assert f"Someone {how}" in client.post("/api/plan/cancel").json()["cancelled"]
    assert len(list_all(client, "alerts", kind="plan_cancelled")) == 1
    trial.load()
    trial.load(north_deg=0.002)
    assert trial.go_to(OPENS) == []
    assert client.post("/api/plan/resume").json()["cancelled"] is None
    assert trial.go_to(OPENS) == ["Moved to Strip 2"]
    assert all(trial.assigned().values())


def test_more_downlinks_than_a_day_allows_get_a_caution(serve):
    client = serve(downlinks_per_day=1)
    assert client.get("/api/plan").status_code == client.post("/api/plan/cancel").status_code == 404
    new_plans.store_plan(client.app.state.db, make_plan(), source="test")
    (caution,) = get(client, "plan")["cautions"]
    assert "take 2 downlinks, and a tag is allowed 1" in caution
