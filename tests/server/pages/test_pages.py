"""The pages as a user meets them, in Chromium."""

import json
import re
import time
from datetime import timedelta

import pytest
from herdtag_server.pages.layout import refresh_delay_s
from herdtag_server.store import downlinks, tags, uplinks
from herdtag_server.store.clock import DEMO_APPLICATION
from herdtag_server.store.senders import Sender
from playwright.sync_api import expect

from herdtag.demo.network import APPLICATION
from herdtag.tag.wire import Health, Report
from tests.server.helpers import PROJECTED
from tests.server.pages.helpers import (
    LAT,
    LON,
    card,
    dialog,
    drag_corner,
    figure,
    lone_cow,
    open_map,
    place_corners,
    press,
    row,
    square,
    upload,
)

pytestmark = pytest.mark.proof

MARKUP = "<img src=x onerror=alert(1)>{{1+1}}\"'`${1}`?#%41&"


def test_draw_a_fence_assign_it_and_watch_the_tags_take_it_up(harness, page):
    harness.report("daisy", lon=LON - 0.0001)
    harness.report("clover", lon=LON + 0.0001)
    open_map(page)
    press(page, "Draw")
    place_corners(page, [(-150, -150), (150, -150), (150, 150), (-150, 150), (-150, -150)])
    dialog(page).get_by_label("Name").fill("Home")
    press(dialog(page), "Save")
    expect(page.locator(".tally")).to_have_text("Not assigned to any tag")
    (fence,) = harness.fences()
    assert (fence.name, fence.corners) == ("Home", 4)
    assert fence.area_m2 == pytest.approx((300 * 0.468) ** 2, rel=0.03)  # metres a pixel
    assert fence.geometry["coordinates"][0][0] == pytest.approx([LON, LAT], abs=0.001)

    press(page, "Assign")
    press(dialog(page), "Continue")
    expect(dialog(page)).to_contain_text("Send “Home” to 2 tags?")
    assert harness.fences()[0].tags == 0
    press(dialog(page), "Send the fence")
    expect(page.locator(".tally")).to_have_text("Held by 0 of 2 tags")
    harness.acknowledge("daisy")
    expect(page.locator(".tally")).to_have_text("Held by 1 of 2 tags")
    expect(row(page, "daisy").locator(".good")).to_have_text("Home")
    expect(row(page, "clover")).to_contain_text("None→ Home: Queued")


def test_every_page_is_served(harness):
    harness.report("daisy")
    for path in ("/", "/dashboard", "/events?show=x", "/animals?state=x&sort=x", "/animals/daisy"):
        assert harness.client.get(path).status_code == 200
    missing = harness.client.get("/animals/nobody")
    assert missing.status_code == 404
    assert "There is no tag" in missing.text


def test_the_pages_leave_the_api_its_own_refusals(harness):
    for path, status in (("/ingest/ttn", 405), ("/api/imports/tts", 405), ("/api/nothing", 404)):
        reply = harness.client.get(path)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")


def test_a_slow_refresh_is_followed_by_a_long_wait():
    assert [refresh_delay_s(cost_s, interval_s=1) for cost_s in (0.01, 0.2, 9)] == [1, 4, 30]


def test_the_demos_tags_are_known_for_simulated():
    assert DEMO_APPLICATION == APPLICATION


def test_an_empty_map_helps_and_then_goes_to_the_first_tag(harness, page):
    open_map(page)
    expect(page.locator(".welcome")).to_contain_text("herdtag demo")
    press(page, "Draw")
    dialog(page).get_by_label("Latitude, longitude").fill("138, 2")
    press(dialog(page), "Go")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Give a latitude")
    press(dialog(page), "Cancel")
    harness.report("daisy")
    expect(page.locator(".welcome")).to_be_hidden()
    expect(page.locator(".legend")).to_contain_text("No fence 1")
    expect(page.locator(".leaflet-control-scale")).to_have_text("50 m")


def test_moving_an_assigned_fence_asks_first_and_names_those_left_outside(harness, page):
    harness.report("daisy")
    harness.report("stray", lon=LON + 0.0015)
    before = harness.add_fence("Home", assigned=True)
    harness.acknowledge("daisy")
    open_map(page)
    press(page, "Edit shape")
    drag_corner(page, 60, 0)
    press(page, "Save shape")
    expect(dialog(page)).to_contain_text("The new shape goes to 2 tags")
    expect(dialog(page)).to_contain_text("It shuts out 1 cow: stray.")
    press(dialog(page), "Cancel")
    expect(dialog(page)).to_be_hidden()
    assert harness.fences()[0].geometry == before.geometry

    press(page, "Save shape")
    press(dialog(page), "Move the fence")
    expect(page.locator(".tally")).to_have_text("Held by 0 of 2 tags")
    expect(page.locator(".corner")).to_have_count(0)
    assert harness.fences()[0].area_m2 != pytest.approx(before.area_m2, rel=0.02)


def test_a_crossed_outline_is_refused_and_an_untouched_one_is_not_sent(harness, page):
    harness.report("daisy")
    before = harness.add_fence("Home", assigned=True)
    open_map(page)
    press(page, "Draw")
    place_corners(page, [(-100, -100), (100, 100), (100, -100), (-100, 100)])
    press(page, "Finish")
    expect(page.locator(".q-notification")).to_contain_text("Not saved: the outline crosses itself")
    press(page, "Cancel")
    press(page, "Edit shape")
    press(page, "Save shape")
    expect(page.locator(".sketch-bar")).to_be_hidden()
    assert [fence.fence_id for fence in harness.fences()] == [before.fence_id]


def test_import_one_paddock_of_several(harness, page):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": square(lat=lat)}
        for name, lat in (("North", LAT + 0.003), ("South", LAT))
    ]
    collection = {"type": "FeatureCollection", "features": features}
    open_map(page)
    press(page, "Import")
    upload(page, "notes.kml", b"not a boundary")
    expect(dialog(page).get_by_role("alert")).to_contain_text("notes.kml")
    upload(page, "farm.geojson", json.dumps(collection).encode() + b" " * 2_000_000)
    dialog(page).get_by_label("Paddock").click()
    page.get_by_role("option", name="South").click()
    expect(dialog(page).get_by_label("Name")).to_have_value("South")
    press(dialog(page), "Import")
    expect(page.locator(".fence-name")).to_have_text(["South"])
    (fence,) = harness.fences()
    assert fence.geometry["coordinates"][0][0][1] == pytest.approx(LAT, abs=0.0011)


def test_a_bad_upload_is_advised_only_of_the_dialogs_fields(harness, page):
    open_map(page)
    press(page, "Import")
    alert = dialog(page).get_by_role("alert")
    upload(page, "corners.csv", b"a,b\n1,2\n3,4\n5,6\n")
    expect(alert).to_have_text(re.compile(r"^corners\.csv: .* Add a header row\.$"))
    upload(page, "farm.geojson", json.dumps(PROJECTED).encode())
    press(dialog(page), "Import")
    expect(alert).to_have_text(re.compile(r"as in EPSG:32613 in the “CRS” field\.$"))
    dialog(page).get_by_label("CRS").fill("EPSG:32613")
    press(dialog(page), "Import")
    expect(page.locator(".fence-name")).to_have_count(1)


def test_assign_chosen_tags_rename_release_and_delete(harness, page):
    for number in range(60):  # more than the list offers before a search
        harness.report(f"cow-{number:02}")
    harness.add_fence("Home")
    harness.add_fence("Far", square(lat=LAT + 0.01))
    open_map(page)
    press(page, "Far")
    expect(page.locator(".picked-fence h2")).to_have_text("Far")
    press(page, "Assign")
    dialog(page).get_by_text("Chosen tags").click()
    press(dialog(page), "Continue")
    expect(dialog(page).get_by_role("alert")).to_have_text("Choose at least one tag.")
    dialog(page).get_by_role("combobox").press_sequentially("w-59", delay=30)
    page.get_by_role("option", name="cow-59").click()
    dialog(page).get_by_role("heading").click()
    press(dialog(page), "Continue")
    expect(dialog(page)).to_contain_text("It shuts out 1 cow: cow-59.")
    press(dialog(page), "Send the fence")
    expect(page.locator(".tally")).to_have_text("Held by 0 of 1 tag")
    assert tags.get_tag(harness.db, "cow-59").assignment.fence == harness.fences()[1].id

    press(page, "Rename")
    dialog(page).get_by_label("Name").fill("Home")
    page.keyboard.press("Enter")
    expect(dialog(page).get_by_role("alert")).to_contain_text("already a fence called Home")
    dialog(page).get_by_label("Name").fill("Hill")
    page.keyboard.press("Enter")
    expect(page.locator(".picked-fence h2")).to_have_text("Hill")

    press(page, "Delete")
    expect(page.get_by_text("“Hill” is assigned to 1 tag")).to_be_visible()
    press(page, "Release")
    press(dialog(page), "Release")
    expect(page.locator(".tally")).to_have_text("Not assigned to any tag")
    press(page, "Delete")
    press(dialog(page), "Delete")
    expect(page.locator(".fence-name")).to_have_text(["Home"])
    assert [fence.name for fence in harness.fences()] == ["Home"]


def test_the_dashboard_counts_and_exports(harness, page):
    harness.report("quiet", timedelta(hours=5), battery_percent=7)
    harness.report("daisy", timedelta(minutes=5), state="inside")
    page.goto("/dashboard")
    expect(figure(page, "Cues that turned")).to_have_text("–")
    harness.report("daisy", state="escaped", event="breach", cues=8, turns=6)
    expect(figure(page, "Cues that turned")).to_have_text("75%")
    for title in ("Breaches", "Escaped now", "Silent tags", "Low batteries"):
        expect(figure(page, title)).to_have_text("1")
    expect(card(page, "Cue dose")).to_contain_text(
        f"8 of {harness.db.settings.controller.bursts_per_hour}"
    )
    expect(card(page, "Silent tags").locator("td")).to_contain_text(["quiet", "7%", "5 h ago"])
    expect(card(page, "Exports")).to_contain_text("Cues download is empty. Tags log each cue only")
    expect(card(page, "Exports")).to_contain_text("Health download is empty. Tags send health")
    expect(card(page, "Exports").locator("[href]")).to_have_text(
        [re.compile(name) for name in ("Tracks", "Events", "API schema")]
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Tracks").click()
    assert "daisy" in download.value.path().read_text()


def test_a_phone_can_draw_and_never_scrolls_sideways(harness, phone):
    name = "a-name-with-no-end" + "x" * 60
    harness.report(name, timedelta(minutes=5))
    harness.report(name, state="warning", cues=3, turns=2)
    harness.send(name, Health(sequence=0, period_min=60, activity_mg=40, mean_temperature_c=31))
    open_map(phone)
    press(phone, "Draw")
    corners_px = [(-90, -60), (90, -60), (90, 120), (-90, 120)]
    place_corners(phone, corners_px, phone.touchscreen.tap)
    press(phone, "Finish")
    dialog(phone).get_by_label("Name").fill("W" * 90)
    press(dialog(phone), "Save")
    expect(phone.locator(".tally")).to_be_visible()
    assert harness.fences()[0].corners == 4
    harness.add_fence("M" * 90, assigned=True)
    for path in ("/", "/dashboard", "/events", "/animals", f"/animals/{name}"):
        phone.goto(path)
        expect(phone.locator("td").first).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_double_tap_zooms_but_not_while_drawing(harness, phone):
    def scale_after_double_tap():
        phone.locator(".leaflet-container").dispatch_event("dblclick")
        phone.wait_for_timeout(1000)  # a zoom is animated
        return scale.inner_text()

    harness.report("daisy")
    open_map(phone)
    press(phone, "Draw")
    expect(phone.locator(".sketch-bar")).to_be_visible()
    scale = phone.locator(".leaflet-control-scale-line")
    before = scale.inner_text()
    assert scale_after_double_tap() == before
    press(phone, "Cancel")
    expect(phone.locator(".sketch-bar")).to_be_hidden()
    assert scale_after_double_tap() != before


def test_names_are_text_wherever_they_appear(harness, page):
    harness.report(MARKUP)

    def check(where):
        expect(where).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)

    open_map(page)
    page.mouse.move(*lone_cow(page))
    check(page.locator(".leaflet-tooltip"))
    harness.add_fence(MARKUP)
    check(page.locator(".fence-name"))
    check(page.locator(".fence-list"))
    press(page, "Assign")
    check(dialog(page))
    press(dialog(page), "Continue")
    press(dialog(page), "Send the fence")
    check(page.locator(".q-notification"))
    page.mouse.click(*lone_cow(page))
    page.locator(".leaflet-popup a").click()
    check(page.locator("h1"))
    check(page.locator(".figure").filter(has_text="Queued"))
    expect(page).to_have_title(f"{MARKUP} · herdtag")
    export = page.get_by_role("link", name="Tracks").get_attribute("href")
    assert len(harness.client.get(export).raise_for_status().text.splitlines()) == 2
    for view in ("Dashboard", "Events", "Animals"):
        page.get_by_role("link", name=view).click()
        page.get_by_role("link", name=MARKUP).first.click()
        check(page.locator("h1"))


def test_ten_thousand_tags_make_small_messages_and_few_elements(harness, page):
    def uplink(number):
        place = {"lat": LAT + number // 100 * 1e-4, "lon": LON + number % 100 * 1e-4}
        report = Report(**place, state="escaped" if number == 9999 else "inside")
        sender = Sender("ttn", "herd", f"cow-{number:04}")
        return uplinks.Uplink(sender, int(1000 * time.time()), "a", 1, report.port, report.encode())

    uplinks.add_uplinks(harness.db, map(uplink, range(10_000)))
    harness.add_fence("Range", square(0.006, LAT + 0.005, LON + 0.005), assigned=True)
    sizes = []
    page.on("websocket", lambda ws: ws.on("framereceived", lambda data: sizes.append(len(data))))
    open_map(page)
    expect(page.locator(".clock")).to_contain_text("500 of 10,000 shown")
    expect(page.locator(".tally")).to_have_text("Held by 0 of 10,000 tags")
    expect(page.locator(".picked-fence td").first).to_have_text("cow-9999")
    assert max(sizes) < 50_000
    assert page.locator("*").count() < 1000

    page.get_by_role("link", name="Animals").click()
    first = page.locator("td").first
    press(page, "Next")
    expect(first).to_have_text("cow-0024")
    press(page, "Previous")
    expect(first).to_have_text("cow-9999")  # which has escaped
    page.get_by_placeholder("Search by tag").fill("9998")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(first).to_have_text("cow-9998")


def test_a_fence_that_is_held_back_or_failing_says_so(harness, page):
    harness.report("daisy")
    harness.report("clover")
    harness.add_fence("Home", assigned=True)
    open_map(page)
    while downlinks.pop_fragment(harness.db, "daisy"):
        pass
    (clovers,) = downlinks.list_due(harness.db, "ttn")
    downlinks.record_failure(harness.db, clovers, "The key was refused.", wait_s=60)
    daisy, clover = row(page, "daisy"), row(page, "clover")
    expect(daisy).to_contain_text("Held back")
    expect(clover).to_contain_text("Failing")
    expect(clover).to_contain_text("The key was refused.")


def test_a_paddock_across_the_180th_meridian_is_shown_whole(harness, page):
    harness.report("east", lat=-16.8, lon=179.9995)
    harness.report("west", lat=-16.8, lon=-179.9995)
    harness.add_fence("Taveuni", square(lat=-16.8, lon=180), assigned=True)
    open_map(page)
    expect(page.locator(".leaflet-control-scale")).to_have_text("50 m")
    paddock = page.locator(".paddock").bounding_box()
    assert paddock["width"] == pytest.approx(paddock["height"], rel=0.1)
    for name, across in (("east", 0.25), ("west", 0.75)):
        middle_px = paddock["y"] + paddock["height"] / 2
        page.mouse.move(paddock["x"] + across * paddock["width"], middle_px)
        expect(page.locator(".leaflet-tooltip")).to_contain_text(name)
    press(page, "Edit shape")
    drag_corner(page, 20, 20)
    press(page, "Save shape")
    expect(dialog(page)).to_contain_text("2 tags")
    expect(dialog(page)).not_to_contain_text("shuts out")
