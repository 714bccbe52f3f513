"""A running server with made-up tags, and what a user does on its pages."""

import contextlib
import itertools
from datetime import UTC, datetime, timedelta

import httpx
from herdtag_server.store import assignments, fences, schema, shapes, tags
from herdtag_server.store.database import Database
from playwright.sync_api import expect

from herdtag.tag.wire import FLAG_FENCE_ACK, Report
from tests.server.helpers import ttn_body
from tests.server.running import server_process

LAT, LON = 38.45, -96.55


def square(half_deg=0.001, lat=LAT, lon=LON):
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    ring = [[lon + x * half_deg, lat + y * half_deg] for x, y in signs]
    return {"type": "Polygon", "coordinates": [ring]}


class Harness:
    """Tags report over HTTP. Fences are set up and checked in the server's own file."""

    def __init__(self, url, db, client):
        self.url, self.db, self.client = url, db, client
        self._frames = itertools.count(1)

    def send(self, device, message, ago=timedelta(), **more):
        body = ttn_body(device, message, datetime.now(UTC) - ago, next(self._frames)) | more
        self.client.post("/ingest/ttn", json=body).raise_for_status()

    def report(self, device, ago=timedelta(), **fields):
        self.send(device, Report(**{"lat": LAT, "lon": LON, "battery_percent": 80} | fields), ago)

    def acknowledge(self, device):
        fence_id = tags.get_tag(self.db, device).assignment.fence_id
        self.report(
            device,
            state="inside" if fence_id else "no_fence",
            fence_id=fence_id,
            flags=FLAG_FENCE_ACK,
        )

    def add_fence(self, name, geometry=None, assigned=False):
        shape = shapes.fit_geojson(geometry or square())
        fence = fences.create_fence(self.db, name, shape, source="test")
        if assigned:
            self.assign(fence)
        return fence

    def assign(self, fence, devices=None):
        assignments.assign_fence(self.db, fence.id, devices, source="test")

    def assigned(self):
        return tags.read_assigned_fences(self.db)

    def fences(self):
        return fences.list_fences(self.db).items

    def clear(self):
        with self.db.writing() as connection:
            for table in reversed(schema.metadata.sorted_tables):
                connection.execute(table.delete())


@contextlib.contextmanager
def open_harness(folder, *flags, token=""):
    """Run the server in `folder`, and check that it leaves nothing there but its database."""
    environment = {"HERDTAG_TOKEN": token} if token else {}
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with contextlib.ExitStack() as stack:
        with contextlib.chdir(folder):
            _, url = stack.enter_context(server_process("farm.db", *flags, **environment))
        client = stack.enter_context(httpx.Client(base_url=url, headers=headers, timeout=30))
        client.get("/api/tags").raise_for_status()
        db = stack.enter_context(contextlib.closing(Database(folder / "farm.db")))
        yield Harness(url, db, client)
    assert all(path.name.startswith("farm.db") for path in folder.iterdir())


def open_map(page, path="/"):
    page.goto(path)
    expect(page.locator(".clock")).to_contain_text(":")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def dialog(page):
    return page.get_by_role("dialog")


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    dialog(page).locator("input[type=file]").set_input_files(file)


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()
    expect(page.get_by_role("option")).to_have_count(0)


def figure(page, title):
    return page.locator(".figure").filter(has=page.get_by_text(title, exact=True)).locator(".value")


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def row(within, text):
    return within.get_by_role("row").filter(has_text=text)


def on_map(page, right_px=0, down_px=0):
    """Return a point of the window, measured from the middle of the map."""
    box = page.locator(".stage").bounding_box()
    return box["x"] + box["width"] / 2 + right_px, box["y"] + box["height"] / 2 + down_px


def lone_cow(page):
    """Return where the map puts the only thing to fit: low, to clear the tools."""
    return on_map(page, 0, 15)


def place_corners(page, corners_px, place=None):
    expect(page.locator(".sketch-bar")).to_be_visible()
    for count, corner_px in enumerate(corners_px, 1):
        (place or page.mouse.click)(*on_map(page, *corner_px))
        if corner_px not in corners_px[: count - 1]:  # a tap becomes a click some time later
            expect(page.locator(".corner")).to_have_count(count)
        # Leaflet.draw ignores clicks until a 50 ms timer fires, which a busy browser does late.
        page.evaluate("new Promise((resolve) => setTimeout(resolve, 120))")


def drag_corner(page, right_px, down_px):
    box = page.locator(".corner").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right_px, y + down_px, steps=4)
    page.mouse.up()
