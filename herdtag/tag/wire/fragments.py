"""Carry a message of a few hundred bytes in downlinks that may be lost, repeated or reordered.

Each fragment says which revision it belongs to and where in the message it goes, so fragments of
any sizes fit together, and those of an older revision are known at a glance.
"""

import zlib

from herdtag.tag.radio import region_named
from herdtag.tag.wire.packing import DecodeError, pack_bits

HEADER_BYTES = 5  # revision, and offset in words
WORD_BYTES = 2
LENGTH_BYTES, CRC_BYTES = 2, 4
MAX_MESSAGE_BYTES = 304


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


def _is_newer(revision: int, other: int) -> bool:
    """Compare revisions on a circle, so that no revision is the last that a tag will take."""
    return 0 < (revision - other) % (1 << 32) < 1 << 31


class Assembler:
    """Reassembles one port's fragments, as a tag does.

    Parameters
    ----------
    port
        `FENCE_PORT` or `SETTINGS_PORT`.

    Attributes
    ----------
    revision
        That of the message in force, or None. Set it when you accept a body.
    arriving
        The newest revision of which a fragment has come, or None.
    """

    def __init__(self, port: int) -> None:
        self.port = port
        self.revision: int | None = None
        self.arriving: int | None = None
        self._words: dict[int, bytes] = {}

    @property
    def is_current(self) -> bool:
        """Whether a message is in force, and no fragment of a newer one has come."""
        return self.revision is not None and self.arriving == self.revision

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
        if self.revision is not None and not _is_newer(revision, self.revision):
            return None
        if self.arriving is None or _is_newer(revision, self.arriving):
            self.arriving, self._words = revision, {}
        if revision != self.arriving:
            return None
        for number, start in enumerate(range(0, len(content), WORD_BYTES), first):
            self._words[number] = content[start : start + WORD_BYTES]
        return self._check_complete(header)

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
