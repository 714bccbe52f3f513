"""Every part of each CRC is checked, on the air and in flash. Frames are built from the docs."""

import struct
import zlib

import pytest

from herdtag.tag import wire
from tests.firmware.console import SQUARE, get_fence_ack

PORT = wire.FENCE_PORT
SLOT_BYTES, SLOTS = 320, 6


def fence_body(fence_id, corners=4):
    """Return the body of a fence whose corners lie on a parabola."""
    ring = b"".join(struct.pack(">hh", x, x * x) for x in range(corners))
    return struct.pack(">BiiHHBB", fence_id, *SQUARE.projection, 100, corners) + ring


def message(body, revision):
    framed = len(body).to_bytes(2) + body + bytes(len(body) % 2)
    return framed + zlib.crc32(struct.pack(">BI", PORT, revision) + framed).to_bytes(4)


def fragments(content, revision):
    starts = range(0, len(content), 20)
    return [struct.pack(">IB", revision, at // 2) + content[at : at + 20] for at in starts]


def fence_fragments(fence_id, revision, corners=4):
    return fragments(message(fence_body(fence_id, corners), revision), revision)


def flip_bit(content, at):
    damaged = bytearray(content)
    damaged[at] ^= 0x10
    return bytes(damaged)


@pytest.fixture(params=["python", "c"])
def deliver(request):
    """Give a tag some fragments, and return the id of the fence that it then holds."""
    if request.param == "c":
        tag = request.getfixturevalue("tag")
        tag.start()

        def in_c(payloads):
            tag.receive(PORT, payloads)
            return get_fence_ack(tag)[0]

        return in_c

    assembler, held = wire.Assembler(PORT), [0]

    def in_python(payloads):
        for payload in payloads:
            try:
                if (body := assembler.add(payload)) is not None:
                    held.append(wire.FenceMessage.decode(body).fence_id)
                    assembler.revision = assembler.arriving
            except wire.DecodeError:
                continue
        return held[-1]

    return in_python


def test_damage_to_any_byte_of_a_message_is_refused(deliver):
    size = len(message(fence_body(1), 1))
    for at in range(size):
        assert deliver(fragments(flip_bit(message(fence_body(1), at), at), at)) == 0, at
    assert deliver(fence_fragments(1, size)) == 1


def test_nothing_of_a_message_that_failed_its_crc_is_kept(deliver):
    first, second = fence_fragments(1, 7)
    assert deliver([first, flip_bit(second, -1)]) == 0
    assert deliver([second]) == 0
    assert deliver([first]) == 1


def test_an_older_revisions_fragments_do_not_spoil_the_next(deliver):
    assert deliver([*fence_fragments(1, 7)[1:], *fence_fragments(2, 8)]) == 2


def test_a_revision_is_newer_for_just_under_half_the_circle(deliver):
    assert deliver(fence_fragments(1, 7)) == 1
    assert deliver(fence_fragments(2, 7)) == 1
    assert deliver(fence_fragments(3, 7 + 2**31)) == 1
    assert deliver(fence_fragments(4, 6 + 2**31)) == 4


@pytest.mark.parametrize(("last_word", "held"), [(151, 1), (152, 2)])
def test_a_fragment_that_reaches_past_304_bytes_is_ignored(deliver, last_word, held):
    """One that is accepted makes the older message under way obsolete."""
    deliver(fence_fragments(1, 6))
    first, second = fence_fragments(2, 7)
    assert deliver([first, struct.pack(">IBH", 8, last_word, 0), second]) == held


@pytest.mark.parametrize(("corners", "held"), [(2, 0), (3, 1), (64, 1), (65, 0)])
def test_a_good_crc_does_not_excuse_too_few_or_too_many_corners(deliver, corners, held):
    assert deliver(fence_fragments(1, 7, corners)) == held


def slot(fence_id, sequence, version=1):
    """Return a stored fence, as firmware/src/storage.h lays it out."""
    body = fence_body(fence_id)
    content = struct.pack(">IH", sequence, len(body)) + body
    framed = struct.pack(">BIH", version, sequence, len(content)) + content
    return framed + zlib.crc32(framed).to_bytes(4)


def fence_after_a_reset(tag, *slots):
    flash = b"".join(each.ljust(SLOT_BYTES, b"\xff") for each in slots)
    tag.command("flash", *flash.ljust(SLOTS * SLOT_BYTES, b"\xff"))
    tag.start()
    return get_fence_ack(tag)[0]


def test_damage_to_any_byte_in_flash_brings_back_the_copy_before(tag):
    older, newer = slot(1, 1), slot(2, 2)
    assert fence_after_a_reset(tag, older, newer) == fence_after_a_reset(tag, newer, older) == 2
    for at in range(len(newer)):
        assert fence_after_a_reset(tag, older, flip_bit(newer, at)) == 1, at


def test_a_copy_in_a_later_format_is_passed_over_though_its_crc_is_good(tag):
    assert fence_after_a_reset(tag, slot(1, 1), slot(2, 2, version=2)) == 1
