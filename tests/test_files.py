import csv
import errno
import os

import pandas as pd
import pytest

from herdtag.errors import InputError
from herdtag.files import folder_and_name, output_folder, unused_path, write_atomically, write_csv


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    path = write_atomically(tmp_path / "a.txt", "old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"a\.txt"):
        write_atomically(path, "new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.txt": "old"}


def test_text_in_a_csv_is_not_a_formula(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "+a", "-b", "@c", "d"], "x": [-1.5] * 5})
    with write_csv(tmp_path / "t.csv", table).open() as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[name, "-1.5"] for name in ("'=1+1", "'+a", "'-b", "'@c", "d")]


def test_default_folders_and_names_are_always_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({output_folder(None) for _ in range(3)}) == 3
    (tmp_path / "a.png").touch()
    assert unused_path(tmp_path / "a.png").name == "a-2.png"


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="a file is in the way"):
        output_folder(tmp_path / "a")


def test_a_read_only_disk_is_named(tmp_path, monkeypatch):
    def refuse(path, **_):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(type(tmp_path), "mkdir", refuse)
    with pytest.raises(InputError, match=r"the disk is read-only\. Choose another"):
        output_folder(tmp_path / "a")


def test_out_is_a_new_file_if_it_has_the_right_suffix_in_any_case(tmp_path):
    assert folder_and_name(None, "trial.csv") == (None, "trial.csv")
    assert folder_and_name(tmp_path / "v1.2", "trial.csv") == (tmp_path / "v1.2", "trial.csv")
    assert folder_and_name(tmp_path / "LOG.CSV", "trial.csv") == (tmp_path, "LOG.CSV")
    (tmp_path / "LOG.CSV").touch()
    with pytest.raises(InputError, match="exists already"):
        folder_and_name(tmp_path / "LOG.CSV", "trial.csv")
