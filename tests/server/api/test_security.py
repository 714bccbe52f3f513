import re
import secrets
import sqlite3

import pytest
from fastapi import WebSocket
from herdtag_server.api import guesses
from herdtag_server.settings import Settings
from starlette.websockets import WebSocketDisconnect

from herdtag.errors import InputError
from tests.server.helpers import at, polygon, report, ttn_body

TOKEN, HOOK = "9c41e07ab35df862d0a7", "5be2f9186cd04a73e1c8"
BODY = ttn_body("a", report(), at(0), 1)
FENCE = {"name": "North", "geometry": polygon()}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(client):
    """Return the header that a copy of the cookie would send."""
    client.post("/login", data={"token": TOKEN}, follow_redirects=False)
    return {"Cookie": f"herdtag={client.cookies['herdtag']}"}


@pytest.mark.parametrize("name", ["token", "webhook_token"])
@pytest.mark.parametrize(
    "token",
    [
        *("a", TOKEN[:15], "a" * 64, "abc123" * 8, "PasswordPassword1", "herdtag-secret-token"),
        *("12345678901234567890", "zyxwvutsrqponmlkjihg", "qwertyuiop1234567890"),
        "0123456789abcdef" * 2,
    ],
)
def test_a_guessable_token_is_refused_with_the_cure(name, token):
    with pytest.raises(InputError, match=f"^HERDTAG_{name.upper()} .*openssl rand -hex 24"):
        Settings(**{name: token})


def test_random_tokens_are_taken():
    for _ in range(1000):
        token = secrets.token_hex(24)
        assert Settings(token=token, webhook_token=secrets.token_urlsafe(24)).token == token


def test_with_a_token_every_route_needs_it(serve, monkeypatch):
    monkeypatch.setattr(guesses, "_INTERVAL_S", 0)
    client = serve(token=TOKEN, webhook_token=HOOK)
    paths = client.get("/api/openapi.json", headers=bearer(TOKEN)).json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path in paths for method in paths[path]]
    assert len(routes) > 15
    for method, path in [*routes, ("get", "/openapi.json"), ("get", "/"), ("get", "/login/x")]:
        for headers in ({}, bearer("wrong"), bearer(""), {"Authorization": "Basic !"}):
            assert client.request(method, path, headers=headers).status_code == 401
        status = client.request(method, path, headers=bearer(HOOK)).status_code
        assert (status == 403) != path.startswith("/ingest/")


def test_the_token_is_taken_as_bearer_or_basic_under_any_host(serve):
    client = serve(token=TOKEN)
    assert client.get("/api/tags", headers=bearer(TOKEN) | {"Host": "farm.test"}).is_success
    assert client.post("/ingest/ttn", json=BODY, auth=("anyone", TOKEN)).is_success
    assert client.get("/api/tags", auth=(TOKEN, "wrong")).status_code == 401


def test_a_webhook_token_alone_guards_only_the_webhooks(serve):
    client = serve(webhook_token=HOOK)
    assert client.post("/ingest/ttn", json=BODY).status_code == 401
    assert client.post("/ingest/ttn", json=BODY, auth=("tts", HOOK)).is_success
    assert client.post(
        "/ingest/ttn", json=BODY, headers=bearer(HOOK) | {"Host": "a.test"}
    ).is_success
    assert client.get("/api/tags").is_success


def test_signing_in_gives_a_cookie_and_leads_only_to_our_pages(serve):
    client = serve(token=TOKEN)
    form = client.get("/dashboard", headers={"Accept": "text/html"})
    assert 'name="token"' in form.text
    assert client.post(form.url, data={"token": "wrong"}).status_code == 401
    for asked, led_to in (("/dashboard", "/dashboard"), ("//other.test", "/"), ("/\\x", "/")):
        reply = client.post(
            "/login", params={"next": asked}, data={"token": TOKEN}, follow_redirects=False
        )
        assert reply.headers["location"] == led_to
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert TOKEN not in reply.headers["set-cookie"]
    assert client.get("/api/tags").is_success
    foreign = {"Origin": "http://localhost:9"}
    assert client.post("/api/fences", json=FENCE, headers=foreign).status_code == 403


def test_a_session_outlasts_a_restart_but_not_a_new_token_or_30_days(serve, clock, tmp_path):
    cookie = sign_in(serve(token=TOKEN))
    assert serve(token=TOKEN[::-1]).get("/api/tags", headers=cookie).status_code == 401
    assert cookie["Cookie"].partition("=")[2].encode() not in (tmp_path / "herd.db").read_bytes()
    client = serve(token=TOKEN)
    clock.minutes = 30 * 24 * 60 - 1
    assert client.get("/api/tags", headers=cookie).is_success
    clock.minutes += 1
    assert client.get("/api/tags", headers=cookie).status_code == 401


def test_signing_out_ends_that_browsers_sessions_for_good(serve):
    client = serve(token=TOKEN)
    elsewhere = sign_in(client)
    client.cookies.clear()
    cookies = [sign_in(client), sign_in(client), elsewhere]
    for headers in ({}, cookies[1]):  # the second time from a tab that was left open
        assert 'name="token"' in client.post("/logout", headers=headers).text
    for _ in range(2):
        statuses = [client.get("/api/tags", headers=each).status_code for each in cookies]
        assert statuses == [401, 401, 200]
        client = serve(token=TOKEN)


def test_a_sign_out_that_cannot_be_stored_says_so_and_can_be_repeated(serve, monkeypatch):
    def fail():
        raise sqlite3.OperationalError("database or disk is full")

    client = serve(token=TOKEN)
    cookie = sign_in(client)
    with monkeypatch.context() as patch:
        patch.setattr(client.app.state.db, "writing", fail)
        assert client.post("/logout").status_code == 503
    assert client.get("/api/tags", headers=cookie).status_code == 401
    assert client.post("/logout").is_success
    assert serve(token=TOKEN).get("/api/tags", headers=cookie).status_code == 401


@pytest.mark.parametrize("ending", ["sign out", "expiry"])
@pytest.mark.parametrize("is_idle", [True, False])
def test_an_open_socket_ends_with_its_session(serve, clock, ending, is_idle):
    client, heard = serve(token=TOKEN), []

    @client.app.websocket("/echo")
    async def echo(socket: WebSocket):
        await socket.accept()
        async for text in socket.iter_text():
            heard.append(text)
            await socket.send_text(text)

    with client.websocket_connect("ws://localhost/echo", headers=sign_in(client)) as socket:
        socket.send_text("before")
        assert socket.receive_text() == "before"
        if ending == "expiry":
            clock.minutes = 31 * 24 * 60
        else:
            client.post("/logout")
        if not is_idle:
            socket.send_text("after")
        with pytest.raises(WebSocketDisconnect) as closed:
            socket.receive_text()
    assert (closed.value.code, heard) == (1008, ["before"])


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
    ("settings", "headers"), [({"token": TOKEN}, {}), ({}, {"Origin": "http://farm.test"})]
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
