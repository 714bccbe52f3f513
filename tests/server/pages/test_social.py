"""The social graph in a browser: of the demo's simulated herd, and of made-up cows."""

import math
import re
import time
from dataclasses import replace

import pytest
from herdtag_server.store import uplinks
from playwright.sync_api import expect

from tests.demo.helpers import open_demo
from tests.server.cliques import dropped_and_trucked_uplinks, grouped_fixes, illness_uplinks
from tests.server.pages.helpers import press

pytestmark = pytest.mark.proof

MARKUP = "<img src=x onerror=alert(1)>&?#"
DRAWN = """cows => Object.fromEntries(cows.map(cow => {
    const { e, f } = cow.transform.baseVal[0].matrix;
    return [cow.ariaLabel, [e, f, +cow.querySelector(".body").getAttribute("r")]];
}))"""


def cow(page, tag):
    return page.locator("svg").get_by_role("button", name=tag, exact=True)


def drawn(page):
    """Return each cow's x, y and radius, once they have come to rest."""
    last = None
    while (now := page.locator(".cow").evaluate_all(DRAWN)) != last:
        last = now
        page.wait_for_timeout(400)
    return now


def open_graph(page, harness, path="/social"):
    for herd in harness.client.get("/api/herds").json()["items"]:  # which may have to compile
        harness.client.get(f"/api/herds/{herd['id']}/graph?wait_s=50", timeout=60)
    page.goto(path)


def advance_demo(page, harness, demo, hours):
    """Run on in batches, and wait for the page to show it."""
    end_s = demo.next_tick_s + 3600 * hours
    demo.options = replace(demo.options, head_start_s=end_s)
    demo.advance(end_s)
    graph = harness.client.get("/api/herds/fence-1/graph?wait_s=50", timeout=60).json()
    expect(page.locator(".clock")).to_contain_text(graph["time"][11:16], timeout=35_000)
    return drawn(page)


def test_random_ill_shows_from_uplinks_alone(page, harness):
    def size_and_gap(places):
        """Against the sick cow's clique's, since the whole drawing may have been scaled."""
        mates = [places[tag] for tag in clique]
        *middle, radius = (sum(each) / len(mates) for each in zip(*mates, strict=True))
        spread = sum(math.dist(mate[:2], middle) for mate in mates) / len(mates)
        return places[sick][2] / radius, math.dist(places[sick][:2], middle) / spread

    page.goto("/social")
    control = page.get_by_role("button", name="Random ill")
    expect(page.get_by_text("No tag has reported a position yet")).to_be_visible()
    expect(control).to_be_hidden()
    social = {"clique_size": 6, "rest_s": 1000, "night_activity": 0.25}
    with open_demo(harness.url, cows=18, herd=social) as demo:
        before = advance_demo(page, harness, demo, 5)
        expect(page.locator(".cow.alert")).to_have_count(0)
        conditions = demo.herd.mates["ailment"]["condition"]
        deadline_s, is_pressed = time.monotonic() + 40, False
        while not conditions.any() and time.monotonic() < deadline_s:
            demo.poll_commands()
            if not is_pressed and (is_pressed := control.is_visible()):
                control.click()
            page.wait_for_timeout(200)
        assert drawn(page) == before  # refreshes without a tick move nothing
        (animal,) = conditions.nonzero()[0]
        sick, cliques = demo.tags[animal].id, demo.herd.mates["clique"]
        clique = [tag.id for tag in demo.tags if cliques[tag.animal] == cliques[animal]]
        clique.remove(sick)
        for _ in range(3):
            after = advance_demo(page, harness, demo, 2)

    (size_before, gap_before), (size, gap) = size_and_gap(before), size_and_gap(after)
    assert size < 0.8 * size_before
    assert gap > 1.5 * gap_before
    expect(page.locator(".cow.alert")).to_have_attribute("aria-label", sick)
    expect(cow(page, sick).locator(".ring")).to_be_visible()
    cow(page, sick).locator(".body").click()
    sidebar = page.locator(".picked-cow")
    expect(sidebar).to_contain_text("Alert: perhaps ill")
    expect(sidebar).to_contain_text("Social withdrawal")
    expect(sidebar).to_contain_text("not real illness")
    expect(sidebar.locator(".sparkline canvas")).to_be_visible()
    expect(control).to_be_hidden()  # now that nothing polls


def test_a_still_collar_is_listed_and_can_be_picked(page, harness):
    uplinks.add_uplinks(harness.db, dropped_and_trucked_uplinks())
    open_graph(page, harness)
    row = page.get_by_role("row").filter(has_text="Collar lying still")
    row.get_by_text("a", exact=True).click()
    expect(page.locator(".picked-cow")).to_contain_text("Health: collar lying still")
    expect(page.locator(".cow.alert")).to_have_count(0)


def test_hovering_picking_and_choosing_a_herd(page, harness):
    minutes = range(0, 30, 5)
    uplinks.add_uplinks(
        harness.db,
        grouped_fixes([MARKUP, *"bcdef"], minutes) + grouped_fixes("xy", minutes, lat=-41),
    )
    open_graph(page, harness)
    expect(page.locator(".herd .numbers")).to_have_text(re.compile("6Ties0.4Density2Comm.*2.00"))
    cow(page, MARKUP).locator(".body").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(f"{MARKUP}HealthNormalStrength2.00")
    cow(page, MARKUP).locator(".body").click()
    expect(page.locator(".picked-cow h2")).to_have_text(MARKUP)
    expect(page.locator(".tie.lit")).to_have_count(2)
    expect(cow(page, "b").locator(".body")).to_have_css("opacity", "1")
    expect(cow(page, "d").locator(".body")).to_have_css("opacity", "0.25")
    expect(page.locator("img")).to_have_count(0)
    press(page, "Close")
    expect(page.locator(".tie.lit")).to_have_count(0)

    page.locator(".herd .q-select").click()
    page.get_by_role("option", name="No fence, with x").click()
    expect(page.locator(".cow")).to_have_count(2)
    expect(page.get_by_text("which takes at least 4 cows")).to_be_visible()


def test_on_a_phone_an_animals_page_gives_its_level_and_leads_to_the_graph(phone, harness):
    uplinks.add_uplinks(harness.db, illness_uplinks("abcdefghi", range(0, 480, 5), 300))
    open_graph(phone, harness, "/animals/a")
    expect(phone.locator(".health")).to_contain_text(re.compile("Health: alert.*Fever"))
    phone.get_by_role("link", name="In the social graph").tap()
    expect(phone.locator(".picked-cow h2")).to_have_text("a")
    cow(phone, "e").locator(".body").tap()
    expect(phone.locator(".picked-cow h2")).to_have_text("e")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
