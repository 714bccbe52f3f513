"""A table that is one element however many rows it has, and the cells that pages share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypedDict

from nicegui import ui

from herdtag_server.pages import formatting
from herdtag_server.store.clock import to_ms
from herdtag_server.store.models import Delivery, Event, Tag, Undecoded
from herdtag_server.store.overview import shown_state

_NEAR_CAP_SHARE = 0.8

Tone = Literal["", "good", "waiting", "bad", "code"]


class Action(TypedDict):
    """A small button, which emits `act` with its key."""

    label: str
    icon: str
    key: str


class Cell(TypedDict, total=False):
    """Text, and what goes with it."""

    text: str
    time_ms: int  # in place of text, in the viewer's zone
    note: str  # small print under it
    href: str
    action: Action
    pick: int  # makes it a button, which emits `pick` with this number
    symbol: formatting.Symbol
    meter: float  # 0 to 1
    tone: Tone


Row = Sequence[Cell | str]


class Table(ui.element, component="table.js", dependencies=["local_time.js"]):
    """`wide_only` names the columns that a phone leaves out."""

    def __init__(self, *columns: str, empty: str = "", wide_only: Sequence[str] = ()) -> None:
        super().__init__()
        self.props.update(columns=list(columns), empty=empty, wideOnly=list(wide_only), rows=[])

    def set_wide_only(self, names: Sequence[str]) -> None:
        """Change the columns that a phone leaves out."""
        self.props["wideOnly"] = list(names)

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


def tag_cell(tag: Tag) -> Cell:
    """Return a link to an animal, labelled if its tag is not real."""
    return animal_cell(tag.id) | {"note": "Simulated" * tag.simulated}


def time_cell(time: datetime, note: str = "") -> Cell:
    """Return a day and a time of day."""
    return {"time_ms": to_ms(time), "note": note}


def heard_cell(tag: Tag) -> Cell:
    """Return when a tag was last heard, and how long ago."""
    return time_cell(tag.last_seen, formatting.format_age(tag.last_seen, tag.now))


def state_cell(tag: Tag) -> Cell:
    """Return a tag's state with its symbol."""
    name = shown_state(tag.state, tag.silent, tag.storage_fault)
    if name == "unplaced" and tag.state is None:
        return {"text": "No report yet"}
    symbol = formatting.STATES[name]
    also = (
        "and silent" * (tag.silent and name != "silent"),
        "with a storage fault" * (tag.storage_fault and name == "escaped"),
    )
    cell: Cell = {"text": symbol["label"], "symbol": symbol, "note": ", ".join(filter(None, also))}
    if name == "storage_fault":
        cell |= {"tone": "bad", "note": cell["note"] or "May not hold the cow"}
    return cell


def battery_cell(tag: Tag) -> Cell:
    """Return a tag's battery as a meter."""
    if tag.battery is None:
        return {"text": formatting.UNKNOWN}
    tone: Tone = "bad" if tag.low_battery else ""
    return {"text": f"{tag.battery}%", "meter": tag.battery / 100, "tone": tone}


def dose_cell(cues: int, cap: int) -> Cell:
    """Return a count of bursts as a meter that is full at the cap."""
    tone: Tone = "bad" if cues >= cap else "waiting" if cues >= _NEAR_CAP_SHARE * cap else ""
    return {"text": f"{cues} of {cap}", "meter": min(cues / max(cap, 1), 1), "tone": tone}


def fence_cell(tag: Tag) -> Cell:
    """Return the fence that a tag holds, and what is on its way."""
    held, coming = formatting.format_fence(tag)
    tone = _delivery_tone(tag.assignment)
    is_idle = tag.storage_fault and tone == "good"  # it has the fence, and may not cue on it
    return {"text": held, "note": coming, "tone": "" if is_idle else tone}


def settings_cell(tag: Tag) -> Cell:
    """Return how far the settings that were sent to a tag have got."""
    text = formatting.format_progress(tag.settings) if tag.settings else formatting.UNKNOWN
    return {"text": text, "tone": _delivery_tone(tag.settings)}


def event_cell(what: Event) -> Cell:
    """Return an event with its symbol."""
    symbol = formatting.EVENTS[what.kind]
    return {"text": symbol["label"], "symbol": symbol}


def undecoded_cells(uplink: Undecoded) -> Row:
    """Return the time, port, payload and fault of an uplink that could not be read."""
    port = formatting.UNKNOWN if uplink.port is None else str(uplink.port)
    payload: Cell = {"text": uplink.payload[:64] + "…" * (len(uplink.payload) > 64), "tone": "code"}
    return [time_cell(uplink.time), port, payload, uplink.fault]


def _delivery_tone(delivery: Delivery | None) -> Tone:
    tones: dict[str, Tone] = {"acked": "good", "failing": "bad", "stopped": "bad"}
    return tones.get(delivery.status, "waiting") if delivery else ""
