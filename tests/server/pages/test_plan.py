"""The grazing plan on the map. Its changes are either long due or a day away."""

import pytest
from herdtag_server.store import moves, new_plans, plans
from playwright.sync_api import expect

from tests.server.grazing import make_plan
from tests.server.pages.helpers import card, dialog, open_map, press, row

pytestmark = pytest.mark.proof


def test_the_next_move_is_shown_and_can_be_cancelled_and_resumed(harness, page):
    harness.report("a", state="no_fence")
    new_plans.store_plan(harness.db, make_plan(start=-1, name="<b>Farm</b>"), source="test")
    moves.follow_plan(harness.db)
    open_map(page)
    plan = card(page, "Grazing plan").first
    expect(plan).to_contain_text("<b>Farm</b> · last moved to Strip 1 · 4 changes left")
    expect(row(plan, "Move to Strip 2")).to_be_visible()

    press(plan, "Cancel plan")
    press(dialog(page), "Stop its moves")
    expect(plan).to_contain_text("No more moves will be made.")
    expect(row(plan, "Move to Strip 2")).to_be_hidden()
    assert plans.get_plan(harness.db).state == "cancelled"

    press(plan, "Resume plan")
    press(dialog(page), "Resume its moves")
    expect(row(plan, "Move to Strip 2")).to_be_visible()
    page.goto("/events")
    expect(row(page, "Moved to Strip 1")).to_contain_text("Grazing plan")
    expect(row(page, "Cancelled the grazing plan")).to_contain_text("Web page")
