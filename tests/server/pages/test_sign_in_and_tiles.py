"""A server with a token and base-map tiles, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.server.pages.helpers import open_harness, press

pytestmark = pytest.mark.proof

TOKEN = "a-token-for-this-test"
TRY_THE_SOCKET = """() => new Promise((resolve) => {
    const path = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket";
    const socket = new WebSocket(`ws://${location.host}${path}`);
    socket.onopen = () => resolve("open");
    socket.onerror = () => resolve("refused");
})"""
TRY_POLLING = "fetch('/_nicegui_ws/socket.io/?EIO=4&transport=polling').then((got) => got.status)"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    flags = ("--tiles", "/tiles/{z}/{x}/{y}.png")
    with open_harness(tmp_path_factory.mktemp("farm"), *flags, token=TOKEN) as harness:
        yield harness


def test_tiles_are_asked_for_if_set(browser, harness):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with browser.new_context(base_url=harness.url, extra_http_headers=headers) as context:
        page = context.new_page()
        page.route("**/tiles/**", lambda route: route.fulfill(status=204))
        with page.expect_request("**/tiles/2/1/1.png"):
            page.goto("/")


def test_the_pages_and_their_socket_need_a_sign_in(browser, harness):
    with browser.new_context(base_url=harness.url) as context:
        harness.report("daisy")
        page = context.new_page()
        page.goto("/")
        token = page.locator("input[type=password]")
        expect(token).to_be_visible()
        assert page.evaluate(TRY_THE_SOCKET) == "refused"
        assert page.evaluate(TRY_POLLING) == 401

        token.fill(TOKEN)
        token.press("Enter")
        expect(page.locator(".legend")).to_contain_text("No fence 1")
        assert page.evaluate(TRY_THE_SOCKET) == "open"

        press(page, "Sign out")
        expect(token).to_be_visible()
        assert page.evaluate(TRY_THE_SOCKET) == "refused"
