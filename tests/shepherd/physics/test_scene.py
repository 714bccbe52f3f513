"""MuJoCo's bodies, against closed forms and the compiled simulator's geometry."""

import cmath
import math

import numpy as np
import pytest

from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.physics.driving import Simulation
from herdtag.shepherd.physics.scene import scene_xml
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive, LidarModel

pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")

AHEAD = np.zeros(1)


def bodies_at(pose, sheep_m=((-14, 14),), angles_rad=AHEAD, radius_m=0.3):
    return Simulation(scene_xml(len(sheep_m), radius_m), pose, sheep_m, angles_rad)


def hold(bodies, left, right, steps):
    """Return the dog's and the sheep's places after each step."""
    dog_m, sheep_m = [], []
    for _ in range(steps):
        bodies.advance(left, right)
        dog_m.append(complex(*bodies.pose[:2]))
        sheep_m.append(bodies.sheep_m @ [1, 1j])
    return np.array(dog_m), np.array(sheep_m)


@pytest.mark.parametrize(("left", "right"), [(70, 70), (-18, 18), (20, 30), (70, 55), (-5, -20)])
def test_the_wheels_roll_it_along_the_arc_of_a_differential_drive(left, right):
    bodies = bodies_at((-3, 2, 0.4))
    hold(bodies, left, right, 10)  # up to speed
    x_m, y_m, heading_rad = bodies.pose
    dog_m, _ = hold(bodies, left, right, 5)
    length_m, turn_rad = 0.5 * 0.038 * (left + right) / 2, 0.5 * 0.038 * (right - left) / 0.28
    chord_m = length_m * np.sinc(turn_rad / math.tau) * cmath.exp(1j * (heading_rad + turn_rad / 2))
    assert dog_m[-1] - complex(x_m, y_m) == pytest.approx(chord_m, rel=0.04, abs=1e-3)
    turned_rad = math.remainder(bodies.pose[2] - heading_rad, math.tau)
    assert turned_rad == pytest.approx(turn_rad, rel=0.02, abs=1e-6)


def test_its_motors_limit_its_acceleration_and_its_speed():
    dog_m, _ = hold(bodies_at((0, 0, 0)), 1000, 1000, 10)
    speeds_m_per_s = np.diff(dog_m.real) / 0.1
    turning_kg = 2 * (0.001 + 0.4 * 0.1 * 0.038**2) / 0.038**2
    assert np.diff(speeds_m_per_s)[0] / 0.1 == pytest.approx(0.8 / 0.038 / (2.2 + turning_kg), 0.02)
    assert speeds_m_per_s[-1] == pytest.approx(2.66, 0.01)


def test_without_grip_it_goes_nowhere():
    icy = scene_xml(1, 0.3).replace('condim="3"', 'condim="1"')
    dog_m, _ = hold(Simulation(icy, (0, 0, 0), [(5, 5)], AHEAD), 30, 30, 10)
    assert abs(dog_m[-1]) < 0.01


@pytest.mark.parametrize("field_deg", [140, 360])
def test_its_rays_are_those_of_the_compiled_scan(field_deg):
    drive = Drive(sheep=10, seed=3, lidar=LidarModel(field_deg=field_deg, noise_m=0))
    seen, angles_rad = record_drive(drive), ray_angles_rad(drive.lidar)
    assert seen.is_penned[-1].all()  # so the gate and the pen are in some of these scans
    lengths_m = []
    for step in range(0, len(seen.dog_m), 10):
        pose = (seen.dog_m[step].real, seen.dog_m[step].imag, seen.heading_rad[step])
        sheep_m = seen.sheep_m[step].view(float).reshape(-1, 2)
        lengths_m.append(bodies_at(pose, sheep_m, angles_rad).cast_rays(12))
    np.testing.assert_allclose(lengths_m, seen.ranges_m[::10], rtol=0, atol=1e-6)


@pytest.mark.parametrize("toward_m", [15 - 10j, 15 - 15j, 13 - 15j, 11.5 - 15j, 10 - 15j, 5 - 15j])
def test_at_full_speed_the_dog_passes_no_wall_post_or_gate_and_stays_upright(toward_m):
    bodies = bodies_at((11, -11, cmath.phase(toward_m - (11 - 11j))))
    dog_m, upright = np.empty(40, complex), np.empty(40)
    for step in range(40):
        (dog_m[step],), _ = hold(bodies, 70, 70, 1)
        upright[step] = bodies.data.body("dog").xmat[8]
    assert 14.5 < max(dog_m.real.max(), -dog_m.imag.min()) < 14.82
    assert abs(dog_m[:, None] - [10 - 15j, 13 - 15j]).min() > 0.42
    assert upright.min() > math.cos(math.radians(4))


@pytest.mark.parametrize("radius_m", [0.05, 0.3])
def test_a_stampede_passes_the_gate_but_no_wall_or_sheep(radius_m):
    starts_m = [(x_m, y_m) for x_m in (8, 11.5) for y_m in (-14, -13, -12)]
    bodies = bodies_at((0, 0, 0), starts_m, radius_m=radius_m)
    bodies.sheep_m_per_s[:] = 0, -2.5
    _, sheep_m = hold(bodies, 0, 0, 60)
    queue_m = radius_m * np.array([1, 3, 5])
    assert sheep_m[-1].imag == pytest.approx([*(queue_m - 15), *(queue_m - 22)], abs=0.01)
    assert np.diff(sheep_m.imag.reshape(-1, 2, 3)).min() > 2 * radius_m - 0.04


def test_a_sheep_keeps_its_pace_and_the_dog_cannot_pass_through_it():
    bodies = bodies_at((0, 0, 0), [(3, 0)])
    bodies.sheep_m_per_s[:] = 0.65, 0
    dog_m, sheep_m = hold(bodies, 70, 70, 30)
    assert np.diff(sheep_m[:5, 0]) == pytest.approx([0.065] * 4, 1e-3)
    assert abs(sheep_m[:, 0] - dog_m).min() == pytest.approx(0.5, abs=0.03)
