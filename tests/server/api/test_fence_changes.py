"""Fences that tags still hold, changes that are stale, and cautions."""

import re

import pytest
from herdtag_server.store import fences, shapes
from herdtag_server.store.database import ConflictError

from tests.server.helpers import FakeTag, assign, get, make_fence, polygon, report, send


@pytest.fixture
def fenced_tag(client):
    fake_tag = FakeTag(client)
    fake_tag.report()
    make_fence(client, tags="a")
    assert [fake_tag.exchange(), fake_tag.exchange()] == [True, False]
    return fake_tag


def assigned(client, tag="a"):
    return get(client, f"tags/{tag}")["assignment"]["fence"]


def test_a_released_fence_is_held_until_its_tags_acknowledge(client, fenced_tag):
    fence = client.post("/api/fences/1/release", json={"tags": "all"}).json()
    assert (fence["tags"], fence["tags_holding"]) == (0, 1)
    assert get(client, "tags/a")["held_fence_name"] == "North"
    refusal = client.delete("/api/fences/1")
    assert (refusal.status_code, "still held" in refusal.text) == (409, True)
    assert [fenced_tag.exchange(), fenced_tag.exchange()] == [True, False]
    assert get(client, "fences/1")["still_held"] == []
    assert client.delete("/api/fences/1").status_code == 204


def test_a_fence_that_only_lost_tags_hold_can_be_deleted_by_force(client, fenced_tag):
    client.delete("/api/tags/a/fence").raise_for_status()
    assert client.delete("/api/fences/1?force=true").status_code == 204
    assert get(client, "history", kind="fence_deleted")["items"][0]["detail"].startswith("1 tag")
    assert make_fence(client)["id"] == 2


def test_the_line_in_force_is_given_until_an_edit_is_acknowledged(client, fenced_tag):
    before = get(client, "fences/1")
    after = client.patch("/api/fences/1", json={"geometry": polygon(3)}).json()
    (held,) = after["still_held"]
    assert held["enforced"] == before["enforced"] != after["enforced"]
    assert [fenced_tag.exchange(), fenced_tag.exchange()] == [True, False]
    assert get(client, "fences/1")["still_held"] == []


def test_a_change_to_a_fence_that_has_since_changed_is_refused(client):
    send(client, "a", report())
    seen = {"version": make_fence(client)["version"]}
    first = client.patch("/api/fences/1", json=seen | {"geometry": polygon(3)})
    stale = (
        client.patch("/api/fences/1", json=seen | {"geometry": polygon(5)}),
        client.post("/api/fences/1/assign", json=seen | {"tags": "all"}),
        client.delete("/api/fences/1", params=seen),
        client.patch("/api/fences/1?dry_run=true", json=seen | {"geometry": polygon(5)}),
    )
    assert [reply.status_code for reply in (first, *stale)] == [200, 409, 409, 409, 409]
    assert [get(client, "fences/1")[key] for key in ("corners", "tags")] == [3, 0]


def test_a_tag_that_was_given_another_fence_meanwhile_keeps_it(client, fenced_tag):
    send(client, "b", report(), 60)
    assign(client, {"id": 1}, ["b"])
    make_fence(client, "South", tags="a")
    stale = (
        client.post("/api/fences/1/release", json={"tags": ["a", "b"]}),
        client.delete("/api/tags/a/fence?fence=1"),
        client.post("/api/fences/1/assign", json={"tags": ["a"], "expected": {"a": 1}}),
    )
    assert [reply.status_code for reply in stale] == [409] * 3
    assert (assigned(client), assigned(client, "b")) == (2, 1)
    client.post("/api/fences/1/release", json={"tags": "all"}).raise_for_status()
    assert (assigned(client), assigned(client, "b")) == (2, None)


def test_a_new_shape_does_not_go_to_tags_that_were_swapped_in_meanwhile(client, fenced_tag):
    db, shape = client.app.state.db, shapes.fit_geojson(polygon(3))
    with pytest.raises(ConflictError, match="changed the tags"):
        fences.update_fence(db, 1, shape=shape, source="test", tag_ids=["b"])
    assert fences.update_fence(db, 1, shape=shape, source="test", tag_ids=["a"]).version == 2


def test_a_dry_run_names_the_cows_that_a_fence_shuts_out(client):
    for tag, lat in (("in", 38.45), ("near", 38.453), ("far", -51.55)):
        send(client, tag, report(lat=lat))
    make_fence(client)

    def check(*tags):
        return client.post("/api/fences/1/assign?dry_run=true", json={"tags": tags}).json()

    assert check("in")["cautions"] == []
    (caution,) = check("in", "near")["cautions"]
    assert "shuts out 1 cow: near" in caution
    found = check("in", "near", "far")
    assert (found["outside"], found["tags"]) == (["far", "near"], 0)
    assert re.search(r"9,97\d km", found["cautions"][0])  # 90° of a meridian, over the equator


def test_a_fence_that_is_all_warning_zone_gets_a_caution(client, fenced_tag):
    narrow = {"geometry": polygon(radius_deg=0.0001)}
    (caution,) = client.patch("/api/fences/1?dry_run=true", json=narrow).json()["cautions"]
    assert caution.startswith("All of this fence")
    assert get(client, "fences/1")["version"] == 1
