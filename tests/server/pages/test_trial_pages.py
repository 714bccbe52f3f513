"""What a trial's manager sees after being away: escapes, events, counts and settings."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
import pytest
from herdtag_server.pages.events import GROUPS
from herdtag_server.store import cautions, history, tags
from playwright.sync_api import expect

from herdtag.preset_files import write_preset
from herdtag.tag.wire import (
    FLAG_DELAYED,
    FLAG_FENCE_ACK,
    FLAG_SETTINGS_ODD,
    Burst,
    Report,
    TrialLog,
)
from tests.server.helpers import ttn_body, wait_until
from tests.server.pages.conftest import watched_page
from tests.server.pages.helpers import (
    LAT,
    LON,
    card,
    choose,
    dialog,
    figure,
    open_harness,
    open_map,
    press,
    row,
    square,
    upload,
)

pytestmark = pytest.mark.proof

MARKS = "() => getElement(document.querySelector('.herd-map')).herd?.marks.map((it) => it.kind)"


def first_cells(page):
    return page.locator("tbody td:first-child")


def marks(page):
    return page.wait_for_function(f"() => ({MARKS})()?.length && ({MARKS})()").json_value()


def test_each_kind_of_event_has_one_filter():
    assert sorted(kind for _, kinds in GROUPS.values() for kind in kinds) == sorted(history.TITLES)


def test_on_a_phone_the_escaped_come_first_and_the_list_sorts_filters_and_searches(harness, phone):
    harness.report("Ärla", state="inside", battery_percent=50)
    harness.report("quiet", timedelta(hours=3), state="inside", battery_percent=90)
    harness.report("Ягода", timedelta(hours=2), state="escaped", event="breach")
    harness.assign(harness.add_fence("Home"), ["Ärla"])
    harness.acknowledge("Ärla")
    harness.report("bess", state="warning", battery_percent=10)
    phone.goto("/animals")
    expect(first_cells(phone)).to_have_text(["Ягода", "quiet", "bess", "Ärla"])
    expect(row(phone, "Ягода")).to_contain_text(re.compile("Escaped.*and silent"))
    expect(row(phone, "Ärla").get_by_text("Home")).to_be_visible()
    choose(phone, "Sort by", "Battery")
    expect(first_cells(phone)).to_have_text(["bess", "Ärla", "Ягода", "quiet"])
    expect(row(phone, "bess").get_by_text("10%")).to_be_visible()
    choose(phone, "State", "Silent")
    phone.get_by_text("Reverse").tap()
    expect(first_cells(phone)).to_have_text(["quiet", "Ягода"])
    phone.get_by_placeholder("Search by tag").fill("яГ")
    expect(first_cells(phone)).to_have_text(["Ягода"])
    open_map(phone)
    expect(phone.locator(".legend")).to_contain_text("Escaped 1")
    phone.goto("/dashboard")
    expect(card(phone, "Escaped now")).to_contain_text("Ягода")
    expect(first_cells(card(phone, "Silent tags"))).to_have_text(["Ягода", "quiet"])


def test_events_are_paged_filtered_and_in_the_viewers_time(harness, browser):
    zone, now = ZoneInfo("Pacific/Chatham"), datetime.now(UTC).replace(second=30)

    def report_at(device, time, **fields):
        harness.report(device, datetime.now(UTC) - time, **fields)

    def local(time):
        return re.compile(rf"^{(at := time.astimezone(zone)).day} {at:%b}.* {at:%H:%M}")

    midnight = (now - timedelta(days=3)).astimezone(zone).replace(hour=0, minute=0)
    for n in range(-1, 14):  # the first is on the day before
        left = midnight + timedelta(minutes=20 * n)
        report_at("daisy", left, state="escaped", event="breach")
        report_at("daisy", left + timedelta(minutes=10), state="inside", event="returned")
    report_at("clover", now - timedelta(minutes=2), state="escaped", event="breach")
    with watched_page(browser, harness.url, timezone_id=zone.key) as page:
        page.goto("/dashboard")
        expect(page.locator(".top .aside")).to_contain_text(re.compile(r"GMT\+1[23]:45"))
        figure(page, "Escaped now").click()
        expect(page.locator("tbody td")).to_have_text(
            [local(now - timedelta(minutes=2)), "clover", "Escaped", "Still going on", "Tag"]
        )
        page.get_by_text("Only what is still going on").click()
        expect(first_cells(page)).to_have_count(25)
        press(page, "Next")
        expect(first_cells(page)).to_have_count(6)
        page.get_by_label("Up to").fill(f"{midnight - timedelta(hours=1):%Y-%m-%d}")
        expect(first_cells(page)).to_have_text(
            [local(midnight - timedelta(minutes=back)) for back in (10, 20)]
        )
        expect(row(page, "Escaped").locator("time").last).to_have_text(
            local(midnight - timedelta(minutes=10))
        )

        page.get_by_role("link", name="daisy").first.click()
        events = card(page, "Events")
        expect(first_cells(events)).to_have_count(8)
        choose(page, "Show", "Silences")
        expect(events.locator("tbody tr").first).to_contain_text("Fell silentStill going on")
        expect(events).not_to_contain_text("Escaped")


def test_the_demos_events_do_not_bury_a_real_escape(harness, page):
    breach = Report(lat=LAT, lon=LON, state="escaped", event="breach")
    later = datetime.now(UTC) + timedelta(days=1)
    harness.client.post(
        "/ingest/ttn", json=ttn_body("tag-01", breach, later, 1, application="herdtag-demo")
    )
    harness.send("daisy", breach)
    page.goto("/events?show=escapes")
    expect(page.locator("tbody tr")).to_contain_text(["daisy"])
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("checkbox", name="With the demo's tags").click()
    expect(page.locator("tbody tr")).to_contain_text(["tag-01", "daisy"])


def test_a_fence_that_only_a_silent_tag_holds_can_be_deleted(harness, page):
    harness.report("lost", timedelta(hours=3))
    harness.add_fence("Home", assigned=True)
    harness.report("lost", timedelta(hours=2), state="inside", fence_id=1, flags=FLAG_FENCE_ACK)
    harness.client.delete("/api/tags/lost/fence").raise_for_status()
    open_map(page)
    press(page, "Delete")
    expect(dialog(page)).to_contain_text("may still cue on it: lost")
    press(dialog(page), "Delete")
    wait_until(lambda: not harness.fences())


def test_signing_in_keeps_the_query_and_a_deleted_database_gives_503(tmp_path):
    token = "a-token-for-this-test"
    with open_harness(tmp_path, token=token) as server:
        asked = "/events?show=escapes&ongoing=true"
        form = httpx.get(server.url + asked, headers={"Accept": "text/html"}).headers["location"]
        assert httpx.post(server.url + form, data={"token": token}).headers["location"] == asked
        (tmp_path / "farm.db").unlink()
        reply = server.client.get("/")
        assert (reply.status_code, "was deleted" in reply.text) == (503, True)


def test_shams_are_apart_from_cues_and_marks_are_only_where_things_happened(harness, page):
    for minutes, fields in (
        (9, {}),
        (7, {"cues": 4, "turns": 5}),
        (5, {"cues": 4, "turns": 5, "event": "breach", "flags": FLAG_DELAYED}),
        (3, {"cues": 4, "turns": 5, "event": "returned"}),
    ):
        harness.report("daisy", timedelta(minutes=minutes), state="inside", **fields)
    outcomes = [(False, True)] * 3 + [(False, False)] + [(True, True)] * 2 + [(True, False)] * 3
    bursts = [Burst(400 - n, n, *outcome, True) for n, outcome in enumerate(outcomes)]
    for sequence, burst in enumerate(bursts):
        harness.send("daisy", TrialLog(sequence=sequence, bursts=(burst,)))
    for path in ("/dashboard", "/animals/daisy"):
        page.goto(path)
        expect(figure(page, "Cues that turned")).to_have_text("75%")
        expect(figure(page, "Shams that turned")).to_have_text("40%")
        expect(card(page, "Exports")).not_to_contain_text("Cues download is empty")
    assert marks(page) == ["returned"]
    open_map(page)
    assert marks(page) == ["returned"]


def test_simulated_and_redated_uplinks_and_dropped_downlinks_are_shown(harness, page):
    harness.send(
        "made-up", Report(lat=LAT, lon=LON, state="escaped", event="breach"), simulated=True
    )
    harness.report("early", -timedelta(days=365), state="escaped", event="breach")
    harness.assign(harness.add_fence("Home"), ["early"])
    failed = {
        "end_device_ids": {"device_id": "early", "application_ids": {"application_id": "farm"}},
        "downlink_failed": {"error": {"message_format": "payload too long"}},
    }
    for _ in range(3 * harness.fences()[0].fragments):
        harness.client.post("/ingest/ttn", json=failed).raise_for_status()
    open_map(page)
    expect(page.locator(".badge")).to_be_visible()
    expect(row(page, "early")).to_contain_text(re.compile("Home: Stopped: .*payload too long"))
    page.goto("/dashboard")
    expect(page.locator(".caution")).to_contain_text("Dated by arrival: 1 uplink")
    expect(card(page, "Dropped downlinks")).to_contain_text("payload too long")
    expect(row(card(page, "Escaped now"), "made-up")).to_contain_text("Simulated")
    figure(page, "Breaches").click()
    expect(first_cells(page)).to_contain_text(["Dated by arrival"])
    page.goto("/animals/made-up")
    expect(row(card(page, "Latest reports"), "Breach")).to_contain_text("Simulated")


def test_settings_are_uploaded_confirmed_and_acknowledged(harness, page, tmp_path):
    values = {"warning_m": 17.5, "bursts_per_hour": 4, "bursts_per_day": 40}
    path = write_preset(tmp_path / "best.yaml", values, "Point 1 of: herdtag optimize")
    harness.report("daisy")
    harness.report("clover")
    page.goto("/animals")
    press(page, "Send settings")
    upload(page, "typo.yaml", b"warnig_m: 3")
    expect(dialog(page).get_by_role("alert")).to_contain_text("warning_m")
    expect(dialog(page).get_by_role("button", name="Continue")).to_be_disabled()
    upload(page, path.name, path.read_bytes())
    dialog(page).get_by_text("Chosen tags").click()
    dialog(page).get_by_role("combobox").click()
    page.get_by_role("option", name="daisy").click()
    dialog(page).get_by_role("heading").click()
    press(dialog(page), "Continue")
    expect(dialog(page)).to_contain_text(re.compile(r"to 1 tag\?.*warning_m: .* to 17\.5"))
    assert tags.get_tag(harness.db, "daisy").settings is None
    press(dialog(page), "Send the settings")
    expect(row(page, "daisy")).to_contain_text("Queued")
    assert tags.get_tag(harness.db, "clover").settings is None

    while harness.client.post("/api/tags/daisy/downlink").json()["pending"]:
        pass
    harness.report("daisy", flags=FLAG_SETTINGS_ODD)
    expect(row(page, "daisy")).to_contain_text("Acknowledged")
    page.get_by_role("link", name="daisy").click()
    expect(figure(page, "Settings")).to_have_text("Acknowledged")
    expect(row(page, "Acknowledged its settings")).to_contain_text("warning_m=17.5")

    expect(figure(page, "Cues, 24 h")).to_have_text("0 of 40")
    harness.report("daisy", flags=FLAG_SETTINGS_ODD, cues=3)
    harness.report("clover", cues=9)
    page.goto("/dashboard")
    expect(card(page, "Cue dose").locator("td")).to_have_text(
        ["daisy", "3 of 4", "3 of 40", "clover", "9 of 30", "9 of 150"]
    )
    pen = harness.add_fence("Pen", square(0.0003))
    (caution,) = cautions.check_assignment(harness.db, pen.id, ["daisy"]).cautions
    assert "17.5 m warning zone" in caution
    assert not cautions.check_assignment(harness.db, pen.id, ["clover"]).cautions
