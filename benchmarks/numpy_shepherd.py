"""The shepherd's step in NumPy, over all sheep and rays at once. Tests hold the engine to it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdtag.shepherd import field
from herdtag.shepherd.field import HALF_M, STEP_S
from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.settings import Drive

Points = NDArray[np.complex128]  # east + north × i

GATE = complex(field.GATE_X_M, field.GATE_Y_M)
POSTS, OUTLINE = (points_m @ np.array([1, 1j]) for points_m in (field.POSTS_M, field.OUTLINE_M))


@dataclass
class _Track:
    at: complex
    hits: int = 1
    misses: int = 0
    unseen_s: float = 0.0


def _unit(vectors: Any) -> Any:
    return vectors / np.sqrt(abs(vectors) ** 2 + 1e-18)


def _clamp_to_field(points: Any, margin_m: float) -> Any:
    limit_m = HALF_M - margin_m
    return np.clip(points.real, -limit_m, limit_m) + 1j * np.clip(points.imag, -limit_m, limit_m)


def _push_out_of_circle(points: Any, centres: Any, reach_m: float) -> Any:
    return np.where(
        abs(points - centres) < reach_m, centres + reach_m * _unit(points - centres), points
    )


def _nearer_post(points: Any) -> Any:
    return POSTS[(points.real >= GATE.real).astype(int)]


class NumpyField:
    """Starts where a compiled world does."""

    def __init__(self, drive: Drive, world: Any) -> None:
        flock, count = world["flock"], int(world["flock"]["size"])
        self.model, self.lidar, self.rng = drive.flock, drive.lidar, np.random.default_rng(0)
        self.sheep, self.headings, self.wander = (
            flock[x][:count] + 1j * flock[y][:count]
            for x, y in (("x_m", "y_m"), ("east", "north"), ("wander_east", "wander_north"))
        )
        self.is_penned = np.zeros(count, bool)
        self.dog, self.heading_rad, self.velocity = 0j, float(world["dog"]["heading_rad"]), 0j
        self.angles_rad = ray_angles_rad(drive.lidar)
        self.tracks: list[_Track] = []
        self._sense()

    def step(self, action: complex) -> NDArray[np.float32]:
        """Return the observation."""
        self._move_dog(action)
        self._move_sheep()
        self._sense()
        return self._observe()

    def _confirmed(self) -> Points:
        return np.array([track.at for track in self.tracks if track.hits >= 3], complex)

    def _move_dog(self, action: complex) -> None:
        nearest_m = abs(self._confirmed() - self.dog).min(initial=math.inf)
        wanted = action / max(abs(action), 1) * min(max(nearest_m / 2.5, 0.25), 1)
        self.velocity = velocity = 0.55 * self.velocity + 0.45 * wanted
        if abs(velocity) >= 1e-3:
            error_rad = math.atan2(velocity.imag, velocity.real) - self.heading_rad
            error_rad = math.remainder(error_rad, math.tau)
            turn = min(max(5 * error_rad, -5), 5)
            speed = min(2.66 * abs(velocity) * max(math.cos(error_rad), 0), 2.66 - 0.14 * abs(turn))
            half_rad = turn * STEP_S / 2
            chord = (
                speed
                * STEP_S
                * np.sinc(half_rad / math.pi)
                * np.exp(1j * (self.heading_rad + half_rad))
            )
            dog = _clamp_to_field(self.dog + chord, 0.2)
            self.dog = complex(_push_out_of_circle(dog, _nearer_post(dog), 0.45))
            self.heading_rad += 2 * half_rad

    def _move_sheep(self) -> None:
        model, sheep, is_loose = self.model, self.sheep, ~self.is_penned
        gaps = sheep - sheep[:, None]
        gaps_m = np.where(is_loose & ~np.eye(len(sheep), dtype=bool), abs(gaps), 1e9)
        is_near = gaps_m < model.cohesion_m
        fear = (
            is_loose
            * model.flee_weight
            * np.maximum(1 - abs(sheep - self.dog) / model.flee_m, 0) ** 2
        )
        flight = np.minimum(fear, 1)
        cohesion = np.interp(flight, (0, 1), (model.cohesion_weight, model.fleeing_cohesion_weight))
        walls = [
            -np.sign(along_m) * np.maximum(1 - (HALF_M - abs(along_m)) / model.wall_m, 0) ** 2
            for along_m in (sheep.real, sheep.imag)
        ]
        is_in_lane = (sheep.imag < 0) & (abs(sheep.real - GATE.real) < 1.5)
        steering = (
            -model.separation_weight
            * (gaps * np.maximum(1 / gaps_m - 1 / model.separation_m, 0)).sum(1)
            + cohesion * _unit((gaps * is_near).sum(1))
            + model.alignment_weight * (is_near @ self.headings) / np.maximum(is_near.sum(1), 1)
            + model.wall_weight * (walls[0] + 1j * walls[1] * ~is_in_lane)
            + fear * _unit(sheep - self.dog)
        )
        decay = STEP_S / model.wander_memory_s
        noise = self.rng.standard_normal(2 * len(sheep)).view(complex)
        self.wander = (1 - decay) * self.wander + math.sqrt(decay * (2 - decay)) * noise
        steering = np.where(is_loose, steering, -1j) + model.wander_weight * _unit(self.wander)
        max_turn_rad = model.turn_rad_per_s * STEP_S
        turn_rad = np.angle(steering / self.headings + 1e-6).clip(-max_turn_rad, max_turn_rad)
        self.headings = self.headings * np.exp(1j * turn_rad)
        speeds = np.interp(flight, (0, 1), (model.wander_m_per_s, model.flee_m_per_s))
        self._resolve_collisions(sheep + self.headings * speeds * STEP_S)

    def _resolve_collisions(self, sheep: Points) -> None:
        radius_m = self.model.radius_m
        gaps = sheep - sheep[:, None]
        sheep = sheep - (_unit(gaps) * np.maximum(radius_m - abs(gaps) / 2, 0)).sum(1)
        sheep = _push_out_of_circle(sheep, self.dog, radius_m + 0.2)
        sheep = _push_out_of_circle(sheep, _nearer_post(sheep), radius_m + field.POST_RADIUS_M)
        in_pen = sheep.real.clip(field.GATE_WEST_M + radius_m, field.GATE_EAST_M - radius_m)
        in_pen = in_pen + 1j * sheep.imag.clip(field.PEN_SOUTH_M + radius_m, GATE.imag)
        is_in_lane = (sheep.imag <= 0) & (abs(sheep.real - GATE.real) <= 1.5)
        self.sheep = np.where(
            self.is_penned, in_pen, np.where(is_in_lane, sheep, _clamp_to_field(sheep, radius_m))
        )
        self.is_penned |= self.sheep.imag < GATE.imag

    def _sense(self) -> None:
        rays = np.exp(1j * (self.heading_rad + self.angles_rad))
        starts, sides = (
            each[:, None] / rays for each in (OUTLINE[:-1] - self.dog, np.diff(OUTLINE))
        )
        share = -starts.imag / sides.imag
        walls_m = starts.real + share * sides.real
        walls_m[(share < 0) | (share > 1) | (walls_m < 0)] = math.inf
        bodies = (np.append(self.sheep, POSTS) - self.dog)[:, None] / rays
        radii_m = np.append(
            np.full(len(self.sheep), self.model.radius_m), [field.POST_RADIUS_M] * 2
        )
        chords_m2 = radii_m[:, None] ** 2 - bodies.imag**2
        bodies_m = np.where(
            (chords_m2 > 0) & (bodies.real > 0), bodies.real - np.sqrt(abs(chords_m2)), math.inf
        )
        ranges_m = np.minimum(walls_m.min(0), bodies_m.min(0))
        ranges_m[ranges_m > self.lidar.range_m] = math.inf
        ranges_m += self.lidar.noise_m * self.rng.standard_normal(len(rays))
        self._track(self._detect(rays, ranges_m), ranges_m)

    def _detect(self, rays: Points, ranges_m: NDArray[np.float64]) -> list[complex]:
        numbers = np.flatnonzero(np.isfinite(ranges_m))
        points = self.dog + rays[numbers] * ranges_m[numbers]
        clearance_m = 0.05 + 3.5 * self.lidar.noise_m
        is_kept = (_clamp_to_field(points, clearance_m) == points) & (
            abs(points - _nearer_post(points)) >= field.POST_RADIUS_M + clearance_m
        )
        numbers, points = numbers[is_kept], points[is_kept]
        if not len(points):
            return []
        starts = np.flatnonzero(
            np.append(True, (np.diff(numbers) > 1) | (abs(np.diff(points)) > 0.6))
        )
        ends = np.append(starts[1:], len(points))
        means = np.add.reduceat(points, starts) / (ends - starts)
        centres = means + _unit(means - self.dog) * self.model.radius_m * math.pi / 4
        return list(map(complex, centres[abs(points[ends - 1] - points[starts]) <= 1.5]))

    def _track(self, detections: list[complex], ranges_m: NDArray[np.float64]) -> None:
        for track in self.tracks:
            track.unseen_s += STEP_S
        for at in [at for at in detections if not self._match(at, 0)]:
            if not self._match(at, 0.3):
                self.tracks.append(_Track(at))
        between_rad = self.angles_rad[1] - self.angles_rad[0]
        for track in (track for track in self.tracks if track.unseen_s):
            away = track.at - self.dog
            bearing_rad = math.remainder(
                math.atan2(away.imag, away.real) - self.heading_rad, math.tau
            )
            ray = round((bearing_rad - self.angles_rad[0]) / between_rad)
            if 0 <= ray < len(ranges_m) and abs(away) + 0.3 <= self.lidar.range_m:
                track.misses += bool(ranges_m[ray] > abs(away) + 0.3)
            if abs(away) < 5.5:
                track.at += 0.05 * min(1, 2.5 * (1 - abs(away) / 5.5)) * away / abs(away)
                if track.at.imag > 0 or abs(track.at.real - GATE.real) > 1.5:
                    track.at = complex(_clamp_to_field(track.at, 1))
        self.tracks = [
            track
            for track in self.tracks
            if track.unseen_s <= (90 if track.hits >= 3 else 0)
            and track.misses < 5
            and track.at.imag >= GATE.imag
        ]

    def _match(self, at: complex, growth_m_per_s: float) -> bool:
        def gate_m(track: _Track) -> float:
            return min(0.6 + growth_m_per_s * track.unseen_s, 3) if track.hits >= 3 else 0.3

        near = [t for t in self.tracks if t.unseen_s and abs(t.at - at) < gate_m(t)]
        if near:
            track = min(near, key=lambda track: abs(track.at - at))
            track.at, track.hits, track.misses, track.unseen_s = at, track.hits + 1, 0, 0.0
        return bool(near)

    def _observe(self) -> NDArray[np.float32]:
        obs, sheep, dog = np.zeros(32, np.float32), self._confirmed(), self.dog
        obs[:2], obs[2:4] = _parts(dog), (math.cos(self.heading_rad), math.sin(self.heading_rad))
        obs[12:15] = *_parts(GATE - dog), abs(GATE - dog) / HALF_M
        if len(sheep):
            centre, to_gate_m = sheep.mean(), abs(sheep - GATE)
            stray = sheep[abs(sheep - centre).argmax()] - centre
            spread = complex(sheep.real.std(), sheep.imag.std())
            obs[4:9] = *_parts(centre), *_parts(spread), abs(stray) / HALF_M
            obs[9:12] = *_parts(centre - dog), abs(centre - dog) / HALF_M
            obs[15:17] = _parts(stray * (len(sheep) != 2))
            obs[17:19] = 1 - abs(sheep.real).max() / HALF_M, 1 - abs(sheep.imag).max() / HALF_M
            octants = (np.angle(sheep - dog) // (math.pi / 4) % 8).astype(int)
            obs[19], obs[20:28] = len(sheep) / 10, np.bincount(octants, minlength=8) / len(sheep)
            obs[28:] = (
                *_parts(sheep[to_gate_m.argmin()] - dog),
                *_parts(sheep[to_gate_m.argmax()] - dog),
            )
        return obs


def _parts(vector: complex) -> tuple[float, float]:
    return vector.real / HALF_M, vector.imag / HALF_M
