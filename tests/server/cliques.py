"""Made-up cows who stand in threes, stored as ingest would store them."""

import itertools

from herdtag_server.store import uplinks
from herdtag_server.store.clock import MINUTE_MS, wall_ms
from herdtag_server.store.senders import Sender

from herdtag.tag.wire import Health, Report

START_MS = wall_ms() // (60 * MINUTE_MS) * 60 * MINUTE_MS - 12 * 60 * MINUTE_MS
DEGREES_PER_M = 9e-6


def uplink(tag, minutes, message, application="farm", session="s"):
    time_ms = START_MS + round(minutes * MINUTE_MS)
    sender = Sender("ttn", application, tag)
    return uplinks.Uplink(sender, time_ms, session, int(minutes), message.port, message.encode())


def at_m(north_m, lat=38.45, **fields):
    return Report(lat=lat + north_m * DEGREES_PER_M, lon=-96.55, state="inside", **fields)


def summary(activity_mg, rumination_min, temperature_c, period_min=5):
    readings = {"rumination_min": rumination_min, "mean_temperature_c": temperature_c}
    return Health(sequence=0, period_min=period_min, activity_mg=activity_mg, **readings)


def grouped_fixes(tags, minutes, lat=38.45, **sender):
    """Each three are 100 m from the last."""
    return [
        uplink(tag, minute, at_m(100 * (n // 3) + 3 * (n % 3), lat), **sender)
        for minute in minutes
        for n, tag in enumerate(tags)
    ]


def illness_uplinks(tags, minutes, onset_minutes, **sender):
    """From the onset the first cow stands apart, hot and listless."""
    sent = grouped_fixes(tags, minutes, **sender)
    for minute in minutes:
        for tag in tags:
            is_ill = tag == tags[0] and minute >= onset_minutes
            readings = (12, 0, 40.0) if is_ill else (40, 2, 38.6)
            sent.append(uplink(tag, minute, summary(*readings), **sender))
            if is_ill:
                sent.remove(uplink(tag, minute, at_m(0), **sender))
                sent.append(uplink(tag, minute, at_m(-150), **sender))
    return sent


def dropped_and_trucked_uplinks():
    """Of six cows, a drops its tag, and b is later taken 3 km away."""
    sent = []
    for minute, (n, tag) in itertools.product(range(-600, 600, 10), enumerate("abcdef")):
        is_dropped, is_away = tag == "a" and minute >= -300, tag == "b" and minute >= 0
        readings = (1, 0, 12.0) if is_dropped else (40, 4, 38.6)
        sent.append(uplink(tag, minute, summary(*readings, period_min=10)))
        sent.append(uplink(tag, minute, at_m(3 * n + 3000 * is_away)))
    return sent
