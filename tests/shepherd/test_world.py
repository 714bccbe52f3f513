import itertools
import math

import numpy as np
import pytest
import shapely

from benchmarks.numpy_shepherd import NumpyField
from herdtag import InputError
from herdtag.shepherd import field, robot
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.dog import Dog, get_points_m
from herdtag.shepherd.lidar import ray_angles_rad
from herdtag.shepherd.settings import Drive, FlockModel, LidarModel
from herdtag.shepherd.world import new_worlds, run_all, start_all

WALLS = shapely.LineString(field.OUTLINE_M)
GROUND = shapely.Polygon(field.OUTLINE_M)


def started(seeds, sheep=10, **settings):
    worlds = new_worlds(Drive(**settings), len(seeds))
    start_all(worlds, np.array(seeds), np.broadcast_to(sheep, len(seeds)).copy())
    return worlds


def steps(worlds, every=1):
    while ((worlds["flock"]["loose"] > 0) & (worlds["steps"] < worlds["max_steps"])).any():
        yield worlds[0]
        run_all(worlds, every)


def sheep_m(world):
    return get_points_m(world["flock"], world["flock"]["size"])


@pytest.mark.parametrize("field_deg", [140, 360])
def test_a_scan_agrees_with_shapely(field_deg):
    lidar, through_the_gate = LidarModel(field_deg=field_deg, noise_m=0), 0
    for world in steps(started([3], lidar=lidar), every=150):
        x_m, y_m, heading_rad = world["dog"].item()
        circles = shapely.buffer(
            shapely.points([*sheep_m(world), *field.POSTS_M]), [0.3] * 10 + [0.25] * 2, quad_segs=64
        )
        angles_rad = heading_rad + ray_angles_rad(lidar)
        ends = np.column_stack([x_m + 12 * np.cos(angles_rad), y_m + 12 * np.sin(angles_rad)])
        rays = shapely.linestrings([[(x_m, y_m), end] for end in ends])
        solids, true_m = np.array([WALLS, *circles]), np.full(lidar.rays, np.inf)
        ray, solid = shapely.STRtree(solids).query(rays, "intersects")
        hits = shapely.intersection(rays[ray], solids[solid])
        np.minimum.at(true_m, ray, shapely.distance(shapely.Point(x_m, y_m), hits))
        assert world["ranges_m"][: lidar.rays] == pytest.approx(true_m, abs=0.004)
        through_the_gate += np.sum(y_m + np.minimum(true_m, 12) * np.sin(angles_rad) < -15.3)
    assert through_the_gate


def test_the_dog_rolls_along_the_arc_of_its_wheels():
    pose = np.zeros(1, robot.POSE)[0]
    for _ in range(7):
        robot.integrate_pose(pose, 20.0, 30.0)
    radius_m, turn_rad = 0.14 * 50 / 10, 0.7 * 10 * 0.038 / 0.28
    arc = (radius_m * math.sin(turn_rad), radius_m * (1 - math.cos(turn_rad)), turn_rad)
    assert pose.item() == pytest.approx(arc)
    pose = np.zeros(1, robot.POSE)[0]
    robot.integrate_pose(pose, 1e6, 1e6)
    assert pose["x_m"] == pytest.approx(0.266)


@pytest.mark.parametrize(
    "flock", [FlockModel(), FlockModel(separation_weight=0, wall_weight=0)], ids=["usual", "crush"]
)
def test_sheep_keep_to_their_limits_and_out_of_walls_and_each_other(flock):
    for seed in (0, 1):
        states = np.array([world.copy() for world in steps(started([seed], flock=flock))])["flock"]
        places_m = np.stack([states["x_m"], states["y_m"]], axis=-1)[:, :10]
        is_penned = states["is_penned"][:, :10].astype(int)
        assert shapely.contains_xy(GROUND, *places_m.T).all()
        assert shapely.distance(shapely.points(places_m[::3]), WALLS).min() > 0.29
        for a, b in itertools.combinations(range(10), 2):
            assert np.hypot(*(places_m[:, a] - places_m[:, b]).T).min() > 0.55
        assert (np.diff(is_penned, axis=0) >= 0).all()
        assert (is_penned == (places_m[..., 1] <= -15)).all()
        turns_rad = np.diff(np.unwrap(np.arctan2(states["north"], states["east"]), axis=0), axis=0)
        assert abs(turns_rad).max() == pytest.approx(0.2)
        speeds = states["speed_m_per_s"][1:, :10]
        assert (speeds.min(), speeds.max()) == pytest.approx((0.2, 0.65))


@pytest.mark.parametrize("noise_m", [0.005, 0.06])
def test_walls_and_posts_are_never_tracked_as_sheep(noise_m):
    lidar = LidarModel(noise_m=noise_m)
    for world in steps(started([5], lidar=lidar)):
        tracks = world["agent"]["tracks"]
        in_view = get_points_m(tracks, tracks["confirmed"])[
            tracks["unseen_s"][: tracks["confirmed"]] == 0
        ]
        assert all(np.hypot(*(sheep_m(world) - each).T).min() < 0.6 for each in in_view)


def test_a_sheep_is_confirmed_remembered_out_of_view_and_forgotten_when_seen_through():
    dog = Dog()
    empty = np.full(180, np.inf)
    across_m = 8 * np.sin(dog.ray_angles_rad)
    with np.errstate(invalid="ignore"):  # NaN is no return
        one = 8 * np.cos(dog.ray_angles_rad) - np.sqrt(0.3**2 - across_m**2)

    def tracked(scan, heading_rad, times):
        for _ in range(times):
            dog.step(scan, (0, 0, heading_rad))
        return dog.tracks_m

    assert len(tracked(one, 0, 2)) == 0
    assert tracked(one, 0, 1) == pytest.approx(np.array([[8, 0]]), abs=0.03)
    assert len(tracked(empty, math.pi, 300)) == len(tracked(empty, 0, 4)) == 1
    assert len(tracked(empty, 0, 1)) == 0


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("true_positions", [False, True])
def test_a_dog_given_only_scans_and_poses_drives_as_the_simulators_does(policy, true_positions):
    lidar = LidarModel(true_positions=true_positions)
    dog, expected = Dog(policy, lidar), None
    for world in steps(started([7], 4, policy=policy, lidar=lidar, time_limit_s=60)):
        assert expected is None or world["dog"] == expected
        loose_m = sheep_m(world)[world["flock"]["is_penned"][:4] == 0] if true_positions else None
        expected = world["dog"].copy()
        robot.integrate_pose(expected, *dog.step(world["ranges_m"][:180], expected.item(), loose_m))


def test_any_policy_is_slowed_near_sheep_and_smoothed():
    def speeds(sheep):
        dog = Dog(lambda seen: (1, 0), LidarModel(true_positions=True))
        wheels = [dog.step(np.zeros(180), (0, 0, 0), [sheep]) for _ in range(30)]
        return np.mean(wheels, axis=1) * 0.038

    assert speeds((9, 0))[[0, -1]] == pytest.approx([0.45 * 2.66, 2.66])
    assert speeds((1.25, 0))[-1] == pytest.approx(2.66 / 2)


def test_the_observation_ignores_the_order_of_the_sheep():
    rng = np.random.default_rng(0)
    dog = Dog(lidar=LidarModel(true_positions=True))

    def seen(sheep):
        dog.step(np.zeros(180), (3, -6, 0), sheep)
        return dog.observation

    for count in range(11):
        sheep = rng.uniform(-15, 15, (count, 2))
        assert seen(sheep) == pytest.approx(seen(rng.permutation(sheep)), abs=1e-6)
    bearings_rad = np.arctan2(sheep[:, 1] + 6, sheep[:, 0] - 3) % math.tau
    assert seen(sheep)[20:28] == pytest.approx(np.histogram(bearings_rad, 8, (0, math.tau))[0] / 10)
    assert 15 * seen(sheep)[4:8] == pytest.approx(
        [*sheep.mean(axis=0), *sheep.std(axis=0)], abs=1e-5
    )


def test_every_dog_finds_and_pens_a_few_sheep_and_the_sweeper_pens_ten():
    for policy, sheep in (*((policy, 2) for policy in POLICIES), ("sweeper", 10)):
        worlds = started(range(20), sheep, policy=policy)
        run_all(worlds, 10**6)
        assert np.mean(worlds["flock"]["loose"] == 0) >= 0.95


def test_bad_input_to_the_dog_is_refused():
    for call, words in (
        (lambda: Dog("strombon"), "Did you mean strombom"),
        (lambda: Dog().step(np.zeros(360), (0, 0, 0)), "180 numbers"),
        (lambda: Dog().step(np.zeros(180), (0, math.nan, 0)), "3 finite"),
        (lambda: Dog().step(np.zeros(180), (0, 0, 0), [(1, 1)]), "true_positions"),
        (lambda: Dog(lambda seen: [1]).step(np.zeros(180), (0, 0, 0)), "velocity"),
    ):
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.parametrize(("seed", "sheep"), [(0, 10), (1, 3)])
def test_the_step_agrees_with_one_written_in_numpy(seed, sheep):
    exact = {"flock": FlockModel(wander_weight=0), "lidar": LidarModel(noise_m=0)}
    worlds = started([seed], sheep, time_limit_s=25, **exact)
    dog, other, seen = Dog(lidar=exact["lidar"]), NumpyField(Drive(**exact), worlds[0]), None
    for world in steps(worlds):
        dog.step(world["ranges_m"][:180], world["dog"].item())
        assert other.sheep == pytest.approx(sheep_m(world) @ [1, 1j], abs=1e-4)
        assert seen is None or seen == pytest.approx(dog.observation, abs=1e-4)
        seen = other.step(complex(*dog.action))
    assert seen[19] > 0
