"""The extended observation, against the motion and the views that were given."""

import math

import numpy as np
import pytest

from herdtag.shepherd.dog import Dog
from herdtag.shepherd.features import NAMES
from herdtag.shepherd.settings import LidarModel


def values(dog, *names):
    return [dog.extended_observation[NAMES.index(name)] for name in names]


@pytest.mark.parametrize("true_positions", [False, True])
def test_a_sheeps_velocity_and_pace_are_measured(true_positions):
    rng, dog = np.random.default_rng(0), Dog(lidar=LidarModel(true_positions=true_positions))
    for velocity in rng.uniform(-0.7, 0.7, (5, 2)) @ [1, 1j]:
        dog.reset()
        for step in range(30):
            place_m = 8 + velocity * step / 10
            sights_m = place_m * np.exp(-1j * dog.ray_angles_rad)
            with np.errstate(invalid="ignore"):
                scan_m = sights_m.real - np.sqrt(0.3**2 - sights_m.imag**2)
            dog.step(scan_m, (0, 0, 0), [(place_m.real, place_m.imag)] if true_positions else None)
        for sheep in ("fresh", "nearest", "foremost", "rearmost"):
            measured = complex(*values(dog, f"{sheep} velocity x", f"{sheep} velocity y"))
            assert 2 * measured == pytest.approx(velocity, abs=0.15)
        near, far = values(dog, "pace near the dog", "pace far from the dog")
        assert (near, 2 * far) == pytest.approx((0, abs(velocity)), abs=0.1)


def test_the_order_of_the_sheep_does_not_matter():
    rng = np.random.default_rng(0)
    for count in range(1, 11):
        places_m, moves_m = rng.uniform(-14, 14, (count, 2)), rng.uniform(-0.1, 0.1, (count, 2))
        seen = []
        for order in (np.arange(count), rng.permutation(count)):
            dog = Dog(lambda seen: (0, 0), LidarModel(true_positions=True))
            for step in range(3):
                dog.step(np.zeros(180), (3, -6, 0), (places_m + step * moves_m)[order])
            seen.append(dog.extended_observation)
        assert seen[0] == pytest.approx(seen[1], abs=1e-6)


def test_a_turn_in_the_middle_leaves_the_edges_unseen():
    dog = Dog()
    for heading_rad in np.linspace(0, math.tau, 9):
        dog.step(np.full(180, np.inf), (0, 0, heading_rad))
    # Of 36 cells, 12 are within 9 m of the middle. The rearmost is opposite the gate.
    share, east, north = values(dog, "never seen", "toward never seen x", "toward never seen y")
    assert (share, math.atan2(north, east)) == pytest.approx((24 / 36, 3 * math.pi / 4))
    corner, middle = values(dog, "staleness of block 0", "staleness of block 4")
    assert (corner, middle) == pytest.approx((0.5, 0), abs=0.01)
