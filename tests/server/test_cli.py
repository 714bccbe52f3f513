import gzip
import json
import socket

import pytest
from herdtag_server.cli import app
from typer.testing import CliRunner

from tests.server.helpers import at, get, report, ttn_body

HOOK = "5be2f9186cd04a73e1c8"
BODIES = [ttn_body("a", report(lat=10 + n), at(n - 5), n) for n in (2, 0, 1)]
STREAM = "\n\n".join(json.dumps({"result": body}) for body in BODIES)


@pytest.fixture
def run(tmp_path):
    def run(*flags, **environment):
        arguments = ["--db", str(tmp_path / "herd.db"), *map(str, flags)]
        return CliRunner().invoke(app, arguments, env={"HERDTAG_TOKEN": None} | environment)

    return run


@pytest.mark.parametrize(
    ("flags", "environment", "expected"),
    [
        (["--host", "0.0.0.0"], {}, "HERDTAG_TOKEN"),
        (["--host", ""], {"HERDTAG_TOKEN": " ", "HERDTAG_WEBHOOK_TOKEN": HOOK}, "HERDTAG_TOKEN"),
        ([], {"HERDTAG_TOKEN": "a"}, "openssl rand -hex 24"),
        ([], {"HERDTAG_WEBHOOK_TOKEN": "a" * 40}, "HERDTAG_WEBHOOK_TOKEN could be guessed"),
        ([], {"HERDTAG_TOKEN": "x", "HERDTAG_WEBHOOK_TOKEN": "x"}, "another value"),
        ([], {"HERDTAG_TTS_KEY": "x"}, "HERDTAG_TTS_URL"),
        ([], {"HERDTAG_CHIRPSTACK_KEY": "x", "HERDTAG_CHIRPSTACK_URL": "localhost:1"}, "https://"),
        (["--region", "US916"], {}, "US915"),
        (["--downlinks-per-day", "0"], {}, "--downlinks-per-day cannot be 0. Give 1 or more"),
        (["--controller", "controller.warnin_m=3"], {}, "warning_m"),
    ],
)
def test_a_bad_setting_stops_it_before_it_makes_a_file(run, tmp_path, flags, environment, expected):
    result = run(*flags, **environment)
    assert (result.exit_code, expected in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_database_that_cannot_be_opened_names_the_flag(run, tmp_path):
    (tmp_path / "herd.db").write_text("not a database " * 99)
    result = run("--port", 0)
    assert (result.exit_code, "Choose another with --db." in result.stderr) == (2, True)


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("--port", taken.getsockname()[1])
    assert (result.exit_code, "in use" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "content",
    [
        STREAM.encode(),
        json.dumps(BODIES, indent=2).encode("utf-16"),
        gzip.compress(STREAM.encode()),
    ],
    ids=["stream", "array", "gzip"],
)
def test_a_storage_export_is_imported_once(run, serve, tmp_path, content):
    (path := tmp_path / "export.json").write_bytes(content)
    first, second = (json.loads(run("--import-tts", path, "--json").stdout) for _ in range(2))
    assert (first["stored"], second["stored"], second["repeat"]) == (3, 0, 3)
    assert round(get(serve(), "tags/a")["lat"]) == 12


def test_a_damaged_export_stores_nothing(client):
    for content, expected in (
        (STREAM[:-9], "line 5"),
        (STREAM + '\n{"error": {"code": 14}}', "message 4"),
        (STREAM + "[3]", "message 4"),
        ("", "no `uplink_message`"),
    ):
        assert expected in client.post("/api/imports/tts", content=content).json()["detail"]
    assert client.post("/api/imports/tts", content=STREAM).json()["stored"] == 3


@pytest.mark.realdata
def test_real_exports_are_imported(client, real_data):
    kept = {}
    for path in (real_data / "tts").glob("storage_*"):
        counts = client.post("/api/imports/tts", content=path.read_bytes()).json()
        kept[path.stem] = counts["stored"] + counts["undecoded"]
    assert kept == {"storage_cli_simulated": 2, "storage_field_masked": 1, "storage_stream": 2}
    assert [tag["id"] for tag in get(client, "tags")["items"]] == ["dev1"]
