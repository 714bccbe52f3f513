"""The list of animals, searched and paged on the server, and each animal's own page."""

from datetime import datetime, timedelta
from typing import NamedTuple

from nicegui import run, ui

from herdtag_server.pages import charts, cow_cards, formatting, table
from herdtag_server.pages.formatting import AMBER, BLUE, GREEN, RED
from herdtag_server.pages.herd_map import HerdMap
from herdtag_server.pages.layout import AutoRefresh, page_frame
from herdtag_server.pages.widgets import (
    StatCard,
    add_exports_card,
    box,
    button,
    card,
    heading,
    note,
    simulated_badge,
)
from herdtag_server.social.models import CowInHerd
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store import fences, overview, received, tags
from herdtag_server.store.clock import from_ms
from herdtag_server.store.database import Database, NotFoundError
from herdtag_server.store.models import (
    Dot,
    Event,
    Fence,
    Fix,
    HealthSummary,
    Hour,
    MapView,
    Page,
    Tag,
    Undecoded,
)
from herdtag_server.store.shapes import Box, bounding_box, merge_boxes

_PAGE_ROWS = 25
_WIDE_ONLY = ("Fence", "Cues, 24 h", "Breaches, 24 h")

_REFRESH_S = 3.0
_MAX_FIXES = 288  # a day of routine reports
_MAX_MARKS = 100
_MAX_SUMMARIES = 168
_MAX_ROWS = 8


async def build_list(db: Database) -> None:
    """Build the list of animals."""
    with page_frame(db, "Animals"):
        await _AnimalList(db).auto_refresh.refresh()


class _AnimalList:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._cursors: list[str | None] = [None]  # of each page up to this one
        self._next_cursor: str | None = None
        with box("top"):
            heading("Animals", 1)
            self._simulated = simulated_badge()
            self._search = ui.input(placeholder="Search by tag", on_change=self._on_search)
            self._search.props('outlined dense clearable debounce=250 aria-label="Search by tag"')
            with self._search.classes("search aside").add_slot("prepend"):
                ui.icon("search")
        with box("card whole"):
            columns = ("Tag", "State", *_WIDE_ONLY, "Battery", "Last heard")
            self._table = table.Table(*columns, empty="No tag found.", wide_only=_WIDE_ONLY)
            with box("buttons pager") as self._pager:
                self._page_label = note()
                self._previous = button("Previous", self._previous_page, variant="flat")
                self._next = button("Next", self._next_page, variant="flat")
        self.auto_refresh = AutoRefresh(self._load, self._show, _REFRESH_S)

    def _load(self) -> tuple[Page[Tag], datetime, bool]:
        db, text = self._db, (self._search.value or "").strip() or None
        page = tags.list_tags(db, after=self._cursors[-1], limit=_PAGE_ROWS, containing=text)
        return page, from_ms(tags.get_clocks(db).shown_ms), any(t.simulated for t in page.items)

    def _show(self, loaded: tuple[Page[Tag], datetime, bool]) -> None:
        page, now, simulated = loaded
        self._simulated.set_visibility(simulated)
        self._table.show([_list_row(tag, now) for tag in page.items])
        self._next_cursor = page.next
        self._page_label.text = f"Page {len(self._cursors)}"
        self._previous.set_enabled(len(self._cursors) > 1)
        self._next.set_enabled(page.next is not None)
        self._pager.set_visibility(self._previous.enabled or self._next.enabled)

    async def _on_search(self) -> None:
        self._cursors = [None]
        await self.auto_refresh.refresh()

    async def _next_page(self) -> None:
        if self._next_cursor not in self._cursors:
            self._cursors.append(self._next_cursor)
        await self.auto_refresh.refresh()

    async def _previous_page(self) -> None:
        self._cursors = self._cursors[:-1] or [None]
        await self.auto_refresh.refresh()


class _AnimalData(NamedTuple):
    now: datetime
    tag: Tag
    fences: list[Fence]  # the animal's own, if it has one
    fixes: list[Fix]  # oldest first
    events: list[Event]  # newest first
    hours: list[Hour]
    health: list[HealthSummary]
    undecoded: list[Undecoded]
    in_herd: CowInHerd | None


async def build_detail(db: Database, monitors: HerdMonitors, tag_id: str) -> None:
    """Build one animal's page: its track, cues, health and battery."""
    try:
        data = await run.io_bound(_load_animal, db, monitors, tag_id)
    except NotFoundError as error:
        ui.context.client.status_code = 404
        about = formatting.format_error(error)
        with page_frame(db, "Animals", "No such tag"), card("No such tag", about, "whole"):
            ui.link("All animals", "/animals")
        return
    with page_frame(db, "Animals", tag_id):
        _AnimalPage(db, monitors, data)


class _AnimalPage:
    def __init__(self, db: Database, monitors: HerdMonitors, data: _AnimalData) -> None:
        self._caps = db.settings.controller
        tag = data.tag
        with box("top"):
            heading(tag.id, 1)
            simulated_badge().set_visibility(tag.simulated)
            network = {"ttn": "The Things Stack", "chirpstack": "ChirpStack"}[tag.network]
            note(" · ".join(filter(None, [network, tag.application, tag.dev_eui]))).classes("aside")
        with box("figures"):
            self._state, self._fence = (
                StatCard("State", is_text=True),
                StatCard("Fence", is_text=True),
            )
            self._cues, self._turned = StatCard("Cues, 24 h"), StatCard("Cues that turned")
            self._breaches, self._battery = StatCard("Breaches, 24 h"), StatCard("Battery")
        self._level = cow_cards.HealthCard(tag.id)
        with box("card map whole"):
            self._map = HerdMap(db.settings.tiles, _track_box(data))
        with card("Cues", "Bursts of sound by the hour, in UTC"):
            self._cue_chart = charts.Chart()
            heading("Battery, %")
            self._battery_chart = charts.Chart().classes("short")
        with card("Events", "The newest of the animal's last day"):
            self._events = table.Table("Event", "When", "Cues", "Turned the cow", empty="None.")
        with card("Activity", "Mean acceleration in thousandths of g") as activity:
            self._activity = charts.Chart()
        with card("Rumination", "Minutes an hour") as rumination:
            self._rumination = charts.Chart()
        with card("Ear temperature", "°C") as temperature:
            self._temperature = charts.Chart()
        self._health_cards = activity, rumination, temperature
        with card("Undecoded payloads") as self._undecoded_card:
            self._undecoded = table.Table("When", "Port", "Payload", "Fault", wide_only=["Port"])
        add_exports_card(tag.id)
        self._show(data)
        AutoRefresh(lambda: _load_animal(db, monitors, tag.id), self._show, _REFRESH_S)
        self._map.on("moved", lambda: self._show_map(self._data), args=[])
        self._map.on("fit", self._fit)

    def _show(self, data: _AnimalData) -> None:
        self._data, now = data, data.now
        self._show_figures(data)
        self._show_map(data)
        self._show_health(data.health)
        self._level.show(data.in_herd)
        self._cue_chart.show(charts.cue_chart(data.hours, now))
        charge = charts.Line("Battery", GREEN, [(fix.time, fix.battery) for fix in data.fixes])
        self._battery_chart.show(charts.line_chart([charge], min=0, max=100, splitNumber=2))
        self._events.show(
            [
                [
                    table.event_cell(each),
                    formatting.format_age(each.time, now),
                    str(each.cues),
                    str(each.turns),
                ]
                for each in data.events[: _MAX_ROWS + 2]
            ]
        )
        self._undecoded.show([table.undecoded_cells(each, now) for each in data.undecoded])
        self._undecoded_card.set_visibility(bool(data.undecoded))

    def _show_figures(self, data: _AnimalData) -> None:
        tag, caps = data.tag, self._caps
        last_heard = f"Last heard {formatting.format_age(tag.last_seen, data.now)}"
        self._state.show(
            table.state_cell(tag)["text"], last_heard, tag.silent or tag.state == "escaped"
        )
        self._fence.show(
            data.fences[0].name if data.fences else "None", formatting.format_assignment(tag)
        )
        self._cues.show(
            f"{tag.cues_day} of {caps.bursts_per_day}",
            f"{tag.cues_hour} of {caps.bursts_per_hour} in an hour",
            tag.cues_day >= caps.bursts_per_day or tag.cues_hour >= caps.bursts_per_hour,
        )
        turned = f"{tag.turns_day} of {tag.cues_day}"
        self._turned.show(formatting.format_percent(tag.turns_day, tag.cues_day), turned)
        self._breaches.show(str(tag.breaches_day))
        battery = table.battery_cell(tag)
        self._battery.show(battery["text"], alarming=battery.get("tone") == "bad")

    def _show_map(self, data: _AnimalData) -> None:
        tag, dots = data.tag, []
        if tag.lat is not None and tag.lon is not None:
            dot = Dot(
                id=tag.id,
                lat=tag.lat,
                lon=tag.lon,
                state="silent" if tag.silent else tag.state or "unplaced",
                silent=tag.silent,
                awaiting_fence=tag.assignment is not None and not tag.fence_acked,
                trail=[(fix.lat, fix.lon) for fix in data.fixes],
            )
            dots.append(dot)
        view = MapView(
            now=data.now, dots=dots, in_view=len(dots), marks=data.events, has_demo=False
        )
        self._map.show(view, data.fences, data.fences[0].id if data.fences else None)

    def _show_health(self, health: list[HealthSummary]) -> None:
        activity = [(each.time, each.activity_mg) for each in health]
        rumination = [(each.time, _rumination_min_per_hour(each)) for each in health]
        mean = [(each.time, each.mean_temperature_c) for each in health]
        highest = [(each.time, each.max_temperature_c) for each in health]
        self._activity.show(charts.line_chart([charts.Line("Activity", BLUE, activity)]))
        self._rumination.show(charts.line_chart([charts.Line("Rumination", GREEN, rumination)]))
        temperatures = [charts.Line("Mean", AMBER, mean), charts.Line("Highest", RED, highest)]
        self._temperature.show(charts.line_chart(temperatures, scale=True))
        measured: list[charts.Points] = [activity, rumination, mean + highest]
        for section, points in zip(self._health_cards, measured, strict=True):
            section.set_visibility(any(value is not None for _, value in points))

    def _fit(self) -> None:
        if place := _track_box(self._data):
            self._map.fit(place)


def _load_animal(db: Database, monitors: HerdMonitors, tag_id: str) -> _AnimalData:
    tag = tags.get_tag(db, tag_id)
    fence = tag.assignment.fence if tag.assignment else None
    since = tag.last_seen - timedelta(days=1)  # so that a silent tag shows its last day
    fixes = received.list_fixes(db, tag_id, start=since, limit=_MAX_FIXES, newest_first=True)
    return _AnimalData(
        now=tag.now,
        tag=tag,
        fences=[] if fence is None else [fences.get_fence(db, fence)],
        fixes=fixes.items[::-1],
        events=received.list_events(db, tag_id, start=since, limit=_MAX_MARKS).items,
        hours=overview.list_hours(db, tag_id),
        health=received.list_health(db, tag_id, limit=_MAX_SUMMARIES, newest_first=True).items[
            ::-1
        ],
        undecoded=received.list_undecoded(db, tag_id, limit=_MAX_ROWS).items,
        in_herd=cow_cards.load_health(monitors, tag_id),
    )


def _list_row(tag: Tag, now: datetime) -> table.Row:
    return [
        table.animal_cell(tag.id),
        table.state_cell(tag),
        table.assignment_cell(tag),
        str(tag.cues_day),
        str(tag.breaches_day),
        table.battery_cell(tag),
        formatting.format_age(tag.last_seen, now),
    ]


def _track_box(data: _AnimalData) -> Box | None:
    """Return the box round the animal's track and its fence."""
    places = [(data.tag.lat, data.tag.lon), *((fix.lat, fix.lon) for fix in data.fixes)]
    spots = [Box(lat, lon, lat, lon) for lat, lon in places if lat is not None and lon is not None]
    return merge_boxes(spots + [bounding_box(fence.geometry) for fence in data.fences])


def _rumination_min_per_hour(summary: HealthSummary) -> float | None:
    if summary.rumination_min is None or not summary.period_min:
        return None
    return round(60 * summary.rumination_min / summary.period_min, 1)
