import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.preset_files import built_in_preset, read_preset
from herdtag.shepherd.science.calibration import FlockFit
from herdtag.shepherd.science.drives import TrackedDrive, measure, read_drives, replay
from herdtag.shepherd.settings import FlockModel

pytestmark = pytest.mark.proof  # for the compiling

RUNNERS = FlockModel(radius_m=0.15, flee_m=15, flee_m_per_s=1.0, separation_m=1.2)


def simulated(march, frames, seed):
    still = np.repeat(march[:1], frames, axis=0)
    return replay(TrackedDrive(still[:, :4].copy(), still[:, 4].copy()), RUNNERS, seed)


def test_a_replay_keeps_the_dogs_place_and_meets_no_wall(march):
    drive = simulated(march, 1000, seed=1)
    np.testing.assert_allclose(measure(drive)["dog_m"], 5)
    assert drive.sheep_m[-1, :, 0].min() > 80
    np.testing.assert_array_equal(drive.sheep_m, simulated(march, 1000, seed=1).sheep_m)


def test_the_command_recovers_simulated_sheep(drives_file, march, tmp_path):
    drives = [simulated(march, 200, seed) for seed in range(100, 106)]
    path = drives_file([np.hstack([sheep, dog[:, None], dog[:, None]]) for sheep, dog in drives])
    line = f"shepherd calibrate {path} --rounds 30 --credit Me --out {tmp_path} --json"
    result = json.loads(CliRunner().invoke(app, line).stdout)
    assert result["drives"] == {"fitted": 3, "held_out": 3}
    for name in ("nearest_m", "polarisation", "speed_m_per_s"):
        means = result["comparison"][name]
        assert means["fitted"] == pytest.approx(means["real"], rel=0.1)
    preset = Path(result["preset"])
    model = FlockModel(**read_preset(preset))
    assert model.flee_m == result["parameters"]["flee_m"]["value"]
    assert "# Data: Me" in preset.read_text()
    assert "so assumed: radius_m, wander_m_per_s" in preset.read_text()


@pytest.mark.realdata
def test_the_preset_is_nearer_than_the_default_to_held_out_sheep(real_data):
    drives = read_drives(real_data / "sheep" / "drives_data.mat")
    model = FlockModel(**built_in_preset("flock", "real"))
    means = FlockFit(model, {}, drives[::2], drives[1::2]).comparison
    errors = (means.div(means["real"], axis=0) - 1).abs()
    errors = errors.loc[["nearest_m", "spread_m", "polarisation", "speed_m_per_s"]]
    assert (errors["fitted"] < 0.2).all()
    assert (errors["fitted"] < errors["default"] / 2).all()
