"""Fences do what the map says, with two users, a double click, or a lost connection."""

import io
import json
import re
import zipfile

import pytest
import shapely
from herdtag_server.pages.drawings import fit_drawing
from herdtag_server.store import fences, history, shapes
from playwright.sync_api import expect

from herdtag.errors import InputError
from tests.server.pages.helpers import (
    LAT,
    LON,
    choose,
    dialog,
    drag_corner,
    lone_cow,
    open_map,
    place_corners,
    press,
    row,
    square,
    upload,
)

pytestmark = pytest.mark.proof

CLICK_SEND_AS_IT_APPEARS = """() => new MutationObserver((_, observer) => {
    const buttons = [...document.querySelectorAll("button")];
    const send = buttons.find((button) => button.textContent == "Send the fence");
    if (send) observer.disconnect(), send.click();
}).observe(document.body, { subtree: true, childList: true })"""


def hold_home(harness, *devices):
    for device in devices:
        harness.report(device)
    fence = harness.add_fence("Home", assigned=True)
    for device in devices:
        harness.acknowledge(device)
    return fence


def reshape(harness, fence, half_deg):
    shape = shapes.fit_geojson(square(half_deg))
    return fences.update_fence(harness.db, fence.id, shape=shape, source="test")


def with_holes(outline, *holes):
    return outline | {"coordinates": [each["coordinates"][0] for each in (outline, *holes)]}


def test_a_line_is_drawn_and_cannot_be_deleted_until_its_tags_let_go(harness, page):
    home = hold_home(harness, "daisy", "clover")
    open_map(page)
    old_lines, tally = page.locator(".still-held"), page.locator(".tally")
    expect(tally).to_have_text("Held by 2 of 2 tags")
    before_px = page.locator(".paddock").bounding_box()["width"]
    expect(old_lines).to_have_count(0)
    reshape(harness, home, 0.0005)
    expect(page.locator(".held-name")).to_have_text("Home, still on 2 tags")
    assert old_lines.bounding_box()["width"] == pytest.approx(before_px, rel=0.03)
    harness.acknowledge("daisy")
    expect(page.locator(".held-name")).to_have_text("Home, still on 1 tag")

    press(page, "Release daisy")
    press(dialog(page), "Release")
    expect(row(page, "daisy")).to_contain_text("Home→ Release: Queued")
    assert harness.assigned() == {"clover": home.id, "daisy": None}
    press(page, "Release")
    press(dialog(page), "Release")
    expect(tally).to_have_text("Still held by 2 tags")
    expect(old_lines).to_have_count(2)
    press(page, "Delete")
    expect(page.get_by_text("“Home” is still held by 2 tags")).to_be_visible()
    for device in ("daisy", "clover"):
        harness.acknowledge(device)
    expect(tally).to_have_text("Not assigned to any tag")
    expect(old_lines).to_have_count(0)
    released = history.list_history(harness.db, ["released"]).items
    assert {entry.source for entry in released} == {"Web page, from 127.0.0.1"}


def test_stale_changes_are_refused_and_the_drawing_is_kept(harness, page):
    home = hold_home(harness, "daisy")
    hill = harness.add_fence("Hill", square(lat=LAT + 0.01))
    alert = dialog(page).get_by_role("alert")
    open_map(page)
    press(page, "Edit shape")
    drag_corner(page, 40, 0)
    press(page, "Save shape")
    expect(dialog(page)).to_contain_text("Move “Home”?")
    theirs = reshape(harness, home, 0.0012)
    press(dialog(page), "Move the fence")
    expect(alert).to_contain_text("Someone changed Home meanwhile")
    press(dialog(page), "Cancel")
    press(page, "Save shape")
    expect(dialog(page)).to_contain_text("Your change was not saved")
    dialog(page).get_by_label("Name").fill("Mine")
    press(dialog(page), "Save as a new fence")
    expect(page.locator(".picked-fence h2")).to_have_text("Mine")
    kept, _, mine = harness.fences()
    assert kept.geometry == theirs.geometry
    assert 0.8 < mine.area_m2 / home.area_m2 < 0.99

    press(page, "Assign")
    expect(dialog(page)).to_be_visible()
    harness.assign(hill)
    press(dialog(page), "Continue")
    press(dialog(page), "Send the fence")
    expect(alert).to_contain_text("Someone changed the fence of daisy meanwhile")
    press(dialog(page), "Cancel")
    assert harness.assigned() == {"daisy": hill.id}

    press(page, "Hill")
    expect(page.locator(".picked-fence h2")).to_have_text("Hill")
    press(page, "Release")
    expect(dialog(page)).to_be_visible()
    harness.assign(home)
    press(dialog(page), "Release")
    expect(alert).to_contain_text("Someone changed the fence of daisy meanwhile")
    assert harness.assigned() == {"daisy": home.id}


def test_a_second_click_does_not_confirm_and_a_bad_fence_gets_cautions(harness, page):
    harness.report("daisy")
    harness.add_fence("Speck", square(0.00005, lat=-41, lon=174))
    open_map(page)
    press(page, "Assign")
    send = dialog(page).get_by_role("button", name="Send the fence")
    page.evaluate(CLICK_SEND_AS_IT_APPEARS)
    press(dialog(page), "Continue")
    expect(send).to_be_enabled()
    send.dispatch_event("click", {"detail": 2})  # and a busy browser delivers one late
    expect(dialog(page).locator(".caution")).to_contain_text(
        [re.compile(r"12,\d{3} km or more from 1 cow"), "shuts out 1 cow: daisy", "warning zone"]
    )
    press(dialog(page), "Cancel")
    expect(dialog(page)).to_be_hidden()
    assert harness.assigned() == {"daisy": None}


def test_a_lost_connection_keeps_a_drawing_and_tells_of_a_lost_send(harness, browser):
    is_dead = False

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: is_dead or server.send(message))

    harness.report("daisy")
    with browser.new_context(base_url=harness.url) as context:
        page = context.new_page()
        page.route_web_socket("**/socket.io/**", relay)
        open_map(page)
        press(page, "Draw")
        place_corners(page, [(-150, -150), (150, -150), (150, 150), (-150, 150)])
        page.reload()  # as NiceGUI does once the server has given the page up
        expect(page.locator(".sketch-bar")).to_contain_text("Your unsaved drawing was kept")
        expect(page.locator(".corner")).to_have_count(4)
        context.set_offline(True)
        press(page, "Finish")
        expect(page.get_by_text("Save the drawing: not done")).to_be_visible()
        context.set_offline(False)
        page.reload()
        press(page, "Save shape")
        dialog(page).get_by_label("Name").fill("Home")
        press(dialog(page), "Save")
        expect(page.locator(".sketch-bar")).to_be_hidden()
        assert harness.fences()[0].area_m2 == pytest.approx((300 * 0.468) ** 2, rel=0.03)

        press(page, "Assign")
        press(dialog(page), "Continue")
        expect(dialog(page).get_by_role("button", name="Send the fence")).to_be_enabled()
        is_dead = True
        press(dialog(page), "Send the fence")
        page.wait_for_timeout(200)  # for the relay to drop it
        is_dead = False
        page.reload()
        warning = page.get_by_text("Send “Home” to 1 tag: the server did not answer")
        expect(warning).to_be_visible()
        expect(page.locator(".tally")).to_have_text("Not assigned to any tag")
        expect(page.locator(".sketch-bar")).to_be_hidden()
        press(page, "OK")
        expect(warning).to_be_hidden()


def test_a_paddock_is_shrunk_past_a_hole_and_a_cow_is_released_from_its_popup(harness, page):
    harness.report("daisy")
    ponds = (square(0.00005, LAT + side * 0.0008, LON + side * 0.0008) for side in (-1, 1))
    harness.add_fence("Home", with_holes(square(), *ponds), assigned=True)
    open_map(page)
    press(page, "Edit shape")
    drag_corner(page, 100, -120)
    press(page, "Save shape")
    expect(dialog(page)).to_contain_text("Left out 1 hole beyond the new outline")
    press(dialog(page), "Move the fence")
    expect(page.locator(".sketch-bar")).to_be_hidden()
    assert len(harness.fences()[0].geometry["coordinates"]) == 2

    expect(dialog(page)).to_be_hidden()
    page.mouse.click(*lone_cow(page))
    press(page.locator(".leaflet-popup"), "Release")
    expect(dialog(page)).to_contain_text("Release daisy from “Home”?")
    press(dialog(page), "Release")
    expect(page.locator(".tally")).to_have_text("Not assigned to any tag")


def test_ground_that_a_hole_cuts_off_is_left_out_with_a_notice():
    river = shapely.geometry.mapping(
        shapely.box(LON + 0.0006, LAT - 0.01, LON + 0.0008, LAT + 0.01)
    )
    shape = fit_drawing(with_holes(square(), river))
    assert shape.area_m2 == pytest.approx(0.8 * fit_drawing(square()).area_m2, rel=0.001)
    assert shape.notices == ["Left out 11.1% of the ground, which a hole cuts off from the rest."]
    with pytest.raises(InputError, match="within one of the paddock's holes"):
        fit_drawing(with_holes(square(), square(0.002)))


def test_one_part_of_a_paddock_is_imported_once_its_crs_is_known(harness, page):
    parts = [
        shapely.box(x, 4_250_000, x + side, 4_250_100) for x, side in ((5e5, 100), (501e3, 300))
    ]
    geometry = shapely.geometry.mapping(shapely.MultiPolygon(parts))
    open_map(page)
    press(page, "Import")
    upload(page, "Creek.geojson", json.dumps(geometry).encode())
    dialog(page).get_by_label("CRS").fill("EPSG:32613")
    choose(page, "Paddock", "Creek, part 2 of 2 · 3.0 ha")
    expect(dialog(page).get_by_label("Name")).to_have_value("Creek/2")
    press(dialog(page), "Import")
    expect(page.locator(".fence-name")).to_have_text("Creek/2")
    assert harness.fences()[0].area_m2 == pytest.approx(30_000, rel=0.01)


def test_real_paddocks_of_one_name_are_told_apart(real_data, harness, page):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in (real_data / "boundaries").glob("cper_pastures_2017_clip.*"):
            archive.write(path, path.name)
    open_map(page)
    press(page, "Import")
    upload(page, "pastures.zip", content.getvalue())
    dialog(page).get_by_label("Paddock").click()
    page.keyboard.type("21S")  # the list draws only the entries that are in view
    entries = page.get_by_role("option", name="21S (no.")
    expect(entries).to_have_count(8)
    assert len(set(entries.all_inner_texts())) == 8
    entries.filter(has_text="· 7.1 ha").click()
    expect(dialog(page).get_by_label("Name")).to_have_value(re.compile("21S"))
    press(dialog(page), "Import")
    expect(page.locator(".fence-name")).to_contain_text("21S (no.")
    assert harness.fences()[0].area_m2 == pytest.approx(71_439, rel=0.01)
