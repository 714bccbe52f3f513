"""Carry a message of a few hundred bytes in downlinks that may be lost, repeated or reordered.

Each fragment says which revision it belongs to and where in the message it goes, so fragments of
any sizes fit together, and those of an older revision are known at a glance.
"""

import zlib

from herdtag.tag.radio import region_named
from herdtag.tag.wire.packing import DecodeError, pack_bits
from herdtag.tag.wire.revisions import add_taken, compute_lag_s, is_allowed

HEADER_BYTES = 5  # revision, and offset in words
WORD_BYTES = 2
LENGTH_BYTES, CRC_BYTES = 2, 4
MAX_MESSAGE_BYTES = 304

# Part of a message holds off fragments that are this little older, until their message has begun
# this many times with no more of its own. It is then a stray, and theirs is what the sender wants.
_HOLD_OFF_S = 86_400
_HOLD_OFF_SENDS = 5


def fragment(port: int, body: bytes, revision: int, region: str = "US915") -> list[bytes]:
    """Split a message into downlinks that each fit the region's slowest data rate.

    Parameters
    ----------
    port
        `FENCE_PORT` or `SETTINGS_PORT`.
    body
        What the message's `encode` returned.
    revision
        Must rise with each message for that tag and port, modulo 2**32. The Unix time will do.
    region
        The LoRaWAN region: US915, EU868, AU915 or AS923.

    Returns
    -------
    list of bytes
        One payload for each downlink. They may be sent in any order.
    """
    header = pack_bits([("revision", revision, 32)])
    padded = body + bytes(len(body) % WORD_BYTES)
    message = len(body).to_bytes(LENGTH_BYTES) + padded
    message += _crc(port, header, message)
    size = (region_named(region).downlink_bytes - HEADER_BYTES) // WORD_BYTES * WORD_BYTES
    return [
        header + bytes([start // WORD_BYTES]) + message[start : start + size]
        for start in range(0, len(message), size)
    ]


class Assembler:
    """Reassembles one port's fragments, as a tag does.

    Parameters
    ----------
    port
        `FENCE_PORT` or `SETTINGS_PORT`.

    Attributes
    ----------
    arriving
        The revision that is being put together, or else the one in force, or None.
    """

    def __init__(self, port: int) -> None:
        self.port = port
        self.arriving: int | None = None
        self._taken: list[int] = []
        self._words: dict[int, bytes] = {}
        self._sends_held_off = 0

    @property
    def revision(self) -> int | None:
        """That of the message in force, or None. Set it when you accept a body."""
        return self._taken[0] if self._taken else None

    @revision.setter
    def revision(self, revision: int | None) -> None:
        self._taken = [] if revision is None else add_taken(revision, self._taken)

    @property
    def is_current(self) -> bool:
        """Whether a message is in force, and no part of another is held."""
        return self.revision is not None and self.arriving == self.revision

    def restart(self) -> None:
        """Forget what a tag does in a reset: the fragments, but not the revisions taken."""
        self._begin(self.revision)

    def add(self, payload: bytes) -> bytes | None:
        """Add a fragment.

        Parameters
        ----------
        payload
            The bytes of one downlink.

        Returns
        -------
        bytes or None
            The body of revision `arriving`, if it is now complete and passes its CRC.

        Raises
        ------
        DecodeError
            For a malformed fragment or a bad CRC. The message in force is unharmed.
        """
        header, content = payload[: HEADER_BYTES - 1], payload[HEADER_BYTES:]
        if not content or len(content) % WORD_BYTES:
            raise DecodeError(f"A fragment of {len(payload)} bytes cannot be whole.")
        revision, first = int.from_bytes(header), payload[HEADER_BYTES - 1]
        if first * WORD_BYTES + len(content) > MAX_MESSAGE_BYTES:
            raise DecodeError(f"A fragment reaches past {MAX_MESSAGE_BYTES} bytes.")
        is_in_force = revision == self.revision
        if not (is_in_force or is_allowed(revision, self._taken)):
            return None
        if revision != self.arriving:
            if self.arriving is not None and (
                is_in_force or compute_lag_s(revision, self.arriving) <= _HOLD_OFF_S
            ):
                self._sends_held_off += first == 0
                if self._sends_held_off < _HOLD_OFF_SENDS:
                    return None
            self._begin(revision)
        if is_in_force:
            return None
        self._sends_held_off = 0
        for number, start in enumerate(range(0, len(content), WORD_BYTES), first):
            self._words[number] = content[start : start + WORD_BYTES]
        return self._check_complete(header)

    def _begin(self, revision: int | None) -> None:
        self.arriving, self._words, self._sends_held_off = revision, {}, 0

    def _check_complete(self, header: bytes) -> bytes | None:
        if 0 not in self._words:
            return None
        length = int.from_bytes(self._words[0])
        numbers = range((LENGTH_BYTES + length + 1 + CRC_BYTES) // WORD_BYTES)
        if not all(number in self._words for number in numbers):
            return None
        message, self._words = b"".join(self._words[number] for number in numbers), {}
        if message[-CRC_BYTES:] != _crc(self.port, header, message[:-CRC_BYTES]):
            raise DecodeError(f"Revision {self.arriving} fails its CRC. Send all of it again.")
        return message[LENGTH_BYTES : LENGTH_BYTES + length]


def _crc(port: int, header: bytes, message: bytes) -> bytes:
    return zlib.crc32(bytes([port]) + header + message).to_bytes(CRC_BYTES)
