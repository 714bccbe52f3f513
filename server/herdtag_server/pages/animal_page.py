"""One animal's page: its state, track, events, cues, health and battery."""

from datetime import timedelta
from typing import NamedTuple

from nicegui import run, ui

from herdtag.words import counted
from herdtag_server.pages import charts, cow_cards, formatting, table
from herdtag_server.pages.events import EventList
from herdtag_server.pages.exports_card import ExportsCard
from herdtag_server.pages.formatting import AMBER, BLUE, GREEN, RED
from herdtag_server.pages.herd_map import HerdMap
from herdtag_server.pages.layout import AutoRefresh, page_frame
from herdtag_server.pages.widgets import StatCard, box, card, heading, note, simulated_badge
from herdtag_server.social.models import CowInHerd
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store import exports, fences, overview, received, storage_faults, tags
from herdtag_server.store.database import Database, NotFoundError
from herdtag_server.store.models import (
    Dot,
    Event,
    Fence,
    Fix,
    HealthSummary,
    Hour,
    MapView,
    Tag,
    Undecoded,
)
from herdtag_server.store.shapes import Box, bounding_box, merge_boxes

_REFRESH_S = 3.0
_MAX_FIXES = 288  # a day of routine reports
_MAX_MARKS = 100
_MAX_SUMMARIES = 168
_MAX_ROWS = 8


class _AnimalData(NamedTuple):
    tag: Tag
    fences: list[Fence]  # the one that it is assigned, and the one that it holds
    fixes: list[Fix]  # oldest first
    events: list[Event]  # newest first
    hours: list[Hour]
    health: list[HealthSummary]
    undecoded: list[Undecoded]
    in_herd: CowInHerd | None
    empty_exports: list[exports.ExportName]


async def build(db: Database, monitors: HerdMonitors, tag_id: str) -> None:
    """Build the page."""
    try:
        data = await run.io_bound(_load_animal, db, monitors, tag_id)
    except NotFoundError as error:
        ui.context.client.status_code = 404
        about = formatting.format_error(error)
        with page_frame(db, "Animals", "No such tag"), card("No such tag", about, "whole"):
            ui.link("All animals", "/animals")
        return
    with page_frame(db, "Animals", tag_id):
        await _AnimalPage(db, monitors, data).events.refresh()


class _AnimalPage:
    def __init__(self, db: Database, monitors: HerdMonitors, data: _AnimalData) -> None:
        tag = data.tag
        with box("top"):
            heading(tag.id, 1)
            self._simulated = simulated_badge()
            network = {"ttn": "The Things Stack", "chirpstack": "ChirpStack"}[tag.network]
            note(" · ".join(filter(None, [network, tag.application, tag.dev_eui]))).classes("aside")
        self._fault = ui.label().classes("fault whole")
        self._redated = ui.label().classes("caution whole")
        with box("figures"):
            self._state = StatCard("State", is_text=True)
            self._fence = StatCard("Fence", is_text=True)
            self._settings = StatCard("Settings", is_text=True)
            self._cues, self._turned = StatCard("Cues, 24 h"), StatCard("Cues that turned")
            self._shams = StatCard("Shams that turned")
            self._breaches, self._battery = StatCard("Breaches, 24 h"), StatCard("Battery")
        self._level = cow_cards.HealthCard(tag.id)
        with box("card map whole"):
            self._map = HerdMap(db.settings.tiles, _track_box(data))
        with card("Events", classes="whole"):
            self.events = EventList(db, tag.id, rows=_MAX_ROWS)
        with card("Cues", "Bursts of sound by the hour"):
            self._cue_chart = charts.Chart()
            heading("Battery, %")
            self._battery_chart = charts.Chart().classes("short")
        with card("Latest reports", "Those of its last day that told of cues or a crossing"):
            self._reports = table.Table("When", "Report", "New cues", empty="None.")
        with card("Activity", "Mean acceleration in thousandths of g") as activity:
            self._activity = charts.Chart()
        with card("Rumination", "Minutes an hour") as rumination:
            self._rumination = charts.Chart()
        with card("Ear temperature", "°C") as temperature:
            self._temperature = charts.Chart()
        self._health_cards = activity, rumination, temperature
        with card("Undecoded payloads") as self._undecoded_card:
            self._undecoded = table.Table("When", "Port", "Payload", "Fault", wide_only=["Port"])
        self._exports = ExportsCard(tag.id)
        self._show(data)
        AutoRefresh(lambda: _load_animal(db, monitors, tag.id), self._show, _REFRESH_S)
        self._map.on("moved", lambda: self._show_map(self._data), args=[])
        self._map.on("fit", self._fit)

    def _show(self, data: _AnimalData) -> None:
        self._data = data
        self._simulated.set_visibility(data.tag.simulated)
        self._fault.text = f"Storage fault. {storage_faults.ADVICE}" * data.tag.storage_fault
        redated = sum(fix.implausible_time for fix in data.fixes)
        self._redated.text = (
            f"Dated by arrival: {counted(redated, 'position')} whose own time could not be right."
        ) * bool(redated)
        self._show_figures(data)
        self._show_map(data)
        self._show_health(data.health)
        self._level.show(data.in_herd)
        self._cue_chart.show(charts.cue_chart(data.hours, data.tag.now))
        charge = charts.Line("Battery", GREEN, [(fix.time, fix.battery) for fix in data.fixes])
        self._battery_chart.show(charts.line_chart([charge], min=0, max=100, splitNumber=2))
        self._reports.show(
            [
                [
                    table.time_cell(each.time, formatting.format_labels(each)),
                    table.event_cell(each),
                    str(each.cues),
                ]
                for each in data.events[:_MAX_ROWS]
            ]
        )
        self._undecoded.show([table.undecoded_cells(each) for each in data.undecoded])
        self._undecoded_card.set_visibility(bool(data.undecoded))
        self._exports.show(data.empty_exports)

    def _show_figures(self, data: _AnimalData) -> None:
        tag = data.tag
        state = table.state_cell(tag)
        self._state.show(
            f"{state['text']} {state.get('note', '') * tag.silent}".strip(),
            f"Last heard {formatting.format_age(tag.last_seen, tag.now)}",
            tag.silent or tag.storage_fault or tag.state == "escaped",
        )
        fence, settings = table.fence_cell(tag), table.settings_cell(tag)
        self._fence.show(fence["text"], fence["note"], fence["tone"] == "bad")
        if tag.settings:
            self._settings.show(
                settings["text"], tag.settings.controller, settings["tone"] == "bad"
            )
        else:
            self._settings.show("")
        self._cues.show(
            f"{tag.cues_day} of {tag.cap_day}",
            f"{tag.cues_hour} of {tag.cap_hour} in an hour",
            tag.cues_day >= tag.cap_day or tag.cues_hour >= tag.cap_hour,
        )
        self._turned.show(*formatting.format_turned(tag.cues_day, tag.turns_day, tag.trial))
        self._shams.show(*formatting.format_shams(tag.trial))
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
                state=overview.shown_state(tag.state, tag.silent, tag.storage_fault),
                silent=tag.silent,
                storage_fault=tag.storage_fault,
                awaiting_fence=tag.assignment is not None and not tag.fence_acked,
                simulated=tag.simulated,
                trail=[(fix.lat, fix.lon) for fix in data.fixes],
            )
            dots.append(dot)
        marks = [event for event in data.events if event.placed]
        view = MapView(now=tag.now, dots=dots, in_view=len(dots), marks=marks, has_demo=False)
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
    since = tag.last_seen - timedelta(days=1)  # so that a silent tag shows its last day
    fixes = received.list_fixes(db, tag_id, start=since, limit=_MAX_FIXES, newest_first=True)
    return _AnimalData(
        tag=tag,
        fences=_load_fences(db, tag),
        fixes=[fix for fix in fixes.items[::-1] if tag.simulated or not fix.simulated],
        events=received.list_events(db, tag_id, start=since, limit=_MAX_MARKS).items,
        hours=overview.list_hours(db, tag_id),
        health=received.list_health(db, tag_id, limit=_MAX_SUMMARIES, newest_first=True).items[
            ::-1
        ],
        undecoded=received.list_undecoded(db, tag_id, limit=_MAX_ROWS).items,
        in_herd=cow_cards.load_health(monitors, tag_id),
        empty_exports=exports.list_empty_exports(db, tag_id),
    )


def _load_fences(db: Database, tag: Tag) -> list[Fence]:
    """Return a tag's fences, without the old lines that only other tags hold."""
    ids = (tag.assignment.fence if tag.assignment else None, tag.held_fence)
    found = [fences.get_fence(db, each) for each in dict.fromkeys(ids) if each is not None]
    is_up_to_date = tag.fence_acked and not (tag.assignment and tag.assignment.earlier_shape)
    for fence in found:
        if is_up_to_date or fence.id != tag.held_fence:
            fence.still_held = []
        if not is_up_to_date:
            fence.tags_acked = 0
    return found


def _track_box(data: _AnimalData) -> Box | None:
    """Return the box round the animal's track and its fence."""
    places = [(data.tag.lat, data.tag.lon), *((fix.lat, fix.lon) for fix in data.fixes)]
    spots = [Box(lat, lon, lat, lon) for lat, lon in places if lat is not None and lon is not None]
    return merge_boxes(spots + [bounding_box(fence.geometry) for fence in data.fences])


def _rumination_min_per_hour(summary: HealthSummary) -> float | None:
    if summary.rumination_min is None or not summary.period_min:
        return None
    return round(60 * summary.rumination_min / summary.period_min, 1)
