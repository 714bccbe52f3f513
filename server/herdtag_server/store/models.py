"""What the store gives out. The API sends these as they are, and the pages show them."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

Item = TypeVar("Item")
Geometry = dict[str, Any]
State = Literal["no_fence", "unplaced", "inside", "warning", "escaped"]
PlanState = Literal["waiting", "running", "cancelled", "finished"]
EventKind = Literal["breach", "returned", "cue_ignored", "cue"]
EntryKind = Literal[
    "breach",
    "returned",
    "silent",
    "heard",
    "low_battery",
    "battery_recovered",
    "storage_fault",
    "storage_recovered",
    "health_alert",
    "health_recovered",
    "collar_still",
    "collar_moving",
    "transport",
    "transport_ended",
    "fence_created",
    "fence_changed",
    "fence_renamed",
    "fence_deleted",
    "assigned",
    "released",
    "acknowledged",
    "release_acknowledged",
    "resent",
    "settings_sent",
    "settings_acknowledged",
    "downlink_failed",
    "plan_loaded",
    "plan_cancelled",
    "plan_resumed",
    "moved",
    "back_fence_closed",
]

Simulated = Annotated[bool, Field(description="From the demo, or made up in a network's console.")]
ImplausibleTime = Annotated[
    bool, Field(description="The uplink's own time could not be right, so this is its arrival.")
]
StorageFault = Annotated[
    bool,
    Field(
        description="The tag's storage is failing, so it may sound no cues and take no fence or "
        "settings, whatever its state. As of its last routine report."
    ),
]


class Page(BaseModel, Generic[Item]):
    """Part of a list."""

    items: list[Item]
    next: str | None = Field(description="Give this as `after` for the rest. Null at the end.")


class Delivery(BaseModel):
    """How far a message to a tag has got."""

    status: Literal["queued", "sent", "held_back", "failing", "stopped", "acked"] = Field(
        description="`held_back`: the day's downlinks are used up. `failing`: see `error`. "
        "`stopped`: the network kept dropping it, so mend that and send it again."
    )
    fragments: int = Field(description="The downlinks that carry it once.")
    sent: int = Field(description="The downlinks sent so far, repeats included.")
    error: str | None = Field(description="Why the network server refused or dropped the last.")


class Assignment(Delivery):
    """The fence that a tag should hold."""

    fence: int | None = Field(description="The fence's `id`. Null if the tag is to hold none.")
    fence_name: str | None
    fence_id: int = Field(description="What the tag will report once it holds it.")
    earlier_shape: int | None = Field(
        description="The shape that it keeps while a back fence waits for its cow, if any."
    )


class SentSettings(Delivery):
    """The settings that a tag should hold."""

    controller: str = Field(description="The keys that differ from the defaults.")


class Trial(BaseModel):
    """The scored bursts of trial logs. A sham is silent, so its turns are by chance."""

    cues: int
    turns: int
    shams: int
    sham_turns: int


class Tag(BaseModel):
    """A tag, as of its newest report."""

    id: str
    lat: float | None
    lon: float | None
    battery: int | None = Field(description="Percent.")
    last_seen: datetime = Field(description="The time of its newest uplink of any kind.")
    now: datetime = Field(description="The time now, which for the demo's tags runs ahead.")
    fence_id: int | None = Field(description="The fence that the tag reports holding. 0 is none.")
    held_fence: int | None = Field(description="The `id` of that fence, if it is known.")
    held_fence_name: str | None
    fence_acked: bool = Field(description="Whether the tag reports holding its assigned fence.")
    state: State | None
    silent: bool = Field(description="Whether the tag has missed three routine reports.")
    low_battery: bool
    storage_fault: StorageFault
    assignment: Assignment | None
    settings: SentSettings | None
    cues_hour: int = Field(description="Bursts in the last hour.")
    cues_day: int = Field(description="Bursts in the last 24 hours.")
    cap_hour: int = Field(description="By its acknowledged settings, or else the server's.")
    cap_day: int
    turns_day: int = Field(description="Turns after real cues.")
    breaches_day: int
    trial: Trial | None = Field(description="Over the last 24 hours.")
    simulated: Simulated
    network: Literal["ttn", "chirpstack"]
    application: str
    dev_eui: str | None


class HeldShape(BaseModel):
    """A line on which some tags still cue, until they take a later one, or none."""

    shape: int
    fence: int = Field(description="The `id` of its fence, which may have been deleted.")
    name: str
    enforced: Geometry
    warning_zone: Geometry
    tags: int


class Fence(BaseModel):
    """A fence. Its geometries are GeoJSON."""

    id: int
    name: str
    version: int = Field(description="Rises with each change. Give it to refuse a stale one.")
    shape: int = Field(description="The number of its present shape, which is never reused.")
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
    tags_holding: int = Field(description="The tags that cue on it, in this or an earlier shape.")
    still_held: list[HeldShape]


class FenceCheck(BaseModel):
    """What a fence would mean for some tags."""

    tags: int
    outside: list[str] = Field(description="Those whose cows were last seen outside it.")
    cautions: list[str]


class ComingChange(BaseModel):
    """A change of fence that a grazing plan has yet to make."""

    time: datetime = Field(description="As planned. A back fence waits for each cow.")
    area: str = Field(description="The paddock or strip that the herd moves to.")
    is_closing: bool = Field(description="Whether it closes the back fence, and opens nothing.")
    area_m2: float = Field(description="The ground that cows may then use.")
    has_water: bool
    fragments: int = Field(description="The downlinks that carry it to one tag.")


class GrazingPlan(BaseModel):
    """A grazing plan, and how far it has got."""

    name: str
    state: PlanState
    cancelled: str | None = Field(description="Why it was cancelled, if it was.")
    tags: list[str] | Literal["all"] = Field(description="Those that it was loaded for.")
    fence: int | None = Field(description="The `id` of the fence that it moves, once it has one.")
    area: str | None = Field(description="The paddock or strip of its last change.")
    end: datetime = Field(description="The fence then stays as it is.")
    timezone: str | None = Field(description="The zone that it was loaded for, if one was named.")
    changes_left: int
    coming: list[ComingChange] = Field(description="The first of those, in order.")
    waiting_for: list[str] = Field(
        description="The tags that keep the opening, until their cows are on the new ground."
    )
    cautions: list[str]
    notices: list[str] = Field(description="What was left out or assumed in reading it.")


class SettingsPlan(BaseModel):
    """What sending a controller's settings means."""

    controller: str = Field(description="The keys that differ from the defaults.")
    changes: list[str] = Field(description="Against what the tags were last sent, or else run.")
    fragments: int = Field(description="The downlinks that carry them to one tag.")
    cautions: list[str]


class Fix(BaseModel):
    """A report that had a position."""

    time: datetime
    lat: float
    lon: float
    battery: int | None
    state: State
    fence_id: int
    fence: int | None = Field(description="The `id` of the fence in force, if it is known.")
    fence_name: str | None
    shape: int | None
    stale: bool = Field(description="The tag's last attempt failed, so the position is older.")
    storage_fault: StorageFault
    simulated: Simulated
    implausible_time: ImplausibleTime


class Event(BaseModel):
    """A report that told of an event, or of bursts since the report before (`cue`)."""

    tag: str
    time: datetime
    kind: EventKind
    lat: float | None = Field(description="Where the cow was at the report, which may be later.")
    lon: float | None
    placed: bool = Field(description="Whether the event itself happened at that position.")
    cues: int = Field(description="Bursts since the report before.")
    turns: int = Field(description="Episodes since then that ended in a turn, shams included.")
    storage_fault: StorageFault
    simulated: Simulated
    implausible_time: ImplausibleTime


class Entry(BaseModel):
    """Something that happened to an animal or a fence."""

    id: int = Field(description="Rises in the order in which entries are recorded.")
    time: datetime
    end: datetime | None = Field(
        description="Of a breach, silence, low battery, storage fault or health alert."
    )
    ongoing: bool = Field(description="Whether it is one of those, and has not ended.")
    kind: EntryKind
    title: str
    detail: str
    source: str = Field(description="Who or what did it, or reported it.")
    tag: str | None
    fence: int | None
    fence_name: str | None
    shape: int | None
    geometry: Geometry | None = Field(description="The shape, if this entry made it.")
    simulated: Simulated
    implausible_time: ImplausibleTime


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
    """The herd at a glance. Its totals are those of `hours`, and of real tags if any is."""

    now: datetime = Field(description="The server's clock, or the demo's if no tag is real.")
    newest: datetime | None = Field(description="The time of the newest uplink.")
    tags: int
    states: dict[str, int] = Field(
        description="Tags by state. Those that are silent or have a fault count only if escaped."
    )
    silent: int
    low_batteries: int
    storage_faults: int
    health_alerts: int
    breaches: int
    cues: int
    turns: int = Field(description="Turns after real cues: with shams, those of `trial`.")
    turned_share: float | None = Field(description="The share of real cues that turned the cow.")
    trial: Trial | None
    hours: list[Hour] = Field(description="The last 24 hours. The first and the last are partial.")
    cap_hour: int = Field(description="The most bursts that a tag should sound in an hour.")
    cap_day: int
    most_cued: list[Tag] = Field(description="The tags nearest to a cap, nearest first.")
    batteries: list[int] = Field(description="Tags by battery: 0–9%, 10–19% … 90–100%.")
    lowest_batteries: list[Tag]
    longest_silent: list[Tag]
    undecoded: int
    implausible_times: int = Field(description="The last day's uplinks that were dated by arrival.")
    simulated: bool = Field(description="Whether any tag's data are.")


class Dot(BaseModel):
    """A cow on the map."""

    id: str
    lat: float
    lon: float
    state: State | Literal["silent", "storage_fault"]
    silent: bool = Field(description="An escaped cow keeps that state when its tag falls silent.")
    storage_fault: StorageFault
    awaiting_fence: bool
    simulated: Simulated
    trail: list[tuple[float, float]] = Field(description="(lat, lon), oldest first.")


class MapView(BaseModel):
    """What lies within the map's edges."""

    now: datetime
    dots: list[Dot]
    in_view: int = Field(description="More than `dots` if some were left out, never the escaped.")
    marks: list[Event] = Field(description="The events whose place is known.")
    has_demo: bool
