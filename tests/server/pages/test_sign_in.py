"""Signing out, in Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.server.pages.helpers import open_harness, press

pytestmark = pytest.mark.proof

TOKEN = "9c41e07ab35df862d0a7"
USE_POLLING = """() => {
    window.socket.io.opts.transports = ["polling"];
    window.socket.io.engine.close();
}"""
IS_CONNECTED = "(by) => window.socket?.connected && window.socket.io.engine.transport.name == by"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with open_harness(tmp_path_factory.mktemp("farm"), token=TOKEN) as harness:
        yield harness


def sign_in(page, path, token=TOKEN):
    page.goto(path)
    page.get_by_label("The server's token").fill(token)
    press(page, "Sign in")


@pytest.mark.parametrize("transport", ["websocket", "polling"])
def test_signing_out_ends_a_second_tab_and_the_old_cookie(browser, server, transport):
    with (
        browser.new_context(base_url=server.url) as ours,
        browser.new_context(base_url=server.url) as theirs,
    ):
        first, second, colleague = ours.new_page(), ours.new_page(), theirs.new_page()
        for page in (first, colleague):
            sign_in(page, "/animals")
            page.wait_for_function(IS_CONNECTED, arg="websocket")
        second.goto("/dashboard")
        second.wait_for_function(IS_CONNECTED, arg="websocket")
        if transport == "polling":
            second.evaluate(USE_POLLING)
            second.wait_for_function(IS_CONNECTED, arg="polling")
        cookies = {each["name"]: each["value"] for each in ours.cookies()}
        with httpx.Client(base_url=server.url, cookies=cookies) as copy:
            assert copy.get("/api/tags").status_code == 200
            press(first, "Sign out")
            expect(first.get_by_label("The server's token")).to_be_visible()
            assert copy.get("/api/tags").status_code == 401

        expect(second).to_have_url("/login?next=/dashboard", timeout=60_000)
        server.report(f"daisy-{transport}")
        expect(colleague.get_by_text(f"daisy-{transport}")).to_be_visible()


def test_a_wrong_token_is_said_to_be_wrong(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        sign_in(page, "/", "wrong")
        expect(page.get_by_role("alert")).to_have_text("That is not this server's token.")
        assert context.cookies() == []
