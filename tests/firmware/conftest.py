import pytest

from tests.firmware.console import Tag


@pytest.fixture
def tag():
    made = Tag()
    yield made
    made.close()
