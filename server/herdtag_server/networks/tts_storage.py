"""Import an export of The Things Stack's Storage Integration."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from herdtag.errors import InputError
from herdtag.readers.files import decode, naming
from herdtag_server.networks.webhooks import TtsMessage, parse_json
from herdtag_server.store import uplinks
from herdtag_server.store.database import Database

MAX_EXPORT_BYTES = 200_000_000

_UPLINKS_PER_TRANSACTION = 500  # so that live uplinks are not held up
_WHITESPACE = re.compile(r"\s*")


class Imported(BaseModel):
    """What became of an export's messages."""

    stored: int = 0
    repeat: int = Field(0, description="Already stored.")
    undecoded: int = Field(0, description="Stored, and listed at /api/undecoded.")
    no_time: int = Field(0, description="Left out, since they have no plausible time.")
    not_uplinks: int = 0


class Export(NamedTuple):
    """An export's uplinks, oldest first, and a count of what else it held."""

    uplinks: list[uplinks.Uplink]
    left_out: Counter[str]


def read_export(content: bytes) -> Export:
    """Read the whole of an export, or raise `InputError`."""
    counts: Counter[str] = Counter()
    found = []
    for message in _parse_messages(decode(content)):
        if uplink := message.uplink(is_live=False):
            found.append(uplink)
        else:
            counts["no_time" if message.uplink_message else "not_uplinks"] += 1
    if not found and not counts["no_time"]:
        raise InputError("it holds no `uplink_message`. Give an export of the Storage Integration.")
    return Export(sorted(found, key=lambda uplink: uplink.time_ms), counts)


def store_export(db: Database, export: Export) -> Imported:
    """Store an export's uplinks. Doing so twice adds nothing."""
    found, counts = export.uplinks, export.left_out.copy()
    for start in range(0, len(found), _UPLINKS_PER_TRANSACTION):
        counts.update(uplinks.add_uplinks(db, found[start : start + _UPLINKS_PER_TRANSACTION]))
    return Imported(**counts)


def _parse_messages(text: str) -> Iterator[TtsMessage]:
    number = 0
    for value in _parse_json_values(text):
        for item in value if isinstance(value, list) else [value]:
            number += 1
            with naming(f"message {number}"):
                if isinstance(item, dict) and "error" in item:
                    raise InputError("the export ends in an error here. Export it again.")
                body = item.get("result", item) if isinstance(item, dict) else item
                yield parse_json(TtsMessage, json.dumps(body))


def _parse_json_values(text: str) -> Iterator[Any]:
    """Yield JSON values that follow each other, on one line each or on many."""
    decoder, at = json.JSONDecoder(), 0
    while (gap := _WHITESPACE.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", text.count("\n", 0, gap.end()) + 1)
            raise InputError(
                f"line {line}: this is not JSON, or is cut short. Export it again."
            ) from None
        yield value
