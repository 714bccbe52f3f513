"""The fence model in plain Python, stepping from event to event as the engine does.

It shares no code with the engine but the settings, so the tests also use it as an oracle. It
works in float metres and seconds, with the standard library's random numbers, and leaves out the
GPS options that are off by default, the cell and the radio link.
"""

from collections import Counter, deque
from functools import cache
from math import atan2, cos, exp, inf, sin, sqrt, tau
from random import Random

from herdtag.sim import Config, Fence, Scenario

GRAZE, WALK, REST = range(3)
STEP_S = 10.0
COMPASS = [(tau * k / 16, cos(tau * k / 16), sin(tau * k / 16)) for k in range(16)]


@cache
def drift(gap: float, sigma: float, tau_s: float) -> tuple[float, float]:
    """Return the decay and the innovation of AR(1) error over a gap."""
    decay = exp(-gap / tau_s)
    return decay, sigma * sqrt(1 - decay * decay)


class Polygon:
    """Signed distance to a fence."""

    def __init__(self, fence: Fence) -> None:
        self.edges = []
        for ring in (fence.polygon.exterior, *fence.polygon.interiors):
            for (x0, y0), (x1, y1) in zip(ring.coords, ring.coords[1:], strict=False):
                dx, dy = x1 - x0, y1 - y0
                self.edges.append((x0, y0, y1, dx, dy, 1 / (dx * dx + dy * dy)))

    def distance(self, x: float, y: float) -> float:
        nearest, inside = inf, False
        for x0, y0, y1, dx, dy, inverse_length2 in self.edges:
            east, north = x - x0, y - y0
            if (y0 > y) != (y1 > y) and east < dx * north / dy:
                inside = not inside
            along = (east * dx + north * dy) * inverse_length2
            if along >= 1.0:
                continue  # the next edge starts at this corner
            if along > 0.0:
                east -= along * dx
                north -= along * dy
            squared = east * east + north * north
            if squared < nearest:
                nearest = squared
        return sqrt(nearest) if inside else -sqrt(nearest)


class Tag:
    """The standard controller and its guard."""

    def __init__(self, config: Config, polygon: Polygon, counts: Counter[str]) -> None:
        self.config, self.polygon, self.counts = config, polygon, counts
        self.placed = self.escaped = self.closing = False
        self.fixes_inside = self.fixes_outside = self.bursts = 0
        self.mark, self.mark_time, self.silent_until = -inf, 0.0, 0.0
        self.last_hour: deque[float] = deque()
        self.last_day: deque[float] = deque()

    def on_fix(self, now: float, x: float, y: float, accuracy: float) -> tuple[bool, float]:
        """Return whether to cue, and the time until the next fix."""
        config = self.config
        if accuracy > config.max_accuracy_m:
            return False, config.near_interval_s
        distance = self.polygon.distance(x, y)
        self._place(distance)

        cue = False
        gain = self.mark - distance
        if gain >= (0.01 if self.closing else config.closing_m):
            self.closing, self.mark, self.mark_time = True, distance, now
            cue = self.placed and 0 <= distance <= config.warning_m and self._try_burst(now)
        elif not self.closing:
            if gain < 0:
                self.mark = distance
        elif -gain >= config.retreat_m or now - self.mark_time >= config.stall_s:
            self.closing, self.mark = False, distance
            self._end_episode("turned")

        interval = (abs(distance) - config.warning_m) * 10 // config.max_speed_m_per_s / 10
        if interval < config.near_interval_s:
            return cue, config.near_interval_s
        return cue, interval if interval < config.idle_interval_s else config.idle_interval_s

    def _place(self, distance: float) -> None:
        if distance < -self.config.breach_margin_m:
            self.fixes_outside += 1
            if not self.escaped and self.fixes_outside >= self.config.breach_fixes:
                self.placed, self.escaped = False, True
                self.counts.update(("breaches", "uplinks"))
                self._end_episode("broke_through")
        else:
            self.fixes_outside = 0
        if not self.placed:
            self.fixes_inside = self.fixes_inside + 1 if distance >= 0 else 0
            if self.fixes_inside >= 2:
                self.counts["uplinks"] += self.escaped
                self.placed, self.escaped = True, False

    def _try_burst(self, now: float) -> bool:
        config = self.config
        if now < self.silent_until:
            return False
        if self.bursts >= config.bursts_per_episode:
            self.silent_until = now + config.cooldown_s
            self.counts["uplinks"] += 1
            self._end_episode("given_up")
            return False
        for times, window_s, cap in (
            (self.last_hour, 3600, config.bursts_per_hour),
            (self.last_day, 86_400, config.bursts_per_day),
        ):
            while times and times[0] < now - window_s:
                times.popleft()
            if len(times) >= cap:
                self._end_episode("capped")
                return False
        self.last_hour.append(now)
        self.last_day.append(now)
        self.bursts += 1
        self.silent_until = now + config.burst_gap_s
        return True

    def _end_episode(self, cause: str) -> None:
        if self.bursts:
            self.bursts = 0
            self.counts[cause] += 1


class Cow:
    """One animal with its tag."""

    def __init__(self, scenario: Scenario, fence: Fence, polygon: Polygon, animal: int) -> None:
        self.scenario, self.herd, self.gps = scenario, scenario.herd, scenario.gps
        self.fence, self.polygon = fence, polygon
        self.place_rng, self.mode_rng, self.turn_rng, self.gps_rng, self.response_rng = (
            Random(f"{scenario.seed} {animal} {process}") for process in range(5)
        )
        self.counts: Counter[str] = Counter()
        self.tag = Tag(scenario.controller, polygon, self.counts)

        herd = self.herd
        self.chances = [
            herd.graze_chance,
            herd.walk_chance,
            1 - herd.graze_chance - herd.walk_chance,
        ]
        self.bouts_s = [herd.graze_s, herd.walk_s, herd.rest_s]
        self.speeds = [herd.graze_speed_m_per_s, herd.walk_speed_m_per_s, 0.0]
        self.turn_sigma = sqrt(2 * STEP_S / herd.heading_memory_s)
        self.turn_pull = scenario.pull * STEP_S / herd.heading_memory_s
        self.pull_x, self.pull_y = herd.pull_point_m(fence)

        self.x = self.y = self.heading = self.speed = self.vx = self.vy = 0.0
        self.last_vx = self.last_vy = self.leg_start = self.leg_end = self.odometer = 0.0
        self.mode, self.mode_end = GRAZE, 0.0
        self._begin_mode([c * s for c, s in zip(self.chances, self.bouts_s, strict=True)])
        self._place_cow(0.0)

        self.look_odometer = self.look_time = self.outside_since = self.outside_s = 0.0
        self.outside = self.escaped = False
        self.bring_back_time = inf
        self.error_x = self.gps_rng.gauss(0, self.gps.sigma_m)
        self.error_y = self.gps_rng.gauss(0, self.gps.sigma_m)
        self.fix_time = self.gap = 0.0
        self.report_time = scenario.controller.report_interval_s
        self.fixes, self.gps_on_s, self.heard = 0, 0.0, float(scenario.response.bursts_heard)
        self.heard_at = -86_400.0

    def advance(self, until: float) -> None:
        while True:
            now = min(
                self.leg_end, self.look_time, self.bring_back_time, self.fix_time, self.report_time
            )
            if now > until:
                return
            if now == self.leg_end:
                self._step(now)
            elif now == self.fix_time:
                self._fix(now)
            elif now == self.report_time:
                self.counts["uplinks"] += 1
                self.report_time += self.scenario.controller.report_interval_s
            else:
                if now == self.bring_back_time:
                    self._place_cow(now)
                self._look(now)

    def totals(self, now: float) -> dict[str, float]:
        return {
            **self.counts,
            "fixes": self.fixes,
            "gps_on_s": self.gps_on_s,
            "outside_s": self.outside_s + self.outside * (now - self.outside_since),
            "walked_m": self.odometer + self.speed * (now - self.leg_start),
        }

    def _position(self, time: float) -> tuple[float, float]:
        since = time - self.leg_start
        if since >= 0:
            return self.x + self.vx * since, self.y + self.vy * since
        return self.x + self.last_vx * since, self.y + self.last_vy * since

    def _begin_leg(self, now: float, heading: float, speed: float, duration: float) -> None:
        since = now - self.leg_start
        self.x += self.vx * since
        self.y += self.vy * since
        self.odometer += self.speed * since
        self.last_vx, self.last_vy = self.vx, self.vy
        self.heading, self.speed = heading, speed
        self.vx, self.vy = speed * cos(heading), speed * sin(heading)
        self.leg_start, self.leg_end = now, now + duration

    def _begin_mode(self, weights: list[float]) -> None:
        (self.mode,) = self.mode_rng.choices((GRAZE, WALK, REST), weights)
        self.mode_end += self.mode_rng.expovariate(1 / self.bouts_s[self.mode])

    def _place_cow(self, now: float) -> None:
        self._begin_leg(now, self.place_rng.uniform(0, tau), 0.0, 0.0)
        west, south, east, north = self.fence.bounds_m
        while True:
            self.x, self.y = (
                self.place_rng.uniform(west, east),
                self.place_rng.uniform(south, north),
            )
            if self.polygon.distance(self.x, self.y) >= min(25, self.fence.deepest_m / 2):
                return

    def _step(self, now: float) -> None:
        while self.mode_end <= now:
            self._begin_mode(self.chances)
        if self.mode == REST:
            self._begin_leg(now, self.heading, 0.0, -((now - self.mode_end) // STEP_S) * STEP_S)
        else:
            to_pull = atan2(self.pull_y - self.y, self.pull_x - self.x) - self.heading
            turn = self.turn_rng.gauss(self.turn_pull * sin(to_pull), self.turn_sigma)
            self._begin_leg(now, self.heading + turn, self.speeds[self.mode], STEP_S)
        self._schedule_look()

    def _schedule_look(self) -> None:
        to_go = self.look_odometer - self.odometer
        if to_go < self.speed * (self.leg_end - self.leg_start):
            self.look_time = self.leg_start + (to_go / self.speed if to_go > 0 else 0)
        else:
            self.look_time = inf

    def _look(self, now: float) -> None:
        distance = self.polygon.distance(*self._position(now))
        if distance < 0 and not self.outside:
            self.outside, self.outside_since = True, now
        elif distance >= 0 and self.outside:
            self.outside = self.escaped = False
            self.outside_s += now - self.outside_since
            self.bring_back_time = inf
        if distance < -5 and not self.escaped:
            self.escaped, self.bring_back_time = True, now + self.herd.return_after_s
            self.counts["true_breaches"] += 1
        clear = min(-distance, 5 + distance) if self.outside and not self.escaped else abs(distance)
        self.look_odometer = self.odometer + self.speed * (now - self.leg_start) + max(clear, 0.1)
        self._schedule_look()

    def _fix(self, now: float) -> None:
        gps, gauss = self.gps, self.gps_rng.gauss
        gap = self.gap
        decay, innovation = drift(gap, gps.sigma_m, gps.tau_s)
        self.fixes += 1
        is_awake = gap <= max(gps.hot_start_s, gps.cyclic_max_s)
        self.gps_on_s += gap if is_awake else gps.hot_start_s
        self.error_x = gauss(decay * self.error_x, innovation)
        self.error_y = gauss(decay * self.error_y, innovation)
        since = now - self.leg_start
        x, y = self.x + self.vx * since + self.error_x, self.y + self.vy * since + self.error_y
        if self.gps_rng.random() < gps.outlier_fraction:
            x, y = gauss(x, gps.outlier_sigma_m), gauss(y, gps.outlier_sigma_m)
            accuracy = gps.outlier_accuracy_m
        else:
            accuracy = max(
                abs(gauss(gps.accuracy_mean_m, gps.accuracy_sigma_m)), gps.accuracy_min_m
            )
        cue, interval = self.tag.on_fix(now, x, y, accuracy)
        self.fix_time, self.gap = now + interval, interval
        if cue:
            self._hear(now)

    def _hear(self, now: float) -> None:
        distance, (x, y) = self.polygon.distance, self._position(now)
        self.counts["cues"] += 1
        self.counts["false_cues"] += distance(x, y) >= distance(*self._position(now - 2))
        curve, herd = self.scenario.response, self.herd
        if curve.recovers:
            midnights = now // 86_400 - self.heard_at // 86_400
            self.heard *= exp((self.heard_at - now) / (3600 * curve.recovery_h))
            self.heard *= (1 - curve.overnight_recovery) ** midnights
        if curve.table_p:
            chance = curve(self.heard)
        else:
            learnt = curve.learning_gain * (1 - exp(-self.heard / curve.learning_tau_bursts))
            fading = exp(-self.heard / curve.tau_bursts)
            chance = curve.p_asymptote + (curve.p_initial - curve.p_asymptote + learnt) * fading
        self.heard, self.heard_at = self.heard + 1, now
        if self.response_rng.random() < chance:
            reach = herd.retreat_speed_m_per_s * herd.retreat_s
            best = max(COMPASS, key=lambda way: distance(x + reach * way[1], y + reach * way[2]))
            self._begin_leg(now, best[0], herd.retreat_speed_m_per_s, herd.retreat_s)
            self._schedule_look()


def run_plain(scenario: Scenario, fence: Fence) -> list[dict[str, float]]:
    """Return each cow's totals."""
    polygon, end_s = Polygon(fence), scenario.days * 86_400
    cows = [Cow(scenario, fence, polygon, animal) for animal in range(scenario.cows)]
    for cow in cows:
        cow.advance(end_s)
    return [cow.totals(end_s) for cow in cows]
