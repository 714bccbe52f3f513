import re

import pytest
from herdtag_server.api import security
from starlette.websockets import WebSocketDisconnect

from tests.server.helpers import at, polygon, report, ttn_body

BODY = ttn_body("a", report(), at(0), 1)
FENCE = {"name": "North", "geometry": polygon()}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_with_a_token_every_route_needs_it(serve):
    client = serve(token="secret", webhook_token="hook")
    paths = client.get("/api/openapi.json", headers=bearer("secret")).json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path in paths for method in paths[path]]
    assert len(routes) > 15
    for method, path in [*routes, ("get", "/openapi.json"), ("get", "/"), ("get", "/login/x")]:
        for headers in ({}, bearer("wrong"), bearer(""), {"Authorization": "Basic !"}):
            assert client.request(method, path, headers=headers).status_code == 401
        status = client.request(method, path, headers=bearer("hook")).status_code
        assert (status == 403) != path.startswith("/ingest/")


def test_the_token_is_taken_as_bearer_or_basic_under_any_host(serve):
    client = serve(token="secret")
    assert client.get("/api/tags", headers=bearer("secret") | {"Host": "farm.test"}).is_success
    assert client.post("/ingest/ttn", json=BODY, auth=("anyone", "secret")).is_success
    assert client.get("/api/tags", auth=("secret", "wrong")).status_code == 401


def test_a_webhook_token_alone_guards_only_the_webhooks(serve):
    client = serve(webhook_token="hook")
    assert client.post("/ingest/ttn", json=BODY).status_code == 401
    assert client.post("/ingest/ttn", json=BODY, auth=("tts", "hook")).is_success
    assert client.get("/api/tags").is_success


def test_signing_in_lasts_until_signing_out_expiry_or_a_new_token(serve, monkeypatch):
    client = serve(token="secret")
    form = client.get("/dashboard", headers={"Accept": "text/html"})
    assert 'name="token"' in form.text
    assert client.post(form.url, data={"token": "wrong"}).status_code == 401
    for asked, led_to in (("/dashboard", "/dashboard"), ("//other.test", "/"), ("/\\x", "/")):
        reply = client.post(
            "/login", params={"next": asked}, data={"token": "secret"}, follow_redirects=False
        )
        assert reply.headers["location"] == led_to
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert "secret" not in reply.headers["set-cookie"]
    assert client.get("/api/tags").is_success
    foreign = {"Origin": "http://localhost:9"}
    assert client.post("/api/fences", json=FENCE, headers=foreign).status_code == 403
    cookie = {"Cookie": f"herdtag={client.cookies['herdtag']}"}
    client.post("/logout")
    assert client.get("/api/tags").status_code == 401

    assert serve(token="secret").get("/api/tags", headers=cookie).is_success
    assert serve(token="changed").get("/api/tags", headers=cookie).status_code == 401
    monkeypatch.setattr(security, "_SESSION_S", -1)
    expired = {"Cookie": f"herdtag={security._new_cookie('secret')}"}
    assert serve(token="secret").get("/api/tags", headers=expired).status_code == 401


def test_with_no_token_foreign_hosts_and_origins_are_refused(client):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert client.get(
            "/api/tags", headers={"Host": host, "Origin": f"http://{host}"}
        ).is_success
    for host in ("farm.test", "localhost.farm.test", "127.0.0.1.farm.test", "a@localhost", "[", ""):
        assert client.get("/api/tags", headers={"Host": host}).status_code == 403
    for origin in ("http://farm.test", "null", "http://localhost:9"):
        for path, body in (("/api/fences", FENCE), ("/ingest/ttn", BODY)):
            assert client.post(path, json=body, headers={"Origin": origin}).status_code == 403
    assert client.get("/api/tags").headers["x-frame-options"] == "DENY"


@pytest.mark.parametrize(
    ("settings", "headers"), [({"token": "secret"}, {}), ({}, {"Origin": "http://farm.test"})]
)
def test_sockets_are_guarded(serve, settings, headers):
    connect = serve(**settings).websocket_connect
    with pytest.raises(WebSocketDisconnect) as closed, connect("ws://localhost/x", headers=headers):
        pass
    assert closed.value.code == 1008


@pytest.mark.parametrize("path", ["/ingest/ttn", "/api/fences"])
def test_an_oversize_body_is_refused_whether_or_not_it_states_its_length(client, path):
    assert client.post(path, content=b" " * 1_000_001).status_code == 413
    assert client.post(path, content=iter([b" " * 600_000] * 2)).status_code == 413
