import io
import struct
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.errors import InputError
from herdtag.shepherd.science import mat_file
from herdtag.shepherd.science.mat_file import read_arrays

VALUES = np.arange(6.0).reshape(2, 3)
# Offsets in an uncompressed file whose first variable is a matrix with a name of up to 4 letters.
LENGTH, CLASS, ROWS, VALUE_TYPE = 132, 144, 160, 176


def saved(variables, **options):
    scipy.io.savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def changed(data, offset, byte):
    return data[:offset] + bytes([byte]) + data[offset + 1 :]


PLAIN, PACKED = (saved({"dt": VALUES, "b": VALUES}, do_compression=each) for each in (False, True))
CRASHES_SCIPY = changed(PLAIN, VALUE_TYPE, 0)
VERSION_4 = saved({"dt": np.zeros((1, 1), np.uint8)}, format="4")


def test_a_byte_that_crashes_scipy_exits_2(tmp_path):
    (path := tmp_path / "drives.mat").write_bytes(CRASHES_SCIPY)
    ended = CliRunner().invoke(app, f"shepherd calibrate {path} --out {tmp_path / 'out'}")
    assert ended.exit_code == 2
    assert "drives.mat: this is not a MATLAB file" in ended.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.proof
def test_a_script_with_no_main_guard_runs_once_and_gets_the_error(tmp_path):
    (tmp_path / "drives.mat").write_bytes(CRASHES_SCIPY)
    (tmp_path / "scipy.py").write_text("raise ImportError('the working folder is on the path')")
    (script := tmp_path / "scripts/fit.py").parent.mkdir()
    script.write_text(
        "import herdtag\nfrom herdtag.shepherd.science.calibration import calibrate_flock\n"
        "print('started')\n"
        "try:\n    calibrate_flock('drives.mat')\n"
        "except herdtag.InputError:\n    print('refused')\n"
    )
    ended = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "started\nrefused\n")


@pytest.mark.proof
@pytest.mark.parametrize("is_compressed", [False, True])
def test_only_the_named_numbers_are_read(is_compressed):
    variables = {"a": VALUES, "b": np.int16([[7]]), "cell": np.array([1, "x"], object), "z": 1}
    arrays = read_arrays(saved(variables, do_compression=is_compressed), "a|b|cell")
    found = {name: array.tolist() for name, array in arrays.items()}
    assert found == {"a": VALUES.tolist(), "b": [[7]], "cell": []}


@pytest.mark.proof
@pytest.mark.parametrize(
    "data",
    [
        *(pytest.param(PLAIN[:kept], id=f"cut to {kept}") for kept in (0, 60, 130, 200)),
        pytest.param(PLAIN[:-8], id="cut in a variable that is not wanted"),
        pytest.param(changed(PLAIN, LENGTH + 2, 1), id="a length that hides later variables"),
        pytest.param(changed(PLAIN, VALUE_TYPE + 7, 255), id="values of 4 GB"),
        pytest.param(changed(PACKED, 170, PACKED[170] ^ 1), id="compressed"),
        pytest.param(VERSION_4, id="version 4"),
        pytest.param(VERSION_4[:4] + struct.pack("=i", -23) + VERSION_4[8:], id="endless"),
    ],
)
def test_damage_is_refused(data):
    with pytest.raises(InputError, match="version 5 to 7, or it is damaged"):
        read_arrays(data, "dt")


@pytest.mark.proof
def test_a_huge_claim_is_refused_unread_and_is_ignored_in_another_variable():
    cells = changed(changed(PLAIN, CLASS, 1), ROWS + 3, 64)
    with pytest.raises(InputError, match="more than the limit"):
        read_arrays(cells, "dt")
    assert read_arrays(cells, "b")["b"].tolist() == VALUES.tolist()


def test_a_reader_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr(mat_file, "_TIME_LIMIT_S", 0)
    with pytest.raises(InputError, match="damaged"):
        read_arrays(PLAIN, "dt")


@pytest.mark.proof
def test_a_broken_installation_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise ImportError('no NumPy here')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="no NumPy here"):
        read_arrays(PLAIN, "dt")
