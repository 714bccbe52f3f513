"""The whole C tag, with its sanitisers, on a fake board that a test drives."""

import subprocess

import numpy as np

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.wire.packing import E7
from herdtag.tag.wire.settings_message import tag_settings
from tests.firmware import toolchain

HARNESS = ("console.c", "fake_board.c")


class Tag:
    """Times are milliseconds since it was made. Its clock wraps 100 s later."""

    def __init__(self):
        path = toolchain.for_host(*HARNESS).path
        self._process = subprocess.Popen(
            [path, "/dev/stdin", "/dev/stdout"], stdin=-1, stdout=-1, text=True, bufsize=1
        )
        self.said, self.heard = [], []
        self.now_ms, self.fix_ms, self.poll_ms = 0, None, None
        self.is_on = self.accelerometer_is_on = False
        self.sounds_ms, self.uplinks = [], []
        self.flash = b""
        self._set_clock(0)

    def close(self):
        self._process.communicate()
        assert self._process.returncode == 0

    def tell(self, command, *numbers):
        self.said.append(" ".join([command, *(str(int(number)) for number in numbers)]) + "\n")
        self._process.stdin.write(self.said[-1])
        while True:
            self.heard.append(self._process.stdout.readline())
            what, number, *content = self.heard[-1].split()
            if self._note(what, int(number), bytes.fromhex("".join(content))):
                return

    def _note(self, what, number, content):
        if what == "plan":
            self.fix_ms = self.now_ms + number
        elif what == "sound":
            self.sounds_ms.append(self.now_ms)
        elif what == "uplink":
            self.uplinks.append((self.now_ms, number, content))
        elif what == "accelerometer":
            self.accelerometer_is_on = bool(number)
        elif what == "flash":
            self.flash = content
        elif what == "dead":
            self.is_on = False
        elif number >= 0:
            self.is_on, self.poll_ms = True, self.now_ms + number
        return what in ("done", "dead")

    def _set_clock(self, time_ms):
        self.now_ms = time_ms
        self.tell("clock", (time_ms - 100_000) % 2**32)

    def start(self, config=None, silence_ratio=0, **raw):
        self.tell("start", silence_ratio, *(tag_settings(config or Config()) | raw).values())

    def wait_until(self, time_ms):
        """Poll it whenever it has asked to be, before this time."""
        while self.is_on and self.poll_ms < time_ms:
            self._set_clock(self.poll_ms)
            self.tell("poll")
        self._set_clock(time_ms)

    def wait(self, seconds):
        self.wait_until(self.now_ms + round(1000 * seconds))

    def fix(self, lat, lon, accuracy_m=3):
        self.tell("fix", True, np.rint(lat * E7), np.rint(lon * E7), 100 * accuracy_m)

    def hear(self, port, payloads):
        for payload in payloads:
            self.tell("downlink", port, *payload)

    def take(self, message, revision):
        self.hear(message.port, message.downlinks(revision))

    def messages(self, kind):
        """Return (time, message) for each uplink of one kind so far."""
        return [(t, kind.decode(payload)) for t, port, payload in self.uplinks if port == kind.port]

    def status(self):
        """Return the last report, once another is sure to have gone."""
        self.wait(1100)
        return self.messages(wire.Report)[-1][1]
