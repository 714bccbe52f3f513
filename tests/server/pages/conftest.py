import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.pages.helpers import open_harness

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")  # no wider: Playwright holds this thread's event loop
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with open_harness(tmp_path_factory.mktemp("farm")) as harness:
        yield harness


@pytest.fixture
def harness(server):
    server.clear()
    return server


@contextlib.contextmanager
def watched_page(browser, url, **device):
    """A page that fails its test by logging an error, or by asking anything of another origin."""
    faults = []

    def note_address(request):
        if not request.url.replace("ws:", "http:", 1).startswith(f"{url}/"):
            faults.append(f"asked for {request.url}")

    with browser.new_context(base_url=url, **device) as context:
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("request", note_address)
        page.on("websocket", note_address)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
    assert not faults


@pytest.fixture
def page(browser, harness):
    device = {"viewport": {"width": 1280, "height": 800}, "timezone_id": "UTC"}
    with watched_page(browser, harness.url, **device) as page:
        yield page


@pytest.fixture
def phone(browser, harness):
    device = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    with watched_page(browser, harness.url, **device) as page:
        yield page
