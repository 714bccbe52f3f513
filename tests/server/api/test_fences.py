import base64
import json
import random
import re
from pathlib import Path

import pyproj
import pytest
import shapely

from herdtag.tag.wire import FLAG_FENCE_ACK
from tests.server.helpers import PROJECTED, FakeTag, assign, get, make_fence, polygon, report, send

PADDOCK = Path(__file__).parents[3] / "examples" / "paddock.geojson"
EARTH = pyproj.Geod(ellps="WGS84")
TWO_PADDOCKS = {
    "type": "FeatureCollection",
    "features": [
        {"type": "Feature", "properties": {"name": name}, "geometry": polygon(corners)}
        for name, corners in (("East", 3), ("West", 5))
    ],
}


def area_m2(geometry):
    return abs(EARTH.geometry_area_perimeter(shapely.geometry.shape(geometry))[0])


@pytest.fixture
def fake_tag(client):
    fake_tag = FakeTag(client)
    fake_tag.report()
    return fake_tag


def status(client, tag="a"):
    return get(client, f"tags/{tag}")["assignment"]["status"]


def test_a_fence_lies_within_its_drawing_with_a_warning_zone_10_m_wide(client):
    fence = make_fence(client)
    drawn, enforced = (shapely.geometry.shape(g) for g in (polygon(), fence["enforced"]))
    assert drawn.contains(enforced)
    assert shapely.hausdorff_distance(drawn, shapely.geometry.shape(fence["geometry"])) < 2e-7
    assert fence["area_m2"] == pytest.approx(area_m2(polygon()), rel=1e-4)
    inradius_m = 2 * fence["area_m2"] / EARTH.geometry_length(drawn)
    zone_m2 = fence["area_m2"] * (1 - (1 - 10 / inradius_m) ** 2)
    assert area_m2(fence["warning_zone"]) == pytest.approx(zone_m2, rel=0.005)


def test_a_bad_fence_is_refused_in_words(client):
    def refusal(name="North", ring=None, **more):
        geometry = {"type": "Polygon", "coordinates": [ring]} if ring is not None else polygon()
        body = json.dumps({"name": name, "geometry": geometry, **more})
        reply = client.post(
            "/api/fences", content=body, headers={"content-type": "application/json"}
        )
        assert reply.status_code in (409, 422)
        return reply.json()["detail"]

    make_fence(client)
    assert "already" in refusal(" North ")
    assert "name" in refusal(" ")
    assert "name" in refusal("\ud800")
    assert "cross" in refusal("x", [[0, 1], [0.01, 1.01], [0.01, 1], [0, 1.01], [0, 1]])
    assert "finite" in refusal("x", [[float("nan"), 0]] * 4)
    assert "colour" in refusal("x", colour="red")
    assert "tmp" not in refusal("x", [])
    assert len(get(client, "fences")["items"]) == 1


def test_a_boundary_file_is_imported(client):
    def imported(content, **params):
        return client.post("/api/fences/import", content=content, params=params)

    fence = imported(PADDOCK.read_bytes(), filename="../../paddock.geojson").json()
    (feature,) = json.loads(PADDOCK.read_text()).get("features") or [
        json.loads(PADDOCK.read_text())
    ]
    assert fence["area_m2"] == pytest.approx(area_m2(feature["geometry"]), rel=1e-4)
    two = json.dumps(TWO_PADDOCKS)
    assert "West" in imported(two).json()["detail"]
    assert imported(two, name="West").json()["corners"] == 5
    assert imported(two, index=0, call="Other").json()["name"] == "Other"
    assert imported(b"junk", filename="x.kml").json()["detail"].startswith("x.kml: ")
    assert "EPSG" in imported(two, index=0, crs="+init=somefile:1").json()["detail"]


@pytest.mark.parametrize(
    ("filename", "content", "ending"),
    [
        ("corners.csv", "a,b\n1,2\n3,4\n5,6\n", "Add a header row."),
        ("farm.geojson", json.dumps(PROJECTED), "give their code, as in `crs=EPSG:32613`."),
        ("corners.csv", "x,y\n0,0\n400,0\n400,400\n", "give the code of its CRS with `crs`."),
        ("two.geojson", json.dumps(TWO_PADDOCKS), "Choose with `name` or `index`."),
    ],
)
def test_a_bad_upload_is_advised_only_of_the_routes_parameters(client, filename, content, ending):
    reply = client.post("/api/fences/import", content=content, params={"filename": filename})
    detail = reply.json()["detail"]
    assert detail.startswith(f"{filename}: ") or "local metres" in detail
    assert detail.endswith(ending)
    assert not re.search(r"--\w|columns[=`]|local`", detail)


def test_a_drawing_is_given_no_advice_that_its_route_cannot_follow(client):
    def refusal(geometry):
        return client.post("/api/fences", json={"name": "x", "geometry": geometry}).json()["detail"]

    assert refusal(PROJECTED).startswith("geometry: ")
    assert "`" not in refusal(PROJECTED)
    assert refusal(polygon(2000, radius_deg=0.1)).endswith("Split the paddock.")


def test_a_fence_is_sent_until_it_is_acknowledged(client, fake_tag):
    fence = make_fence(client, tags="a")
    assert (status(client), get(client, "tags/a")["fence_acked"]) == ("queued", False)
    assert [fake_tag.exchange(lost=True), fake_tag.exchange()] == [True, True]
    assert status(client) == "sent"
    assert not fake_tag.exchange()
    tag = get(client, "tags/a")
    assert (tag["fence_id"], tag["fence_acked"]) == (fence["fence_id"], True)
    assert assign(client, fence, "all")["tags_acked"] == 1
    assert not fake_tag.exchange()


@pytest.mark.parametrize("region", ["US915", "AS923"])
def test_a_long_fence_gets_through_loss_and_restarts_within_the_allowance(serve, region):
    fake_tag, rng, sent_at = FakeTag(serve(region=region)), random.Random(1), []
    fake_tag.report()
    fence = make_fence(fake_tag.client, tags="a", corners=40 if region == "US915" else 4)
    assert fence["fragments"] >= 4
    while fake_tag.fence.fence_id == 0 and len(sent_at) < 100:
        if fake_tag.exchange(lost=len(sent_at) < 9 or rng.random() < 0.3):
            sent_at.append(fake_tag.minutes)
        else:
            fake_tag.client = serve(region=region)
            assert status(fake_tag.client) == "held_back"
            fake_tag.minutes += 11 * 60
    fake_tag.report()
    assert status(fake_tag.client) == "acked"
    assert fake_tag.fence.corners == fence["corners"]
    assert min(b - a for a, b in zip(sent_at, sent_at[10:], strict=False)) >= 24 * 60


def test_a_new_shape_reaches_the_tags_and_a_new_name_does_not(client, fake_tag):
    fence = make_fence(client, tags="a")
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    client.patch("/api/fences/1", json={"name": "South", "geometry": polygon()}).raise_for_status()
    assert not fake_tag.exchange()
    changed = client.patch("/api/fences/1", json={"geometry": polygon(3)}).json()
    assert changed["fence_id"] != fence["fence_id"]
    assert (changed["name"], changed["tags_acked"]) == ("South", 0)
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    assert fake_tag.fence.corners == 3


@pytest.mark.parametrize("first_uplink", [report(fence_id=1, flags=FLAG_FENCE_ACK), (None, b"")])
def test_an_old_fence_with_the_same_number_is_no_acknowledgement(client, first_uplink):
    send(client, "a", first_uplink)
    assert make_fence(client, tags="a")["fence_id"] == 1
    send(client, "a", report(fence_id=1, flags=FLAG_FENCE_ACK), 1)
    tag = get(client, "tags/a")
    assert (tag["fence_acked"], tag["assignment"]["fence_id"]) == (False, 2)


def test_an_old_fence_in_a_first_report_is_no_acknowledgement_of_one_that_was_lost(client):
    send(client, "a", (None, b""))
    make_fence(client, tags="a")
    assert client.post("/api/tags/a/downlink").json()["downlink"]
    send(client, "a", report(fence_id=1, flags=FLAG_FENCE_ACK), 1)
    assert status(client) == "queued"


def test_a_withdrawn_fence_that_arrives_late_is_not_taken_for_its_successor(
    client, fake_tag, monkeypatch
):
    monkeypatch.setattr("herdtag_server.store.fences.MAX_FENCE_ID", 1)  # as after 255 shapes
    mistake = make_fence(client, tags="a")
    on_its_way = client.post("/api/tags/a/downlink").json()["downlink"]
    client.delete("/api/tags/a/fence").raise_for_status()
    client.delete("/api/fences/1").raise_for_status()
    assert make_fence(client, tags="a", corners=3)["fence_id"] == mistake["fence_id"]
    fake_tag.receive(base64.b64decode(on_its_way["frm_payload"]))
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    assert (fake_tag.fence.corners, status(client)) == (3, "acked")


def test_a_late_report_neither_acknowledges_nor_withdraws(client, fake_tag):
    make_fence(client, tags="a")
    send(client, "a", report(fence_id=1, flags=FLAG_FENCE_ACK), -5)
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    send(client, "a", report(fence_id=0), -4)
    assert status(client) == "acked"


def test_a_wiped_tag_is_sent_its_fence_again(client, fake_tag):
    make_fence(client, tags="a")
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    wiped = FakeTag(client)
    wiped.minutes = fake_tag.minutes
    assert [wiped.exchange(), wiped.exchange()] == [True, False]
    assert wiped.fence == fake_tag.fence


def test_a_fence_in_use_is_cleared_before_it_can_be_deleted(client, fake_tag):
    make_fence(client, tags="a")
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    assert client.delete("/api/fences/1").status_code == 409
    assert not client.delete("/api/tags/a/fence").json()["fence_acked"]
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    assert (fake_tag.fence.fence_id, status(client)) == (0, "acked")
    assert client.delete("/api/fences/1").status_code == 204
    assert make_fence(client)["id"] == 2


def test_one_unknown_tag_stops_the_whole_assignment(client, fake_tag):
    make_fence(client)
    reply = client.post("/api/fences/1/assign", json={"tags": ["a", "typo"]})
    assert (reply.status_code, "typo" in reply.text) == (404, True)
    assert client.post("/api/fences/9/assign", json={"tags": ["a"]}).status_code == 404
    assert get(client, "tags/a")["assignment"] is None
