"""Values as people read them."""

from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from herdtag_server.store.models import Tag

UNKNOWN = "–"


def age(then: datetime, now: datetime) -> str:
    """Say how long ago `then` was. `now` is the herd's, since a demo's clock runs ahead."""
    minutes = int((now - then).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    if minutes < 120:
        return f"{minutes} min ago"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


def moment(time: datetime) -> str:
    """Give a day and a time of day."""
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %H:%M} UTC"


def area(area_m2: float) -> str:
    """Give an area in the unit that suits it.

    >>> area(900), area(123_456)
    ('900 m²', '12.3 ha')
    """
    return f"{area_m2:,.0f} m²" if area_m2 < 5000 else f"{area_m2 / 1e4:,.1f} ha"


def share(part: int, whole: int) -> str:
    """Give a percentage, if there is a whole."""
    return f"{min(part / whole, 1):.0%}" if whole else UNKNOWN  # a turn may trail its burst


def take_up(tag: Tag) -> str:
    """Say how far a tag has got with the fence assigned to it."""
    assignment = tag.assignment
    if assignment is None:
        return "None assigned"
    if assignment.status == "acked":
        return "Released" if assignment.fence is None else "Holds it"
    part_sent = f"Sent {assignment.sent} of {assignment.fragments}"
    progress = {
        "queued": part_sent if assignment.sent else "Queued",
        "sent": "Sent, no reply yet",
        "held_back": "Held back: no downlinks left today",
        "failing": f"Failing: {assignment.error}",
    }[assignment.status]
    return f"Release: {progress}" if assignment.fence is None else progress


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
