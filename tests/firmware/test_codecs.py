"""Python, C and the consoles' JavaScript, against the same vectors and against each other."""

import dataclasses
import json
import re
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from herdtag.tag import wire
from herdtag.tag.wire import Burst, Health, Report, TrialLog
from herdtag.tag.wire.packing import E7
from herdtag.tag.wire.uplinks import EVENTS, STATES
from tests.firmware import toolchain

FORMATS = Path(__file__).parents[1] / "formats"
VECTORS = json.loads((FORMATS / "protocol-v1.json").read_text())
VECTORS["uplinks"] += json.loads((FORMATS / "protocol-v1.1.json").read_text())["uplinks"]
CODEC = (resources.files("herdtag.tag.wire") / "codec.js").read_text()


def stored_uplinks():
    for vector in VECTORS["uplinks"]:
        fields = dict(vector["message"])
        if "bursts" in fields:
            fields["bursts"] = tuple(Burst(*burst) for burst in fields["bursts"])
        kind = next(kind for kind in (Report, TrialLog, Health) if kind.port == vector["port"])
        yield kind(**fields), bytes.fromhex(vector["hex"])


def random_payloads():
    """Noise on every port, with endings of zeros, as a short trial log has."""
    rng = np.random.default_rng(0)
    for port in rng.choice(
        [0, 1, 11, 12, 13, 15, 21], 6000, p=[0.01] * 2 + [0.32] * 3 + [0.01] * 2
    ):
        zeros = int(rng.choice([0, 13, 26, 39, rng.integers(88)]))
        payload = (int.from_bytes(rng.bytes(11)) >> zeros << zeros).to_bytes(11)
        yield int(port), (payload * 2)[: rng.choice([0, 10, 11, 12], p=[0.01, 0.01, 0.97, 0.01])]


def decoded(port, payload):
    try:
        return wire.decode_uplink(port, payload)
    except wire.DecodeError:
        return None


def in_node(function, frames):
    inputs = json.dumps([{"fPort": port, "bytes": list(payload)} for port, payload in frames])
    script = toolchain.new_folder() / "run.js"
    script.write_text(f'"use strict";{CODEC}console.log(JSON.stringify({inputs}.map({function})));')
    return json.loads(toolchain.call("node", script))


def as_console_shows(message):
    fields = dataclasses.asdict(message)
    if isinstance(message, TrialLog):
        return {
            "kind": "trial_log",
            **fields,
            "bursts": [each._asdict() for each in message.bursts],
        }
    if isinstance(message, Health):
        return {"kind": "health", **fields}
    flags, place = (
        fields.pop("flags"),
        {"latitude": fields.pop("lat"), "longitude": fields.pop("lon")},
    )
    if message.event != "routine":
        del fields["storage_fault"]
    names = ("fence_ack", "settings_odd", "stale_fix", "delayed")
    fields |= {name: bool(flags >> bit & 1) for bit, name in enumerate(names)}
    return {"kind": "report", **fields, **(place if message.lat is not None else {})}


def in_c(tag, message):
    def known(value, unknown, scale=1):
        return unknown if value is None else round(value * scale)

    m = message
    if isinstance(m, Report):
        place = known(m.lat, 0, E7), known(m.lon, 0, E7), m.lat is not None
        state = known(m.battery_percent, 255), STATES.index(m.state), EVENTS.index(m.event)
        tag.command("report", *place, *state, m.flags, m.fence_id, m.cues, m.turns, m.storage_fault)
    elif isinstance(m, Health):
        counts = (known(each, 65535) for each in (m.activity_mg, m.rumination_min))
        degrees = (known(each, -32768, 100) for each in (m.mean_temperature_c, m.max_temperature_c))
        tag.command("health", m.sequence, m.period_min, *counts, *degrees)
    else:
        rows = [(10**6 - b.age_s, b.n, 2 + known(b.turned, -1), *b[2::2]) for b in m.bursts]
        tag.command("trial_log", m.sequence, 10**6, *np.ravel(rows))
    return tag.uplinks[-1][1:]


def test_the_bytes_of_a_report_are_as_the_docs_lay_them_out():
    report = Report(
        lat=-90, lon=-90, battery_percent=100, state="escaped", event="breach", flags=9, fence_id=7
    )
    bits = f"{0x800001:024b}{0xC00000:024b}" + "1100100" + "100" + "01" + "1001" + f"{7 << 16:024b}"
    assert report.encode() == int(bits, 2).to_bytes(11)


def test_a_storage_fault_changes_only_a_bit_that_version_1_0_accepts_and_never_sends():
    healthy = Report(lat=38.45, lon=-96.55, state="escaped", flags=7, fence_id=7, cues=9)
    faulty = dataclasses.replace(healthy, storage_fault=True)
    assert int.from_bytes(healthy.encode()) ^ int.from_bytes(faulty.encode()) == 8 << 24
    assert not Report.decode(Report(flags=wire.FLAG_DELAYED).encode()).storage_fault


@pytest.mark.parametrize(("message", "payload"), list(stored_uplinks()))
def test_version_1_uplinks_in_python(message, payload):
    assert message.encode() == payload
    back = vars(wire.decode_uplink(message.port, payload))
    assert back.pop("bursts", None) == getattr(message, "bursts", None)
    assert back == pytest.approx({name: getattr(message, name) for name in back}, abs=1.1e-5)


@pytest.mark.parametrize("vector", VECTORS["downlinks"])
def test_version_1_downlinks_in_python_and_c(tag, vector):
    port, payloads = vector["port"], list(map(bytes.fromhex, vector["hex"]))
    assembler = wire.Assembler(port)
    *_, body = map(assembler.add, payloads)
    message = (wire.FenceMessage if port == wire.FENCE_PORT else wire.SettingsMessage).decode(body)
    assert json.loads(json.dumps(dataclasses.asdict(message))) == vector["message"]
    assert message.downlinks(vector["revision"], vector["region"]) == payloads

    tag.start()
    tag.receive(port, payloads)
    flag = wire.FLAG_FENCE_ACK if port == wire.FENCE_PORT else wire.FLAG_SETTINGS_ODD
    assert (tag.status().flags, tag.status().fence_id) == (flag, getattr(message, "fence_id", 0))


def test_c_encodes_as_python_does(tag):
    rng = np.random.default_rng(0)
    places = [*rng.uniform((-90, -180), (90, 180), (1000, 2)), (0, 180), (0, 179.999995)]
    messages = [message for message, _ in stored_uplinks()]
    messages += [Report(lat=lat, lon=lon) for lat, lon in places]
    messages += filter(None, (decoded(*frame) for frame in random_payloads()))
    for message in messages:
        assert in_c(tag, message) == (message.port, message.encode())


def test_javascript_decodes_and_refuses_as_python_does():
    frames = [(message.port, payload) for message, payload in stored_uplinks()]
    frames += [(12, bytes.fromhex("0000000fffff0000000000")), *random_payloads()]
    results = in_node("decodeUplink", frames)
    for frame, result in zip(frames, results, strict=True):
        message = decoded(*frame)
        assert result.get("data") == (message and as_console_shows(message)), frame
        assert bool(result["errors"]) == (message is None)
    assert "older than they say" in results[len(VECTORS["uplinks"])]["warnings"][0]
    assert 0.4 < np.mean(["data" in result for result in results]) < 0.9


def test_javascript_places_a_fragment():
    vector = VECTORS["downlinks"][-1]
    frames = [(vector["port"], bytes.fromhex(vector["hex"][1])), (15, b"short"), (1, bytes(7))]
    placed, *refused = in_node("decodeDownlink", frames)
    assert placed["data"] == {"kind": "settings", "revision": 2**32 - 1, "offset": 6, "length": 6}
    assert all(result["errors"] for result in refused)


def test_the_codec_suits_the_consoles():
    assert len(CODEC) < 40_000
    assert not re.search(
        r"\b(let|const|class|of)\b |=>|`|\.\.\.|\*\*", re.sub(r'".*"|//.*', "", CODEC)
    )
