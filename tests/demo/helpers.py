"""Run a demo, and call the same server as a user would."""

import contextlib
import functools
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import httpx
import shapely

from herdtag.demo.client import Client
from herdtag.demo.options import parse_options
from herdtag.demo.runner import Demo
from herdtag.tag.wire.uplinks import Uplink


class SentUplink(NamedTuple):
    tag: str
    time: datetime
    uplink: Uplink


@functools.cache
def _defaults():
    return parse_options(lat=38.45, lon=-96.55)  # composing presets is slow


def _changed(settings, changes):
    for name, value in changes.items():
        is_group = isinstance(value, dict)
        new = replace(getattr(settings, name), **value) if is_group else value
        settings = replace(settings, **{name: new})
    return settings


@contextlib.contextmanager
def open_demo(url, *, lat=38.45, lon=-96.55, drop_fraction=0, heartbeat_s=300, **changes):
    """Yield a demo that has not ticked. Its `sent` lists what goes on the air.

    `changes` are to the scenario, with a dict for a group.
    """
    changes["controller"] = {"report_interval_s": heartbeat_s, **changes.get("controller", {})}
    changes["radio"] = {"loss_fraction": drop_fraction, **changes.get("radio", {})}
    scenario = _changed(_defaults().scenario, changes)
    weather = scenario.load_weather()
    options = replace(_defaults(), scenario=scenario, lat=lat, lon=lon, weather=weather)
    with contextlib.closing(Client(url)) as client:
        demo = Demo(client, options)
        demo.sent, send_uplink = [], demo.network.send_uplink

        def record_uplink(tag, uplink, time_ms, time):
            demo.sent.append(SentUplink(tag.id, time, uplink))
            return send_uplink(tag, uplink, time_ms, time)

        demo.network.send_uplink = record_uplink
        yield demo


_USER = httpx.Client(trust_env=False, headers={"Connection": "close"})


def call_api(url, path, method="GET", body=None):
    answer = _USER.request(method, url + path, json=body).raise_for_status()
    return answer.text if path.endswith(".csv") else answer.json()


def list_items(url, path):
    return call_api(url, f"{path}?limit=1000")["items"]


def redraw(url, demo, polygon_m):
    body = {"geometry": demo.frame.to_geojson(polygon_m)}
    return call_api(url, f"/api/fences/{demo.pasture.id}", "PATCH", body)


def star_m(corners=60):
    """A shape that takes several downlinks."""
    ring = shapely.Point(0, 0).buffer(190, corners // 4).exterior.coords[:-1]
    return shapely.Polygon(
        [(x * (1 - n % 2 / 9), y * (1 - n % 2 / 9)) for n, (x, y) in enumerate(ring)]
    )
