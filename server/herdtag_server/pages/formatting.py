"""How pages show values: text, links, and the symbol of each state and event.

Each symbol has its own outline, so none relies on colour.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict
from urllib.parse import quote, urlencode

from herdtag.errors import InputError, Option
from herdtag.words import counted
from herdtag_server.social.models import Alert, Cow, Totals
from herdtag_server.store.models import Delivery, Entry, Event, Tag, Trial

GREEN, AMBER, RED, BLUE, GREY = "#26794f", "#d98a00", "#c9302c", "#3b6fb6", "#69716c"

UNKNOWN = "–"

_COLLAR_STATES = {
    "still": "Collar lying still",
    "transport": "In a vehicle",
    "settling": "Settling after transport",
}
_SUSPECTED = {"ill": "Perhaps ill", "lame": "Perhaps lame", "oestrus": "Perhaps in oestrus"}


class Symbol(TypedDict):
    """`path` is an SVG path within 10 px of the origin, which canvases can draw too."""

    label: str
    path: str
    fill: str
    stroke: str


def _filled_symbol(label: str, path: str, colour: str) -> Symbol:
    return {"label": label, "path": path, "fill": colour, "stroke": "#fff"}


def _outline_symbol(label: str, path: str, colour: str) -> Symbol:
    return {"label": label, "path": path, "fill": "none", "stroke": colour}


def _circle_path(radius_px: float) -> str:
    arc = f"a{radius_px} {radius_px} 0 1 0"
    return f"M{-radius_px} 0{arc} {2 * radius_px} 0{arc} {-2 * radius_px} 0z"


_CROSS_PATH = "M-5-9L0-4L5-9L9-5L4 0L9 5L5 9L0 4L-5 9L-9 5L-4 0L-9-5z"

STATES: dict[str, Symbol] = {
    "inside": _filled_symbol("Inside", _circle_path(6.5), GREEN),
    "warning": _filled_symbol("In warning zone", "M0-9L8.5 6.5H-8.5z", AMBER),
    "escaped": _filled_symbol("Escaped", "M0-9.5L9.5 0L0 9.5L-9.5 0z", RED),
    "storage_fault": _filled_symbol("Storage fault", _CROSS_PATH, "#1d1d1d"),
    "unplaced": _filled_symbol("Locating", "M0 9L8.5-6.5H-8.5z", "#8656b3"),
    "no_fence": _filled_symbol("No fence", "M-6-6H6V6H-6z", BLUE),
    "silent": {"label": "Silent", "path": _circle_path(5), "fill": "#fff", "stroke": GREY},
}
AWAITING = _outline_symbol("Awaiting fence", "M-9-4V-9H-4M4-9H9V-4M9 4V9H4M-4 9H-9V4", "#22302a")
EVENTS = {
    "cue": _outline_symbol("Cue", "M-4-2Q-2.5 0-4 2M-1-4Q2 0-1 4M2-6Q6.5 0 2 6", "#a86400"),
    "cue_ignored": _outline_symbol("Cue ignored", "M0-6V2M0 4.5V6.5", "#a8327a"),
    "breach": _outline_symbol("Breach", "M-4.5-4.5L4.5 4.5M4.5-4.5L-4.5 4.5", RED),
    "returned": _outline_symbol("Returned", "M-5 0L-1.5 4L5-4", GREEN),
}


def format_error(error: InputError, fields: Mapping[str, str] | None = None) -> str:
    """Word an error for a page. Advice is kept only if `fields` has a label for each option in it.

    >>> error = InputError("No CRS.", cure=("Give ", Option("crs", "EPSG:4326"), "."))
    >>> format_error(error, {"crs": "CRS"}), format_error(error)
    ('No CRS. Give EPSG:4326 in the “CRS” field.', 'No CRS.')
    """

    def as_field(option: Option) -> str | None:
        if not fields or option.name not in fields:
            return None
        field = f"the “{fields[option.name]}” field"
        return field if option.value is None else f"{option.value} in {field}"

    return str(error.message.reworded(as_field))


def format_age(then: datetime, now: datetime) -> str:
    """Say how long ago `then` was. `now` is the tag's, since a demo's clock runs ahead."""
    minutes = int((now - then).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    if minutes < 120:
        return f"{minutes} min ago"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


def format_area(area_m2: float) -> str:
    """Give an area in the unit that suits it.

    >>> format_area(900), format_area(123_456)
    ('900 m²', '12.3 ha')
    """
    return f"{area_m2:,.0f} m²" if area_m2 < 5000 else f"{area_m2 / 1e4:,.1f} ha"


def format_turned(cues: int, turns: int, trial: Trial | None) -> tuple[str, str]:
    """Give the share of real cues that turned the cow, and the counts behind it.

    >>> format_turned(161, 171, Trial(cues=160, turns=120, shams=90, sham_turns=50))
    ('75%', '120 of 160 scored')
    >>> format_turned(2, 3, None)
    ('–', 'More turns than cues: some followed shams, or earlier cues')
    """
    if trial and trial.shams:
        return _format_share(trial.turns, trial.cues, " scored")
    if turns > cues:
        return UNKNOWN, "More turns than cues: some followed shams, or earlier cues"
    return _format_share(turns, cues)


def format_shams(trial: Trial | None) -> tuple[str, str]:
    """Give the share of shams after which the cow turned, or nothing if there were none."""
    if not (trial and trial.shams):
        return "", ""
    return _format_share(trial.sham_turns, trial.shams, ", with no sound")


def format_progress(delivery: Delivery) -> str:
    """Say how far a fence or settings have got on their way to a tag."""
    part_sent = f"Sent {delivery.sent} of {delivery.fragments}"
    return {
        "queued": part_sent if delivery.sent else "Queued",
        "sent": "Sent, no reply yet",
        "held_back": "Held back: no downlinks left today",
        "failing": f"Failing: {delivery.error}",
        "stopped": f"Stopped: {delivery.error} Mend that, and send it again",
        "acked": "Acknowledged",
    }[delivery.status]


def format_fence(tag: Tag) -> tuple[str, str]:
    """Name the fence that a tag holds, and say what is on its way to it, if anything."""
    held = tag.held_fence_name or ("An unknown fence" if tag.fence_id else "None")
    given = tag.assignment
    if given is None or given.status == "acked":
        return (given and given.fence_name) or held, ""
    if given.fence is None:
        coming = "Release"
    else:
        coming = "New shape" if given.fence == tag.held_fence else str(given.fence_name)
    return held, f"→ {coming}: {format_progress(given)}"


def format_labels(row: Entry | Event) -> str:
    """Say if an uplink was made up, or bore a time that could not be right."""
    labels = ("Simulated" * row.simulated, "Dated by arrival" * row.implausible_time)
    return " · ".join(filter(None, labels))


def events_path(show: str, ongoing: bool = False) -> str:
    """Return the address of the herd's events, of one of `events.GROUPS`."""
    return f"/events?show={show}" + "&ongoing=true" * ongoing


def animal_path(tag_id: str) -> str:
    """Return the address of an animal's page.

    >>> animal_path("a#b?c")
    '/animals/a%23b%3Fc'
    """
    return f"/animals/{quote(tag_id, safe='')}"


def social_path(tag_id: str) -> str:
    """Return the address of the social graph, with an animal picked."""
    return f"/social?{urlencode({'cow': tag_id})}"


def export_path(name: str, tag_id: str | None = None) -> str:
    """Return the address of a CSV export, of one tag or of all."""
    return f"/api/exports/{name}.csv" + (f"?{urlencode({'tag': tag_id})}" if tag_id else "")


def format_level(cow: Cow) -> str:
    """Return a cow's health level. A cow that cannot be scored is not known to be normal."""
    if cow.collar != "worn":
        return _COLLAR_STATES[cow.collar]
    return cow.level.capitalize() if cow.scored or cow.level != "normal" else "Not scored"


def format_suspected(alert: Alert) -> str:
    """Say what the model suspects."""
    return _SUSPECTED.get(alert.suspected, "")


def format_reason(text: str) -> str:
    """Start a reason with a capital, and keep its z-score on one line."""
    return (text[:1].upper() + text[1:]).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")


def format_cow_metrics(cow: Cow) -> list[tuple[str, str]]:
    """Return the name and value of each of a cow's metrics."""
    community = "None" if cow.community_size == 1 else counted(cow.community_size, "cow")
    return [
        ("Strength", f"{cow.strength:.2f}"),
        ("Ties", str(cow.degree)),
        ("Clustering", f"{cow.clustering:.2f}"),
        ("Community", community),
        ("Stability", f"{cow.stability:.2f}"),
    ]


def format_herd_metrics(herd: Totals) -> list[tuple[str, str]]:
    """Return the name and value of each of a herd's metrics."""
    return [
        ("Ties", f"{herd.ties:,}"),
        ("Density", f"{herd.density:.2g}"),
        ("Communities", f"{herd.communities:,}"),
        ("Mean strength", f"{herd.mean_strength:.2f}"),
    ]


def describe_graph_method(herd: Totals) -> str:
    """Say how the graph is made."""
    return (
        f"A tie is the share of time spent within {herd.radius_m:g} m, looked at every "
        f"{_format_duration(herd.tick_s)}, with a half-life of "
        f"{_format_duration(herd.half_life_s)}. "
        f"These tags report every {_format_duration(herd.report_interval_s)}."
    )


def _format_share(part: int, whole: int, suffix: str = "") -> tuple[str, str]:
    return f"{part / whole:.0%}" if whole else UNKNOWN, f"{part:,} of {whole:,}{suffix}"


def _format_duration(time_s: float) -> str:
    """Give a length of time.

    >>> _format_duration(45), _format_duration(301), _format_duration(14_400)
    ('45 s', '5 min', '4 h')
    """
    unit_s, unit = (3600, "h") if time_s >= 7200 else (60, "min") if time_s >= 120 else (1, "s")
    return f"{round(time_s / unit_s, 1):g} {unit}"
