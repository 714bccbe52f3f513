import numpy as np
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.errors import HerdtagWarning, InputError
from herdtag.shepherd.science import mat_file
from herdtag.shepherd.science.drives import MEASURES, measure, measure_all, read_drives


@pytest.fixture(autouse=True)
def read_in_this_process(monkeypatch):
    """These files are whole, and a child process for each would be slow."""
    monkeypatch.setattr("herdtag.shepherd.science.drives.read_arrays", mat_file._load_arrays)


def test_a_march_is_split_into_drives_and_measured(drives_file, march):
    first, second = read_drives(drives_file([march, march[:21] + 50]))
    assert (first.sheep_m.shape, second.dog_m.shape) == ((30, 4, 2), (21, 2))
    frames = measure_all([first, second])
    expected = dict.fromkeys(MEASURES, 1.0) | {"spread_m": np.sqrt(0.5), "dog_m": 5.0}
    for name, value in expected.items():
        np.testing.assert_allclose(frames[name], np.full(49, value))


def test_sheep_who_part_have_no_polarisation(drives_file, march):
    march[:, :2] = march[::-1, :2]
    frames = measure(*read_drives(drives_file([march])))
    np.testing.assert_allclose([frames["polarisation"], frames["away"]], 0, atol=1e-6)


@pytest.mark.realdata
def test_the_real_sheep_have_the_known_means(real_data):
    drives = read_drives(real_data / "sheep" / "drives_data.mat")
    assert [drive.sheep_m.shape[1] for drive in drives] == [14] * 29
    frames = measure_all(drives)
    known = {"speed_m_per_s": 1.29, "dog_m_per_s": 1.47, "spread_m": 1.21}
    known |= {"nearest_m": 0.56, "polarisation": 0.85, "dog_m": 5.26}
    assert {name: frames[name].mean() for name in known} == pytest.approx(known, abs=0.01)


@pytest.mark.parametrize(("animal", "x_m"), [(2, np.nan), (2, 1e300), (2, 5), (4, 5)])
def test_a_drive_with_a_gap_or_a_jump_is_left_out(drives_file, march, animal, x_m):
    holed = march.copy()
    holed[7, animal, 0] = x_m
    with pytest.warns(HerdtagWarning, match="1 of 2 drives"):
        assert len(read_drives(drives_file([march, holed]))) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dt": 1.0}, "dt must be 0.1"),
        ({"ev_st_1": None}, "0 ev_st_K"),
        ({"ev_et_1": [29]}, "do not add up"),
        ({"ev_et_1": [10, 20]}, "do not add up"),
        ({"pos_ev_1": "text"}, "real numbers"),
        ({"pos_ev_1": np.zeros((30, 6, 2))}, "has shape"),
    ],
)
def test_a_wrong_layout_is_refused(drives_file, march, changes, message):
    with pytest.raises(InputError, match=f"drives.mat: .*{message}"):
        read_drives(drives_file([march], **changes))


@pytest.mark.parametrize(
    ("drives", "copies", "message"), [(3, 1, "at least 4"), (4, 4, "22 sheep")]
)
def test_drives_that_cannot_be_fitted_exit_2(drives_file, march, tmp_path, drives, copies, message):
    path = drives_file([np.tile(march, (1, copies, 1))] * drives)
    ended = CliRunner().invoke(app, f"shepherd calibrate {path} --out {tmp_path / 'out'}")
    assert ended.exit_code == 2
    assert message in ended.stderr
    assert not (tmp_path / "out").exists()
