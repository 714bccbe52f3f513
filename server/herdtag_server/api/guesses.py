"""Slow down guesses at a token.

An address that keeps giving wrong tokens must wait its turn to learn whether the next is right.
A right one waits too: if only wrong ones did, parallel guesses could watch for the quick answer.
"""

import asyncio
import functools
import ipaddress
from dataclasses import dataclass, field
from typing import Literal

from starlette.types import Scope

_FREE_GUESSES = 5
_INTERVAL_S = 1.0  # between guesses after those
MAX_WAIT_S = 5

Purpose = Literal["user", "webhook"]
"""Each has its own queue, so that guesses at the sign-in page or the API hold up no uplink."""


@dataclass
class _Queue:
    forgiven_s: float = 0.0  # when all the free guesses are back
    waiting: dict[asyncio.Future[None], bool] = field(default_factory=dict)
    timer: asyncio.TimerHandle | None = None

    @property
    def next_turn_s(self) -> float:
        return self.forgiven_s - (_FREE_GUESSES - 1) * _INTERVAL_S


class GuessLimiter:
    """A rate limit on each address's wrong tokens. Use it only from the event loop."""

    def __init__(self) -> None:
        self._queues: dict[tuple[str, Purpose], _Queue] = {}

    async def wait_turn(self, address: str, purpose: Purpose, is_right: bool) -> bool:
        """Return True once the sender may learn if its token is right, or False if it may not."""
        key = address, purpose
        if is_right and key not in self._queues:
            return True
        queue = self._queues.setdefault(key, _Queue())
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        queue.waiting[turn] = is_right
        self._give_turns(key)
        try:
            if not turn.done():
                await asyncio.wait([turn], timeout=MAX_WAIT_S)
            return turn.done()
        finally:
            queue.waiting.pop(turn, None)

    def _give_turns(self, key: tuple[str, Purpose]) -> None:
        """The newest goes first, so that nobody waits behind a backlog of guesses."""
        queue, loop = self._queues[key], asyncio.get_running_loop()
        now_s = loop.time()
        while queue.waiting and queue.next_turn_s <= now_s:
            turn, is_right = queue.waiting.popitem()
            turn.set_result(None)
            if not is_right:
                queue.forgiven_s = max(queue.forgiven_s, now_s) + _INTERVAL_S
        if queue.timer:
            queue.timer.cancel()
        if queue.forgiven_s <= now_s:
            del self._queues[key]
        else:
            due_s = queue.next_turn_s if queue.waiting else queue.forgiven_s
            queue.timer = loop.call_at(due_s, self._give_turns, key)


def client_address(scope: Scope) -> str:
    """Return where a request came from. For IPv6 that is the /64, which one host may own."""
    return _group_address((scope.get("client") or ("",))[0])


@functools.lru_cache(maxsize=256)
def _group_address(host: str) -> str:
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
