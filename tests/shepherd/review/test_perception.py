import io
import math

import numpy as np
import pytest
from PIL import Image

from herdtag.plots import animate_drive, plot_lidar_errors
from herdtag.shepherd.dog import get_points_m
from herdtag.shepherd.review.perception import in_clear_view, measure_perception
from herdtag.shepherd.review.recording import Recording, record_drive
from herdtag.shepherd.settings import Drive, LidarModel, RobotModel
from herdtag.shepherd.world import init_world, run_all


def scene(sheep, found=(math.nan,), tracks=(math.nan,), unseen_s=None, dog=0, heading=0, **lidar):
    def row(values):
        return np.array([values], complex)

    return Recording(
        Drive(sheep=len(sheep), lidar=LidarModel(**lidar)),
        row(dog),
        np.array([heading]),
        row(sheep),
        row(sheep),
        row(sheep).imag <= -15,
        np.zeros((1, 0)),
        row(found),
        row(tracks),
        np.array([unseen_s or [math.nan]]),
    )


def at(distance_m, bearing_deg):
    return distance_m * np.exp(1j * math.radians(bearing_deg))


@pytest.mark.parametrize(
    ("view", "clear"),
    [
        (scene([11.9, at(12.1, 30)]), [True, False]),
        (scene([at(5, 66), at(5, -67)]), [True, False]),  # a sheep spans 3.4° each way
        (scene([4, at(8, 6), at(8, -7)]), [True, False, True]),
        (scene([-5]), [False]),
        (scene([-5], field_deg=360), [True]),
        (scene([-5 + 0.1j, -8 - 0.1j], heading=math.pi), [True, False]),
        (scene([11.5 - 16j], dog=11.5 - 10j, heading=-math.pi / 2), [False]),  # penned
        (scene([14 - 14.6j], dog=8 - 14.7j), [False]),  # partly behind a post
        (scene([14 - 14j], dog=8 - 14j), [True]),
    ],
)
def test_clear_view_is_from_the_geometry(view, clear):
    assert in_clear_view(view)[0].tolist() == clear


def test_misses_count_against_the_lidar_and_phantoms_are_found():
    sheep = [5, at(5, 30), at(5, -30)]
    view = scene(
        sheep,
        found=[5.1, at(5.2, 30), 15, math.nan],
        tracks=[5.1, 15, -9, at(6, -30), math.nan],
        unseen_s=[0, 0, 3, 3, math.nan],
    )
    assert measure_perception([view]).figures() == pytest.approx(
        {
            **{"scans": 1, "clear_views": 3, "missed": 1, "within_fraction": 1 / 3},
            **{"median_m": 0.2, "p95_m": None, "phantom_detections": 1, "phantom_tracks": 1},
            "astray_fraction": 0.5,
        }
    )
    assert measure_perception([view]).offsets_m[:2] == pytest.approx([0.1, 0.2])
    assert measure_perception([scene(sheep)]).figures()["missed"] == 3
    assert measure_perception([scene([-5])]).figures()["within_fraction"] is None


@pytest.mark.parametrize("noise_m", [0.005, 0.06])
def test_the_lidar_meets_its_target_and_tracks_no_phantom(noise_m):
    drive = Drive(sheep=10, lidar=LidarModel(noise_m=noise_m))
    figures = measure_perception(record_drive(drive.with_seed(seed)) for seed in (1, 2)).figures()
    assert figures["clear_views"] > 2000
    assert figures["within_fraction"] >= 0.95
    assert figures["phantom_tracks"] == 0


@pytest.mark.parametrize("limit_s", [20, 240])
def test_a_recording_ends_as_the_unrecorded_drive_does(limit_s):
    drive = Drive(sheep=4, seed=7, time_limit_s=limit_s)
    recording, worlds = record_drive(drive), init_world(drive)
    run_all(worlds, 10**6)
    world, tracks = worlds[0], worlds[0]["agent"]["tracks"]
    assert recording.time_s == world["steps"] / 10
    assert (recording.sheep_m[-1] == get_points_m(world["flock"], 4) @ [1, 1j]).all()
    assert (recording.ranges_m[-1] == world["ranges_m"][:180]).all()
    assert np.isfinite(recording.tracks_m[-1]).sum() == tracks["confirmed"]
    assert recording.dog_m[0] == 0


@pytest.mark.parametrize("true_positions", [False, True])
def test_the_animation_keeps_time_and_shows_sheep_where_they_are(true_positions):
    recording = record_drive(Drive(time_limit_s=4, lidar=LidarModel(true_positions=true_positions)))
    gif = Image.open(io.BytesIO(animate_drive(recording, speed=10, width_px=320)))
    assert (gif.n_frames, gif.info["duration"]) == (6, 80)
    gif.seek(5)
    for sheep_m in recording.sheep_m[-1]:
        pixel = (int(10 * (16 + sheep_m.real)), int(10 * (16 - sheep_m.imag)))
        assert gif.convert("RGB").getpixel(pixel) == (255, 255, 255)


def test_a_lost_ray_is_not_drawn_through_a_wall():
    def draw_below_the_wall(heading_rad):
        view = scene([0], dog=-14j, heading=heading_rad)._replace(
            drive=Drive(sheep=1, robot=RobotModel(lost_returns_fraction=1)),
            ranges_m=np.full((1, 180), np.inf),
        )
        gif = Image.open(io.BytesIO(animate_drive(view, width_px=256)))
        return np.array(gif.convert("RGB"))[252:]

    assert (draw_below_the_wall(-math.pi / 2) == draw_below_the_wall(math.pi / 2)).all()


@pytest.mark.proof
def test_shares_by_distance_are_marked_at_whole_percents():
    views = [scene([5], found=[5])] * 41 + [scene([5])] * 9
    percents = 100 * plot_lidar_errors({0.005: measure_perception(views)}).axes[2].get_yticks()
    assert percents == pytest.approx(percents.round())
