"""Advance a herd, its tags and their network one tick at a time, paced by the real clock."""

import contextlib
import math
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from herdtag.console import print_notice
from herdtag.demo.client import Client, StatusError
from herdtag.demo.herd import DemoHerd
from herdtag.demo.network import Network
from herdtag.demo.options import MAX_DURATION_S, TICK_MS, DemoOptions
from herdtag.demo.pasture import PASTURE_NAME, LocalFrame, ensure_pasture
from herdtag.demo.tally import TurnTally
from herdtag.demo.virtual_tag import LOG_BITS, VirtualTag
from herdtag.errors import Option, warn
from herdtag.sim import Herd, log
from herdtag.sim.clock import HOUR_MS
from herdtag.sim.conditions import CONDITIONS
from herdtag.sim.schedule import STEP_MS
from herdtag.sim.vitals import Vitals
from herdtag.tag.wire.uplinks import Report, Uplink

_ONSET_PHRASES = {"ill": "falls ill", "lame": "goes lame", "oestrus": "comes into oestrus"}

_LOG_FIELDS = ("animal", "time_ms", "happened", "fix_x_cm", "fix_y_cm")
_LINK_COUNTS = ("uplinks", "uplinks_lost", "downlinks", "downlinks_lost")
_NOT_FOUND = 404
_LAST_REPORT_ATTEMPTS = 50  # the link may lose every frame
_LINGER_MS = HOUR_MS  # after the last tag dies, so that the server shows it as silent

_PROGRESS_S = 30.0
_POLL_S = 1.0
_MAX_LAG_S = 5.0  # a longer lag is not made up, or the herd would race after an outage


class _ConditionInjector:
    """Makes cows sick or well. It names the cow in the terminal, and never to the server."""

    def __init__(self, herd: Herd, ids: list[str]) -> None:
        self._herd, self._ids = herd, ids
        self._rng = random.Random(f"{herd.scenario.seed} ailments")

    def apply(self, condition: str) -> None:
        """Give a condition to one random healthy cow, or with `healthy` cure all."""
        is_healthy = self._herd.mates["ailment"]["condition"] == CONDITIONS.index("healthy")
        if condition == "healthy":
            for animal in np.flatnonzero(~is_healthy).tolist():
                self._herd.set_condition(animal, condition)
            print_notice("Every simulated cow is well.")
        elif not is_healthy.any():
            print_notice("No simulated cow is well, so none can fall sick.", "yellow")
        elif condition in _ONSET_PHRASES:  # a newer server may know more
            animal = self._rng.choice(np.flatnonzero(is_healthy).tolist())
            self._herd.set_condition(animal, condition)
            print_notice(f"Simulated: {self._ids[animal]} {_ONSET_PHRASES[condition]}.")


class Demo:
    """Creating one sets up the pasture on the server, and places the cows in it, unfenced."""

    def __init__(self, client: Client, options: DemoOptions) -> None:
        self.client, self.options = client, options
        self.frame = LocalFrame.centred_at(options.lat, options.lon)
        self.pasture = ensure_pasture(client, options, self.frame)
        self.herd = DemoHerd(options.scenario, self.pasture.fence, options.weather)
        self.herd.watch(LOG_BITS)
        self.herd.advance(0)  # takes a fix, so that the report at switch-on has a position
        self.herd.set_fence(None)
        vitals = Vitals(self.herd) if options.is_social else None
        animals = range(len(self.herd.cows))
        self.tags = [VirtualTag(self.herd, n, self.frame, vitals) for n in animals]
        self._injector = _ConditionInjector(self.herd, [tag.id for tag in self.tags])
        self.network = Network(client, self.herd, self.tags)

        # An earlier run's clock ran ahead, and the server would take these reports for late ones.
        self.start = client.now().replace(microsecond=0) + timedelta(seconds=1)
        self._next_tick_ms = 0
        self._server_ids: dict[str, str] = {}
        self._outages = client.outages
        self._turns = TurnTally()
        self._heard_counts = {tag.id: tag.counts for tag in self.tags}

    @property
    def next_tick_s(self) -> float:
        """The simulated time that `tick` will reach."""
        return self._next_tick_ms / 1000

    @property
    def is_spent(self) -> bool:
        """Whether every tag has been flat for some time, and none can ever restart."""
        if not all(tag.is_flat for tag in self.tags):
            return False
        power, cells = self.options.scenario.power, self.herd.cows["battery"]
        is_supplied = power.panel_cm2 or power.solar_mah_per_day or power.replace_after_s < math.inf
        may_thaw = (cells["charge_mah"] >= power.restart_fraction * power.battery_mah).any()
        flat_ms = self.herd.now_ms - cells["flat_since_ms"].max()
        return bool(flat_ms >= _LINGER_MS and not (is_supplied or may_thaw))

    def tick(self) -> None:
        """Move the whole herd on, and give each tag the chance of one uplink."""
        is_early = self.next_tick_s < self.options.head_start_s
        self.network.set_batching(is_early and all(tag.fence_id for tag in self.tags))
        self.herd.advance(self.next_tick_s)
        self._next_tick_ms += TICK_MS
        rows = self.herd.take_log()
        columns = (rows[name].tolist() for name in _LOG_FIELDS)
        for animal, time_ms, happened, *fix_cm in zip(*columns, strict=True):
            self.tags[animal].record_event(time_ms, happened, *fix_cm)
            self._turns.add(animal, happened)
            if happened & log.RAN_FLAT:
                warn(
                    "A tag's battery is flat, so it neither reports nor cues. It restarts once a "
                    "panel (power.panel_cm2) has charged it, or after power.replace_after_s."
                )
        for tag in self.tags:
            if tag.due_ms <= self.herd.now_ms:
                self._exchange(tag)
        if self.herd.now_ms % STEP_MS == 0 and all(tag.is_flat for tag in self.tags):
            # With no uplinks the demo's clock would stand still, and no tag would seem silent.
            self.client.set_clock(self.time_at(self.herd.now_ms))
        if self.client.outages > self._outages:
            self._recover_from_outage()

    def advance(self, until_s: float) -> None:
        """Tick up to this simulated time, as fast as possible."""
        while self.next_tick_s <= until_s:
            self.tick()

    def poll_commands(self) -> None:
        """Apply the commands of the server's users. Only a social herd's cows can fall sick."""
        if self.options.is_social:
            for condition in self.client.poll_commands():
                self._injector.apply(condition)

    def finish(self) -> None:
        """Send all that tags still hold, and report their last cues until the server has them."""
        self.network.set_batching(False)
        for tag in self.tags:
            time_ms = self.herd.now_ms
            for _ in range(_LAST_REPORT_ATTEMPTS):
                if tag.counts != self._heard_counts[tag.id]:
                    tag.queue_report()
                while last := tag.flush_next(time_ms + TICK_MS):
                    time_ms, uplink = last
                    self._send(tag, uplink, time_ms)
                if tag.counts == self._heard_counts[tag.id]:
                    break

    def time_at(self, time_ms: int) -> datetime:
        """Return a time on the herd's clock as the server sees it."""
        return self.start + timedelta(milliseconds=time_ms)

    def totals(self) -> dict[str, Any]:
        """Return counts of what has happened so far, whether or not the server received it."""
        counts, links, cells = (self.herd.cows[name] for name in ("tally", "link", "battery"))
        return {
            "tags": len(self.tags),
            "fenced": sum(tag.fence_id != 0 and not tag.is_flat for tag in self.tags),
            "flat": sum(tag.is_flat for tag in self.tags),
            "restarts": int((cells["times_flat"] - cells["is_flat"]).sum()),
            "simulated_s": self.herd.now_ms / 1000,
            "start": self.start.isoformat(),
            "end": self.time_at(self.herd.now_ms).isoformat(),
            **{name: int(links[name].sum()) for name in _LINK_COUNTS},
            **{name: int(counts[name].sum()) for name in ("cues", "shams", "breaches")},
            "turned": self._turns.turned,
            "trial": self._turns.trial,
        }

    def _send(self, tag: VirtualTag, uplink: Uplink, time_ms: int) -> bool:
        is_heard = self.network.send_uplink(tag, uplink, time_ms, self.time_at(time_ms))
        if is_heard and isinstance(uplink, Report):
            self._heard_counts[tag.id] = uplink.cues, uplink.turns
        return is_heard

    def _exchange(self, tag: VirtualTag) -> None:
        if not ((uplink := tag.send()) and self._send(tag, uplink, self.herd.now_ms)):
            return
        try:
            server_id = self._server_ids.get(tag.id) or self._assign_pasture(tag)
            if server_id and (downlink := self.network.fetch_downlink(tag, server_id)):
                tag.receive(downlink)
        except StatusError as error:
            if error.status != _NOT_FOUND:
                raise
            if self.client.outages == self._outages:  # otherwise its database may be new
                warn(
                    f"{PASTURE_NAME} was deleted before all tags had it. Assign a fence on the map."
                )

    def _assign_pasture(self, tag: VirtualTag) -> str | None:
        """Assign the pasture once only, so that what a user assigns later stands."""
        if server_id := self.network.find_server_id(tag.id):
            self._server_ids[tag.id] = server_id
            self.client.assign(self.pasture.id, server_id)
        return server_id

    def _recover_from_outage(self) -> None:
        self._outages = self.client.outages
        if next(self.client.fences(), None) is None:
            print_notice(f"The server has no fences now, so {PASTURE_NAME} is made again.")
            self.pasture = ensure_pasture(self.client, self.options, self.frame)
            self._server_ids.clear()


def run_paced(demo: Demo, on_progress: Callable[[], None]) -> None:
    """Tick at the options' speed until `demo.client.stop` is set, then send what is left."""
    options, client = demo.options, demo.client
    end_s = MAX_DURATION_S if options.duration_s is None else options.duration_s
    speed = options.speed or math.inf
    origin_s = progress_s = time.monotonic()
    outages, polled_s = client.outages, -math.inf
    while demo.next_tick_s <= end_s and not demo.is_spent:
        if time.monotonic() - polled_s >= _POLL_S:
            polled_s = time.monotonic()
            demo.poll_commands()
        if demo.next_tick_s < options.head_start_s:
            origin_s = time.monotonic() - demo.next_tick_s / speed
        early_s = origin_s + demo.next_tick_s / speed - time.monotonic()
        if early_s < -_MAX_LAG_S or client.outages > outages:
            if client.outages == outages and math.isfinite(speed):
                warn(
                    "The demo cannot keep up with ",
                    Option("speed", speed),
                    ". Lower it, or simulate fewer cows.",
                )
            origin_s, outages = origin_s - min(early_s, 0), client.outages
        if client.stop.wait(min(max(early_s, 0), _POLL_S)):
            break
        if early_s > _POLL_S:
            continue
        demo.tick()
        if time.monotonic() - progress_s >= _PROGRESS_S:
            progress_s = time.monotonic()
            on_progress()
    if demo.is_spent:
        print_notice("Every tag is flat and none can restart, so the demo ends.", "yellow")
    demo.finish()


@contextlib.contextmanager
def stop_on_signals(stop: threading.Event) -> Iterator[None]:
    """Have Ctrl-C or `kill` set `stop`, so that no tick is cut in half. A second one interrupts."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        # The code that this interrupts may hold the event's lock.
        threading.Thread(target=stop.set).start()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
