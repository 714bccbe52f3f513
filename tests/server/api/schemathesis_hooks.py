"""Bodies that get past the first check, which those made from the schema alone seldom do."""

import base64
import json

import schemathesis
from hypothesis import strategies as st

from herdtag.tag.wire import Health, Report, TrialLog

PORTS = st.sampled_from([kind.port for kind in (Report, TrialLog, Health)])
PAYLOADS = st.binary(min_size=11, max_size=11).map(lambda raw: base64.b64encode(raw).decode())
TIMES = st.datetimes().map(lambda time: f"{time.isoformat()}Z")
NAMES = st.sampled_from("ab") | st.text()


@st.composite
def polygons(draw):
    lon, lat = draw(st.floats(-180, 180)), draw(st.floats(-90, 90))
    width_deg = draw(st.sampled_from([0.003, 0.003, 1e-7, 0.3, 100]))
    others = draw(st.lists(st.tuples(st.floats(-1, 1), st.floats(0, 2)), max_size=3))
    corners = [(0, 0), (1, 0), (1, 1), *others, (0, 0)]
    ring = [[lon + x * width_deg, lat + y * width_deg] for x, y in corners]
    return {"type": "Polygon", "coordinates": [ring]}


@st.composite
def files_of(draw, values):
    """Whole, or with a stretch replaced."""
    content = json.dumps(draw(values)).encode()
    if draw(st.booleans()):
        start = draw(st.integers(0, len(content)))
        return content[:start] + draw(st.binary()) + content[start + draw(st.integers(0, 9)) :]
    return content


def record(**fields):
    return st.fixed_dictionaries(fields)


TTS = record(
    end_device_ids=record(device_id=NAMES),
    received_at=TIMES,
    uplink_message=record(f_port=PORTS, frm_payload=PAYLOADS),
)
BODIES = {
    "POST /ingest/ttn": TTS,
    "POST /ingest/chirpstack": record(
        deviceInfo=record(devEui=NAMES, deviceName=NAMES), time=TIMES, fPort=PORTS, data=PAYLOADS
    ),
    "POST /api/imports/tts": files_of(st.lists(TTS, min_size=1)),
    "POST /api/fences": record(name=st.uuids().map(str), geometry=polygons()),
    "PATCH /api/fences/{fence}": record(geometry=polygons()),
    "POST /api/fences/import": files_of(polygons()),
}


@schemathesis.hook
def flatmap_body(context, body):
    return BODIES.get(context.operation.label, st.nothing()) | st.just(body)
