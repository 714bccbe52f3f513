"""What the store gives out. The API sends these as they are, and the pages show them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

Item = TypeVar("Item")
Geometry = dict[str, Any]
State = Literal["no_fence", "unplaced", "inside", "warning", "escaped"]
EventKind = Literal["breach", "returned", "cue_ignored", "cue"]


class Page(BaseModel, Generic[Item]):
    """Part of a list."""

    items: list[Item]
    next: str | None = Field(description="Give this as `after` for the rest. Null at the end.")


class Assignment(BaseModel):
    """The fence that a tag should hold, and how far it has got."""

    fence: int | None = Field(description="The fence's `id`. Null if the tag is to hold none.")
    fence_id: int = Field(description="What the tag will report once it holds it.")
    status: Literal["queued", "sent", "held_back", "failing", "acked"] = Field(
        description="`held_back`: the day's downlinks are used up. `failing`: see `error`."
    )
    fragments: int = Field(description="The downlinks that carry it once.")
    sent: int = Field(description="The downlinks sent so far, repeats included.")
    error: str | None = Field(description="Why the network server did not take the last ones.")


class Tag(BaseModel):
    """A tag, as of its newest report."""

    id: str
    lat: float | None
    lon: float | None
    battery: int | None = Field(description="Percent.")
    last_seen: datetime = Field(description="The time of its newest uplink of any kind.")
    fence_id: int | None = Field(description="The fence that the tag reports holding. 0 is none.")
    fence_acked: bool = Field(description="Whether the tag reports holding its assigned fence.")
    state: State | None
    silent: bool = Field(description="Whether the tag has missed three routine reports.")
    assignment: Assignment | None
    cues_hour: int = Field(description="Bursts in the hour up to its newest report.")
    cues_day: int = Field(description="Bursts in the 24 hours up to its newest report.")
    turns_day: int
    breaches_day: int
    network: Literal["ttn", "chirpstack"]
    application: str
    dev_eui: str | None


class Fence(BaseModel):
    """A fence. Its geometries are GeoJSON."""

    id: int
    name: str
    note: str = Field(description="Whatever a program stored with it. A new shape leaves it.")
    fence_id: int = Field(description="Its number on the air. Each change of shape has a new one.")
    geometry: Geometry = Field(description="The paddock, as drawn or imported.")
    enforced: Geometry = Field(description="What tags hold: simplified, and within the paddock.")
    warning_zone: Geometry
    area_m2: float
    corners: int = Field(description="The corners of `enforced`.")
    error_m: float = Field(description="The furthest that `enforced` lies from `geometry`.")
    fragments: int = Field(description="The downlinks that carry it to one tag.")
    notices: list[str] = Field(description="What was left out or assumed in reading it.")
    changed: datetime
    tags: int = Field(description="The tags that it is assigned to.")
    tags_acked: int


class Fix(BaseModel):
    """A report that had a position."""

    time: datetime
    lat: float
    lon: float
    battery: int | None
    state: State
    fence_id: int
    stale: bool = Field(description="The tag's last attempt failed, so the position is older.")


class Event(BaseModel):
    """A report that told of an event, or of bursts since the report before (`cue`)."""

    tag: str
    time: datetime
    kind: EventKind
    lat: float | None = Field(description="Where the cow was at the report, which may be later.")
    lon: float | None
    cues: int = Field(description="Bursts since the report before.")
    turns: int = Field(description="Of those bursts, the ones that turned the cow.")


class HealthSummary(BaseModel):
    """A tag's health uplink. Null is a sensor that it lacks."""

    time: datetime
    period_min: int
    activity_mg: int | None
    rumination_min: int | None
    mean_temperature_c: float | None
    max_temperature_c: float | None


class Undecoded(BaseModel):
    """An uplink that is kept, though nothing could be made of it."""

    id: int
    tag: str | None
    time: datetime
    port: int | None
    payload: str = Field(description="In hexadecimal.")
    fault: str


class Hour(BaseModel):
    """What was reported in one hour. Hours with nothing are left out."""

    start: datetime
    breaches: int
    cues: int
    turns: int


class Summary(BaseModel):
    """The herd at a glance. Its totals are those of `hours`."""

    now: datetime = Field(description="The latest of the clock, `newest` and a demo's clock.")
    newest: datetime | None = Field(description="The time of the newest uplink.")
    tags: int
    states: dict[str, int] = Field(description="Tags by state, the silent ones apart.")
    silent: int
    breaches: int
    cues: int
    turns: int
    turned_share: float | None = Field(description="`turns` over `cues`.")
    hours: list[Hour] = Field(description="This hour and the 23 before.")
    cap_hour: int = Field(description="The most bursts that a tag should sound in an hour.")
    cap_day: int
    most_cued: list[Tag] = Field(description="The tags nearest to a cap, nearest first.")
    batteries: list[int] = Field(description="Tags by battery: 0–9%, 10–19% … 90–100%.")
    lowest_batteries: list[Tag]
    longest_silent: list[Tag]
    undecoded: int


class Dot(BaseModel):
    """A cow on the map."""

    id: str
    lat: float
    lon: float
    state: State | Literal["silent"]
    awaiting_fence: bool
    trail: list[tuple[float, float]] = Field(description="(lat, lon), oldest first.")


class MapView(BaseModel):
    """What lies within the map's edges."""

    now: datetime
    dots: list[Dot]
    in_view: int = Field(description="More than `dots` if some were left out, never the escaped.")
    marks: list[Event]
