"""The quick checks. The other modules here are slower, and run with `make proof`."""

import pytest
from herdtag_server.pages.live import wait_s
from herdtag_server.store.whereabouts import DEMO_APPLICATION
from playwright.sync_api import expect

from herdtag.demo.network import APPLICATION
from tests.server.pages.acts import dialog, open_map, place_corners, press
from tests.server.pages.farm import LAT, LON

pytestmark = pytest.mark.proof


def test_draw_a_fence_assign_it_and_watch_the_tags_take_it_up(farm, page):
    farm.report("daisy", lon=LON - 0.0001)
    farm.report("clover", lon=LON + 0.0001)
    open_map(page)
    press(page, "Draw")
    place_corners(page, [(-150, -150), (150, -150), (150, 150), (-150, 150), (-150, -150)])
    dialog(page).get_by_label("Name").fill("Home")
    press(dialog(page), "Save")
    expect(page.locator(".tally")).to_have_text("Not assigned to any tag")
    (fence,) = farm.fences()
    assert (fence.name, fence.corners) == ("Home", 4)
    assert fence.area_m2 == pytest.approx((300 * 0.468) ** 2, rel=0.03)  # metres a pixel
    assert fence.geometry["coordinates"][0][0] == pytest.approx([LON, LAT], abs=0.001)

    press(page, "Assign")
    press(dialog(page), "Continue")
    expect(dialog(page)).to_contain_text("Send “Home” to 2 tags?")
    assert farm.fences()[0].tags == 0
    press(dialog(page), "Send the fence")
    expect(page.locator(".tally")).to_have_text("Held by 0 of 2 tags")
    farm.acknowledge("daisy")
    expect(page.locator(".tally")).to_have_text("Held by 1 of 2 tags")
    expect(page.get_by_role("row").filter(has_text="daisy")).to_contain_text("Holds it")
    expect(page.get_by_role("row").filter(has_text="clover")).to_contain_text("Queued")


def test_every_page_is_served(farm):
    farm.report("daisy")
    for path in ("/", "/dashboard", "/animals", "/animals/daisy"):
        assert farm.client.get(path).status_code == 200
    missing = farm.client.get("/animals/nobody")
    assert missing.status_code == 404
    assert "There is no tag" in missing.text


def test_the_pages_leave_the_api_its_own_refusals(farm):
    for path, status in (("/ingest/ttn", 405), ("/api/imports/tts", 405), ("/api/nothing", 404)):
        reply = farm.client.get(path)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")


def test_a_slow_refresh_is_followed_by_a_long_wait():
    assert [wait_s(cost_s, every_s=1) for cost_s in (0.01, 0.2, 9)] == [1, 4, 30]


def test_the_demos_tags_are_known_for_simulated():
    assert DEMO_APPLICATION == APPLICATION
