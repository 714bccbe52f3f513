"""Wrong tokens are slowed. The event loop's clock is a fake, so nothing here really waits."""

import asyncio
import contextlib
import selectors
from collections import Counter

import httpx
import pytest
from herdtag_server.app import create_app
from herdtag_server.settings import Settings
from herdtag_server.store.database import Database

TOKEN, HOOK = "9c41e07ab35df862d0a7", "5be2f9186cd04a73e1c8"
FORM, API, WEBHOOK = "/login", "/api/demo/poll", "/ingest/chirpstack?event=join"
HERE, THERE = "192.0.2.1", "192.0.2.2"  # only labels on requests that never leave the process


class SkippingSelector(selectors.DefaultSelector):
    """Jumps to the next timer whenever no thread has anything to say."""

    now_s = 1000.0

    def select(self, timeout=None):
        if not (ready := super().select(timeout and 0.01)):
            self.now_s += timeout or 0
        return ready


def run(coroutine):
    selector = SkippingSelector()
    with contextlib.closing(asyncio.SelectorEventLoop(selector)) as loop:
        loop.time = lambda: selector.now_s
        return loop.run_until_complete(coroutine)


@pytest.fixture
def offer(tmp_path):
    """Return a function that offers a token, and gives the answer's status."""

    async def offer(path, token, address=HERE, **headers):
        transport = httpx.ASGITransport(app, client=(address, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            if path == FORM:
                reply = await client.post(path, data={"token": token})
            else:
                headers["Authorization"] = f"Bearer {token}"
                reply = await client.post(path, json={}, headers=headers)
        assert (reply.status_code == 429) == ("Retry-After" in reply.headers)
        assert (reply.status_code == 429) == ("Too many wrong tokens" in reply.text)
        return reply.status_code

    settings = Settings(token=TOKEN, webhook_token=HOOK, pages=False)
    with contextlib.closing(Database(tmp_path / "herd.db", settings)) as db:
        app = create_app(db)
        offer.app = app
        yield offer


@pytest.fixture
def endless_wait(monkeypatch):
    """After the free guesses, no turn ever comes."""
    monkeypatch.setattr("herdtag_server.api.guesses._INTERVAL_S", 1e6)


def guess(offer, path, count, address=HERE):
    return asyncio.gather(*(offer(path, f"wrong-{n}", address) for n in range(count)))


@pytest.mark.parametrize("path", [FORM, API, WEBHOOK])
def test_parallel_guesses_share_one_allowance(offer, path):
    async def scenario():
        return Counter(await guess(offer, path, 100))

    statuses = run(scenario())
    assert statuses[401] in (9, 10)  # five free, and one a second while the rest wait
    assert statuses[401] + statuses[429] == 100


@pytest.mark.parametrize(
    ("guessed", "path", "token"),
    [
        *[(path, path, TOKEN) for path in (FORM, API, WEBHOOK)],
        *[(FORM, API, TOKEN), (API, FORM, TOKEN), (API, API, HOOK), (WEBHOOK, WEBHOOK, HOOK)],
    ],
)
def test_a_right_guess_out_of_turn_looks_like_a_wrong_one(
    offer, endless_wait, guessed, path, token
):
    async def scenario():
        assert await guess(offer, guessed, 5) == [401] * 5
        assert [await offer(path, each) for each in ("wrong", token)] == [429, 429]
        assert await offer(path, token, THERE) in (200, 303, 403)

    run(scenario())


def test_a_right_token_does_not_renew_the_allowance(offer, endless_wait):
    async def scenario():
        await guess(offer, API, 4)
        return [await offer(API, token) for token in (TOKEN, HOOK, "wrong", "wrong")]

    assert run(scenario()) == [200, 403, 401, 429]


@pytest.mark.parametrize("token", [TOKEN, HOOK])
def test_guesses_at_the_form_and_the_api_leave_the_webhook_alone(offer, endless_wait, token):
    async def scenario():
        await guess(offer, FORM, 10), await guess(offer, API, 10)
        return await offer(WEBHOOK, token)

    assert run(scenario()) == 200


def test_a_network_that_has_shown_its_token_never_waits(offer, endless_wait):
    async def scenario():
        await offer(WEBHOOK, HOOK), await offer(WEBHOOK, TOKEN)
        await guess(offer, WEBHOOK, 10)
        return [await offer(WEBHOOK, token) for token in (HOOK, TOKEN, "wrong")]

    assert run(scenario()) == [200, 429, 429]


@pytest.mark.parametrize(("path", "token"), [(API, TOKEN), (WEBHOOK, TOKEN), (WEBHOOK, HOOK)])
def test_right_tokens_go_ahead_of_a_backlog_of_guesses(offer, path, token):
    async def scenario():
        backlog = guess(offer, path, 100)
        await asyncio.sleep(0.5)
        statuses = await asyncio.gather(*(offer(path, token) for _ in range(20)))
        await backlog
        return statuses

    assert run(scenario()) == [200] * 20


def test_a_browser_that_is_signed_in_never_waits(offer, endless_wait):
    async def scenario():
        await guess(offer, API, 10)
        return await offer(API, "", Cookie=f"herdtag={offer.app.state.sessions.start()}")

    assert run(scenario()) == 200


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("2001:db8::1", "2001:db8::2", 429),
        ("2001:db8::1", "2001:db8:0:1::1", 401),
        (f"::ffff:{HERE}", HERE, 429),
        (f"::ffff:{HERE}", f"::ffff:{THERE}", 401),
    ],
)
def test_one_hosts_addresses_count_as_one(offer, endless_wait, first, second, status):
    async def scenario():
        await guess(offer, API, 5, first)
        return await offer(API, "wrong", second)

    assert run(scenario()) == status


def test_an_address_that_stops_guessing_is_forgotten(offer):
    async def scenario():
        await guess(offer, API, 20)
        await asyncio.sleep(6)

    run(scenario())
    assert not offer.app.state.guesses._queues
