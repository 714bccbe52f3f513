import contextlib

import pytest
from fastapi.testclient import TestClient
from herdtag_server.app import create_app
from herdtag_server.settings import Settings
from herdtag_server.store.database import Database

from tests.server.helpers import fake_time


@pytest.fixture
def clock(monkeypatch):
    """Stop the server's clock at `at(0)`. Set `minutes` to move it."""
    fake_time.minutes = 0
    monkeypatch.setattr("herdtag_server.store.clock.time", fake_time)
    return fake_time


@pytest.fixture
def serve(tmp_path, clock):
    """Return a function that starts the app in this process, after stopping the last."""
    with contextlib.ExitStack() as running:

        def start(path=tmp_path / "herd.db", **settings):
            running.close()
            app = create_app(Database(path, Settings(pages=False, **settings)))
            return running.enter_context(TestClient(app, base_url="http://localhost"))

        yield start


@pytest.fixture
def client(serve):
    return serve()
