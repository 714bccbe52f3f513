"""Invented webhook bodies, and short ways to call a server as tags and as a user."""

import base64
import datetime
import itertools
import math
import time
import zlib

from chirpstack_api import integration
from google.protobuf.json_format import MessageToDict

from herdtag.tag.wire import (
    FENCE_PORT,
    FLAG_FENCE_ACK,
    FLAG_SETTINGS_ODD,
    SETTINGS_PORT,
    Assembler,
    FenceMessage,
    Report,
    SettingsMessage,
)

START = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
PROJECTED = {  # UTM metres, with no CRS stated
    "type": "Polygon",
    "coordinates": [
        [[500_000 + x, 4_250_000 + y] for x, y in [(0, 0), (400, 0), (0, 400), (0, 0)]]
    ],
}

_frames = itertools.count(1)


def ttn_body(device, message, time, f_cnt, *, application="farm", session="AYfg0A=="):
    """`message` is a Report or the like, or a port and a payload."""
    port, payload = _port_and_payload(message)
    uplink = {
        "session_key_id": session,
        "f_port": port,
        "f_cnt": f_cnt,
        "frm_payload": base64.b64encode(payload).decode(),
    }
    return {
        "end_device_ids": {
            "device_id": device,
            "application_ids": {"application_id": application},
            "dev_eui": f"70B3D57E{zlib.crc32(f'{application}/{device}'.encode()):08X}",
        },
        "received_at": time.strftime("%Y-%m-%dT%H:%M:%S.%f123Z"),
        "uplink_message": {key: value for key, value in uplink.items() if value},
    }


def chirpstack_body(eui, message, time, f_cnt, *, name="", dev_addr="00189440"):
    """Made by ChirpStack's own message class."""
    port, payload = _port_and_payload(message)
    event = integration.UplinkEvent(
        deduplication_id=f"{eui}-{dev_addr}-{f_cnt}",
        device_info={"dev_eui": eui, "device_name": name, "application_name": "farm"},
        dev_addr=dev_addr,
        f_cnt=f_cnt,
        f_port=port,
        data=payload,
    )
    event.time.FromDatetime(time)
    return MessageToDict(event)


class FakeTime:
    """Stands in for the `time` module in the server's clock. `send` moves it on."""

    def __init__(self):
        self.minutes = 0

    def time_ns(self):
        return round(at(self.minutes).timestamp() * 1e6) * 1000


fake_time = FakeTime()


def wait_until(condition, timeout_s=60):
    """Return what a function gives, once a background thread has made that true."""
    deadline_s = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return found


def at(minutes):
    return START + datetime.timedelta(minutes=minutes)


def iso(minutes):
    return at(minutes).strftime("%Y-%m-%dT%H:%M:%SZ")


def report(**fields):
    return Report(**{"lat": 38.45, "lon": -96.55, "state": "inside", "fence_id": 200} | fields)


def send(client, tag, message, minutes=0, f_cnt=None, **options):
    if options.get("application") != "herdtag-demo":
        fake_time.minutes = max(fake_time.minutes, minutes)
    body = ttn_body(tag, message, at(minutes), next(_frames) if f_cnt is None else f_cnt, **options)
    return client.post("/ingest/ttn", json=body).raise_for_status().json()["outcome"]


def get(client, path, **params):
    return client.get(f"/api/{path}", params=params).raise_for_status().json()


def list_all(client, path, **params):
    page, items = {"next": ""}, []
    while page["next"] is not None:
        page = get(client, path, after=page["next"], **params)
        items += page["items"]
    return items


def polygon(corners=4, radius_deg=0.002):
    turns = [2 * math.pi * (corner % corners) / corners for corner in range(corners + 1)]
    ring = [[-96.55 + radius_deg * math.cos(a), 38.45 + radius_deg * math.sin(a)] for a in turns]
    return {"type": "Polygon", "coordinates": [ring]}


def make_fence(client, name="North", tags=(), **shape):
    reply = client.post("/api/fences", json={"name": name, "geometry": polygon(**shape)})
    fence = reply.raise_for_status().json()
    return assign(client, fence, list(tags))


def assign(client, fence, tags):
    reply = client.post(f"/api/fences/{fence['id']}/assign", json={"tags": tags})
    return reply.raise_for_status().json()


class FakeTag:
    """The part of a tag that takes fences and settings."""

    def __init__(self, client, tag="a"):
        self.client, self.tag, self.minutes, self.lon = client, tag, 0, -96.55
        self.assembler, self.fence = Assembler(FENCE_PORT), FenceMessage()
        self.settings_assembler, self.settings = Assembler(SETTINGS_PORT), None

    def report(self, after_minutes=15):
        self.minutes += after_minutes
        flags = FLAG_FENCE_ACK * self.assembler.is_current
        flags |= FLAG_SETTINGS_ODD * ((self.settings_assembler.revision or 0) % 2)
        sent = report(fence_id=self.fence.fence_id, flags=flags, lon=self.lon)
        send(self.client, self.tag, sent, self.minutes)

    def receive(self, payload):
        if (body := self.assembler.add(payload)) is not None:
            self.fence, self.assembler.revision = FenceMessage.decode(body), self.assembler.arriving

    def receive_settings(self, payload):
        if (body := self.settings_assembler.add(payload)) is not None:
            self.settings = SettingsMessage.decode(body)
            self.settings_assembler.revision = self.settings_assembler.arriving

    def exchange(self, lost=False):
        """Report, listen, and return whether anything was sent."""
        self.report()
        downlink = self.client.post(f"/api/tags/{self.tag}/downlink").json()["downlink"]
        if downlink and not lost:
            receive = self.receive if downlink["f_port"] == FENCE_PORT else self.receive_settings
            receive(base64.b64decode(downlink["frm_payload"]))
        return downlink is not None


def _port_and_payload(message):
    return message if isinstance(message, tuple) else (message.port, message.encode())
