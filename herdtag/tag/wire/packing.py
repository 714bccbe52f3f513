"""Ports, and fields of any width packed into bytes, most significant bit first."""

from collections.abc import Iterable

from herdtag.errors import InputError

# A port's tens are the major version, so that it costs none of the 11 bytes.
VERSION = 1
REPORT_PORT, TRIAL_PORT, HEALTH_PORT, FENCE_PORT, SETTINGS_PORT = 11, 12, 13, 15, 16

E7 = 10_000_000  # receivers give degrees times this


class DecodeError(InputError):
    """Bytes that are no message of this protocol."""


def pack_bits(fields: Iterable[tuple[str, int, int]]) -> bytes:
    """Pack (name, value, bits). Negative bits mean two's complement of that width."""
    packed = length = 0
    for name, value, bits in fields:
        width = abs(bits)
        low = -(1 << width - 1) if bits < 0 else 0
        if not (low <= value < low + (1 << width) and value == int(value)):
            raise InputError(
                f"{name}={value} cannot be sent: it must be a whole number from {low:,} to "
                f"{low + (1 << width) - 1:,}."
            )
        packed, length = packed << width | int(value) % (1 << width), length + width
    return packed.to_bytes(length // 8)


class BitReader:
    """Reads fields from the front of some bytes."""

    def __init__(self, content: bytes) -> None:
        self._packed = int.from_bytes(content)
        self.bits_left = 8 * len(content)

    def read(self, bits: int) -> int:
        """Return the next field. Negative bits mean two's complement of that width."""
        width = abs(bits)
        if width > self.bits_left:
            raise DecodeError("The message ends too soon.")
        self.bits_left -= width
        value = self._packed >> self.bits_left & (1 << width) - 1
        return value - (value >> width - 1 << width) if bits < 0 else value

    def read_rest(self) -> int:
        """Return all that is left, as one number."""
        return self.read(self.bits_left)


def divide_rounded(numerator: int, denominator: int) -> int:
    """Divide, and round halves upward."""
    return (2 * numerator + denominator) // (2 * denominator)
