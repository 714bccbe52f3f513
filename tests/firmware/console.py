"""The whole C tag, with its sanitisers, on a fake board that a test drives, and fences for it."""

import subprocess

import numpy as np
import shapely

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.wire.packing import E7
from herdtag.tag.wire.settings_message import to_tag_settings
from tests.firmware import toolchain

HARNESS = ("console.c", "fake_board.c")
ORIGIN = (-33.9, 179.999)  # so the fences straddle the 180th meridian


class Tag:
    """Times are milliseconds since it was made. Its clock wraps 100 s later."""

    def __init__(self):
        path = toolchain.for_host(*HARNESS).path
        self._process = subprocess.Popen(
            [path, "/dev/stdin", "/dev/stdout"], stdin=-1, stdout=-1, text=True, bufsize=1
        )
        self.input_lines, self.output_lines = [], []
        self.now_ms, self.fix_ms, self.poll_ms = 0, None, None
        self.is_on = self.accelerometer_is_on = False
        self.sounds_ms, self.uplinks = [], []
        self.gauge_readings_ms, self.stale_advice = [], []
        self.flash, self.erases = b"", 0
        self._clock_offset_ms = -100_000
        self._set_clock(0)

    def close(self):
        self._process.communicate()
        assert self._process.returncode == 0

    def command(self, name, *numbers):
        self.input_lines.append(" ".join([name, *(str(int(number)) for number in numbers)]) + "\n")
        self._process.stdin.write(self.input_lines[-1])
        while True:
            self.output_lines.append(self._process.stdout.readline())
            what, number, *content = self.output_lines[-1].split()
            if self._parse_reply(what, int(number), bytes.fromhex("".join(content))):
                return

    def _parse_reply(self, what, number, content):
        if what == "plan":
            self.fix_ms = self.now_ms + number
        elif what == "sound":
            self.sounds_ms.append(self.now_ms)
        elif what == "uplink":
            self.uplinks.append((self.now_ms, number, content))
        elif what == "accelerometer":
            self.accelerometer_is_on = bool(number)
        elif what == "gauge":
            self.gauge_readings_ms.append(self.now_ms)
        elif what == "stale":
            self.stale_advice.append(bool(number))
        elif what == "flash":
            self.flash = content
        elif what == "erase":
            self.erases += 1
        elif what == "dead":
            self.is_on = False
        elif number >= 0:
            self.is_on, self.poll_ms = True, self.now_ms + number
        return what in ("done", "dead")

    def _set_clock(self, time_ms):
        self.now_ms = time_ms
        self.command("clock", (time_ms + self._clock_offset_ms) % 2**32)

    def shift_clock(self, leap_ms):
        """Make its clock leap, though no time passes."""
        self._clock_offset_ms += leap_ms
        self._set_clock(self.now_ms)
        self.command("poll")

    def start(self, config=None, silence_ratio=0, **raw):
        self.command("start", silence_ratio, *(to_tag_settings(config or Config()) | raw).values())

    def wait_until(self, time_ms):
        """Poll it whenever it has asked to be, before this time."""
        while self.is_on and self.poll_ms < time_ms:
            self._set_clock(self.poll_ms)
            self.command("poll")
        self._set_clock(time_ms)

    def wait(self, seconds):
        self.wait_until(self.now_ms + round(1000 * seconds))

    def fix(self, lat, lon, accuracy_m=3):
        self.command("fix", True, np.rint(lat * E7), np.rint(lon * E7), 100 * accuracy_m)

    def receive(self, port, payloads):
        for payload in payloads:
            self.command("downlink", port, *payload)

    def receive_message(self, message, revision):
        self.receive(message.port, message.downlinks(revision))

    def messages(self, kind):
        """Return (time, message) for each uplink of one kind so far."""
        return [(t, kind.decode(payload)) for t, port, payload in self.uplinks if port == kind.port]

    def status(self):
        """Return the last report, once another is sure to have gone."""
        self.wait(1100)
        return self.messages(wire.Report)[-1][1]


def make_square(fence_id, half_m=200):
    return wire.fit_to_tag(shapely.box(-half_m, -half_m, half_m, half_m), ORIGIN, fence_id).message


def make_ring(fence_id):
    """As many corners as a tag holds, and a hole."""
    disc = shapely.Point(0, 0).buffer(200, 14) - shapely.Point(0, 50).buffer(30, 2)
    return wire.fit_to_tag(disc, ORIGIN, fence_id).message


SQUARE = make_square(1)


def give_fixes(tag, *depths_m, every_s=2):
    """Give fixes this far inside the south edge of a fence 200 m from the origin."""
    for depth_m in depths_m:
        tag.wait(every_s)
        if tag.is_on:
            tag.fix(*SQUARE.projection.to_degrees(0, 100 * (depth_m - 200)))


def approach(tag):
    """Earn one burst, if the caps allow, and turn away. Return whether it sounded."""
    before = len(tag.sounds_ms)
    give_fixes(tag, 30, 30, 5, 30, every_s=40)
    return len(tag.sounds_ms) > before


def get_fence_ack(tag):
    report = tag.status()
    return report.fence_id, bool(report.flags & wire.FLAG_FENCE_ACK)
