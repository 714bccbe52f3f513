import warnings

import pytest


@pytest.fixture(autouse=True)
def _no_stray_warnings():
    with warnings.catch_warnings(action="error"):
        yield


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
