"""`herdtag firmware`: what it writes, the C takes."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.tag import wire
from herdtag.tag.wire.settings_message import NAMES
from tests.firmware import toolchain
from tests.firmware.console import Tag

pytestmark = pytest.mark.proof

PADDOCK = Path(__file__).parents[2] / "examples" / "paddock.geojson"

PRINTER = """
#include <stdio.h>
#include "ht_config.h"
#include "settings_message.h"
int main(void) {
    static const ht_settings settings = HT_BUILT_IN_SETTINGS;
    fwrite(&settings, sizeof settings, 1, freopen("output", "wb", stdout));
    return !ht_settings_are_allowed(&settings);
}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tag():
    with contextlib.closing(Tag()) as made:
        yield made


def firmware(line):
    ended = CliRunner().invoke(app, f"firmware {line} --json")
    assert ended.exit_code == 0, ended.stderr
    return json.loads(ended.stdout)


def test_a_yaml_becomes_a_header_that_compiles_to_its_settings(tmp_path):
    Path("b.yaml").write_text("kind: predictive\nwarning_m: 12.34\nturn_retreat_m: -1\n")
    printed = firmware("config b.yaml controller.health_interval_s=3600 --out ht_config.h")[
        "settings"
    ]
    (tmp_path / "printer.c").write_text(PRINTER)
    built = toolchain.for_host(tmp_path / "printer.c", flags=(f"-I{tmp_path}",)).run(b"")
    assert dict(zip(NAMES, np.frombuffer(built, np.int32), strict=True)) == printed
    assert (printed["kind"], printed["accelerometer"], printed["warning_cm"]) == (1, 1, 1234)
    assert (printed["turn_retreat_cm"], printed["health_interval_ms"]) == (-100, 3_600_000)


def test_a_tag_takes_the_printed_downlinks(tag):
    tag.start()
    lines = f"fence {PADDOCK} --id 7 --region as923", "settings predictive --built-with standard"
    for line in lines:
        printed = firmware(f"{line} --revision 1")
        tag.receive(printed["port"], map(bytes.fromhex, printed["downlinks"]))
    assert (tag.status().fence_id, tag.accelerometer_is_on) == (7, True)
    tag.receive(wire.FENCE_PORT, map(bytes.fromhex, firmware("fence --clear")["downlinks"]))
    assert tag.status().fence_id == 0


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("settings --revision 6", "ODD as 0. If it does so already, give --revision 7."),
        (f"fence {PADDOCK} --id 7", "FLAG_FENCE_ACK and fence_id 7."),
    ],
)
def test_it_says_how_to_see_that_a_message_arrived(line, expected):
    assert expected in CliRunner().invoke(app, f"firmware {line}").stdout


def test_the_codec_is_written():
    assert "function decodeUplink" in Path(firmware("codec")["codec"]).read_text()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("config controller.bursts_per_day=1000", "welfare ceiling"),
        ("config controller.warning_m=5,10", "several values"),
        ("config gps=collar_open", "does not go on a tag"),
        ("config warning_m=5", "Write controller.warning_m"),
        ("config mine.py", "write controller.kind=mine.py"),
        (f"fence {PADDOCK} --max-corners 6 --max-error 0.01", "--max-error or --max-corners"),
        (f"fence {PADDOCK} --max-error 0.001", "Or allow more with --max-error."),
        ("config missing.yaml", "Cannot read missing.yaml"),
        ("config --out taken.h", "exists already"),
        ("settings --region mars", "no region mars"),
        ("settings --revision -1", "revision=-1"),
        ("fence", "Give a boundary file"),
        (f"fence {PADDOCK} --max-corners 3", "1 hole needs 6 corners"),
        ("fence metres.wkt --crs local", "needs a place on Earth"),
    ],
)
def test_bad_input_is_refused(line, expected):
    Path("taken.h").write_text("mine")
    Path("metres.wkt").write_text("POLYGON ((0 0, 300 0, 300 300, 0 0))")
    ended = CliRunner().invoke(app, f"firmware {line}")
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert expected in ended.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["metres.wkt", "taken.h"]
