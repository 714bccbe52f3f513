"""A table that is one element however many rows it has, and the cells that pages share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypedDict

from nicegui import ui

from herdtag_server.pages import formatting
from herdtag_server.store.models import Event, Tag, Undecoded

LOW_BATTERY_PERCENT = 20
_NEAR_CAP_SHARE = 0.8

Tone = Literal["", "good", "waiting", "bad", "code"]


class Cell(TypedDict, total=False):
    """Text, and what goes with it."""

    text: str
    href: str
    pick: int  # makes it a button, which emits `pick` with this number
    symbol: formatting.Symbol
    meter: float  # 0 to 1
    tone: Tone


Row = Sequence[Cell | str]


class Table(ui.element, component="table.js"):
    """`wide_only` names the columns that a phone leaves out."""

    def __init__(self, *columns: str, empty: str = "", wide_only: Sequence[str] = ()) -> None:
        super().__init__()
        self.props.update(columns=list(columns), empty=empty, wideOnly=list(wide_only), rows=[])

    def show(self, rows: Sequence[Row], picked: int | None = None) -> None:
        """Show these rows. Nothing is sent if they are the same as before."""
        cells = [[{"text": each} if isinstance(each, str) else each for each in r] for r in rows]
        if (cells, picked) != (self.props["rows"], self.props.get("picked")):
            self.props.update(rows=cells, picked=picked)


def animal_cell(tag_id: str | None) -> Cell:
    """Return a link to an animal."""
    if tag_id is None:
        return {"text": formatting.UNKNOWN}
    return {"text": tag_id, "href": formatting.animal_path(tag_id)}


def state_cell(tag: Tag) -> Cell:
    """Return a tag's state with its symbol."""
    name = "silent" if tag.silent else tag.state
    if name is None:
        return {"text": "No report yet"}
    return {"text": formatting.STATES[name]["label"], "symbol": formatting.STATES[name]}


def battery_cell(tag: Tag) -> Cell:
    """Return a tag's battery as a meter."""
    if tag.battery is None:
        return {"text": formatting.UNKNOWN}
    tone: Tone = "bad" if tag.battery < LOW_BATTERY_PERCENT else ""
    return {"text": f"{tag.battery}%", "meter": tag.battery / 100, "tone": tone}


def dose_cell(cues: int, cap: int) -> Cell:
    """Return a count of bursts as a meter that is full at the cap."""
    tone: Tone = "bad" if cues >= cap else "waiting" if cues >= _NEAR_CAP_SHARE * cap else ""
    return {"text": f"{cues} of {cap}", "meter": min(cues / max(cap, 1), 1), "tone": tone}


def assignment_cell(tag: Tag) -> Cell:
    """Return how far a tag has got with its fence."""
    tones: dict[str, Tone] = {"acked": "good", "failing": "bad"}
    tone = tones.get(tag.assignment.status, "waiting") if tag.assignment else ""
    return {"text": formatting.format_assignment(tag), "tone": tone}


def event_cell(what: Event) -> Cell:
    """Return an event with its symbol."""
    symbol = formatting.EVENTS[what.kind]
    return {"text": symbol["label"], "symbol": symbol}


def undecoded_cells(uplink: Undecoded, now: datetime) -> Row:
    """Return the time, port, payload and fault of an uplink that could not be read."""
    port = formatting.UNKNOWN if uplink.port is None else str(uplink.port)
    payload: Cell = {"text": uplink.payload[:64] + "…" * (len(uplink.payload) > 64), "tone": "code"}
    return [formatting.format_age(uplink.time, now), port, payload, uplink.fault]
