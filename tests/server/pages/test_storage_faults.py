"""A tag with a storage fault, on each page that shows tags."""

import pytest
from playwright.sync_api import expect

from tests.server.pages.helpers import card, figure, lone_cow, open_map, row

pytestmark = pytest.mark.proof


def test_every_page_says_that_the_tag_may_not_hold_its_cow(harness, page):
    harness.report("<b>a", state="inside", storage_fault=True)
    open_map(page)
    page.mouse.click(*lone_cow(page))
    expect(page.get_by_text("Storage fault, may not hold the cow", exact=True)).to_be_visible()

    page.goto("/animals?state=storage_fault")
    expect(row(page, "<b>a")).to_contain_text("May not hold the cow")
    page.get_by_role("link", name="<b>a").click()
    expect(figure(page, "State")).to_have_text("Storage fault")
    expect(page.locator(".fault")).to_contain_text("Replace the tag.")

    page.goto("/dashboard")
    expect(row(card(page, "Storage faults"), "<b>a")).to_be_visible()
    figure(page, "Storage faults").click()
    expect(row(page, "Storage fault")).to_contain_text("Still going on")

    harness.report("<b>a", state="inside")
    page.goto("/dashboard")
    expect(figure(page, "Storage faults")).to_have_text("0")
    expect(card(page, "Storage faults")).to_be_hidden()
