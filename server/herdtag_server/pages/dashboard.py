"""The herd's last 24 hours, and the tags that need attention."""

from datetime import timedelta
from typing import NamedTuple

from nicegui import ui

from herdtag.words import counted
from herdtag_server.pages import charts, formatting, table
from herdtag_server.pages.exports_card import ExportsCard
from herdtag_server.pages.formatting import events_path
from herdtag_server.pages.layout import AutoRefresh, page_frame
from herdtag_server.pages.widgets import (
    StatCard,
    TimeNote,
    box,
    card,
    heading,
    note,
    simulated_badge,
)
from herdtag_server.store import exports, history, overview, received, tags
from herdtag_server.store.database import Database
from herdtag_server.store.models import Entry, Summary, Tag, Undecoded

_REFRESH_S = 3.0
_MAX_ROWS = 8


class _DashboardData(NamedTuple):
    summary: Summary
    escaped: list[Tag]
    faulty: list[Tag]
    dropped: list[Entry]
    undecoded: list[Undecoded]
    empty_exports: list[exports.ExportName]
    is_mixed: bool  # of real tags and the demo's


async def build(db: Database) -> None:
    """Build the page."""
    with page_frame(db, "Dashboard"):
        await AutoRefresh(lambda: _load(db), _Dashboard().show, _REFRESH_S).refresh()


def _load(db: Database) -> _DashboardData:
    summary, escaped, faulty = overview.get_summary(db), [], []
    if summary.states.get("escaped"):
        escaped = tags.list_tags(db, limit=_MAX_ROWS, state="escaped").items
    if summary.storage_faults:
        faulty = tags.list_tags(db, limit=_MAX_ROWS, state="storage_fault").items
    since = summary.now - timedelta(days=1)
    return _DashboardData(
        summary,
        escaped,
        faulty,
        history.list_history(db, ["downlink_failed"], start=since, limit=_MAX_ROWS).items,
        received.list_undecoded(db, limit=_MAX_ROWS).items,
        exports.list_empty_exports(db),
        summary.simulated and len(tags.get_clocks(db).in_use) > 1,
    )


class _Dashboard:
    def __init__(self) -> None:
        with box("top"):
            heading("The last 24 hours", 1)
            self._simulated = simulated_badge()
            self._clock = TimeNote().classes("aside")
        self._redated = ui.label().classes("caution whole")
        with box("figures"):
            self._escaped = StatCard("Escaped now", events_path("escapes", ongoing=True))
            self._faults = StatCard("Storage faults", events_path("faults", ongoing=True))
            self._silent = StatCard("Silent tags", events_path("silences", ongoing=True))
            self._health = StatCard("Health alerts", events_path("health", ongoing=True))
            self._low = StatCard("Low batteries", events_path("batteries", ongoing=True))
            self._breaches = StatCard("Breaches", events_path("escapes"))
            self._tags = StatCard("Tags", "/animals")
            self._cues = StatCard("Cues", "/animals?sort=cues_day")
            self._turned, self._shams = StatCard("Cues that turned"), StatCard("Shams that turned")
        with card("Escaped now", classes="whole") as self._escapes_card:
            self._escapes = table.Table("Tag", "State", "Fence", "Last heard")
            self._more_escapes = ui.link("All the escaped", "/animals?state=escaped")
        about = "These tags may sound no cues, and so not hold their cows. Replace them"
        with card("Storage faults", about, "whole") as self._faults_card:
            self._faulty = table.Table("Tag", "State", "Fence", "Last heard")
            self._more_faults = ui.link("All with a storage fault", "/animals?state=storage_fault")
        with card(
            "Dropped downlinks", "The network did not send these", "whole"
        ) as self._drops_card:
            self._drops = table.Table("When", "Tag", "Why")
            ui.link("All dropped downlinks", events_path("downlinks"))
        with card("Breaches", "By the hour"):
            self._breach_chart = charts.Chart()
        with card("Cues", "Bursts of sound by the hour"):
            self._cue_chart = charts.Chart()
        with card("Cue dose", "The animals nearest to a welfare cap"):
            self._doses = table.Table("Tag", "Last hour", "Last 24 h", empty="No cues.")
        with card("Battery", "Tags by charge, and the lowest"):
            self._battery_chart = charts.Chart().classes("short")
            self._batteries = table.Table("Tag", "Battery", "Last heard")
        with card("Silent tags", "Those that have missed three routine reports"):
            columns = ("Tag", "State", "Battery", "Last heard")
            self._silences = table.Table(*columns, empty="None is silent.")
        with card("Undecoded payloads"):
            self._undecoded_count = note()
            self._undecoded = table.Table(
                "Tag", "When", "Port", "Payload", "Fault", empty="None.", wide_only=["When", "Port"]
            )
        self._exports = ExportsCard()

    def show(self, herd: _DashboardData) -> None:
        summary, now = herd.summary, herd.summary.now
        self._simulated.set_visibility(summary.simulated)
        self._clock.show("Up to", now)
        self._redated.text = (
            f"Dated by arrival: {counted(summary.implausible_times, 'uplink')} whose own time "
            "could not be right. Check the clocks of the network server and its gateways."
        ) * bool(summary.implausible_times)
        self._show_figures(summary, herd.is_mixed)
        self._show_troubles(herd)
        self._breach_chart.show(charts.breach_chart(summary.hours, now))
        self._cue_chart.show(charts.cue_chart(summary.hours, now))
        self._battery_chart.show(charts.battery_chart(summary.batteries))
        self._doses.show(
            [
                [
                    table.animal_cell(tag.id),
                    table.dose_cell(tag.cues_hour, tag.cap_hour),
                    table.dose_cell(tag.cues_day, tag.cap_day),
                ]
                for tag in summary.most_cued[:_MAX_ROWS]
            ]
        )
        self._batteries.show(
            [
                [table.animal_cell(tag.id), table.battery_cell(tag), table.heard_cell(tag)]
                for tag in summary.lowest_batteries[: _MAX_ROWS // 2]
            ]
        )
        self._exports.show(herd.empty_exports)

    def _show_troubles(self, herd: _DashboardData) -> None:
        summary = herd.summary
        self._escapes_card.set_visibility(bool(herd.escaped))
        self._escapes.show([_tag_row(tag, table.fence_cell(tag)) for tag in herd.escaped])
        self._more_escapes.set_visibility(summary.states.get("escaped", 0) > len(herd.escaped))
        self._faults_card.set_visibility(bool(herd.faulty))
        self._faulty.show([_tag_row(tag, table.fence_cell(tag)) for tag in herd.faulty])
        self._more_faults.set_visibility(summary.storage_faults > len(herd.faulty))
        self._silences.show(
            [_tag_row(tag, table.battery_cell(tag)) for tag in summary.longest_silent[:_MAX_ROWS]]
        )
        self._drops_card.set_visibility(bool(herd.dropped))
        self._drops.show(
            [
                [table.time_cell(each.time), table.animal_cell(each.tag), each.detail]
                for each in herd.dropped
            ]
        )
        self._undecoded_count.text = (
            f"{summary.undecoded:,} kept, newest first" if herd.undecoded else ""
        )
        self._undecoded.show(
            [[table.animal_cell(each.tag), *table.undecoded_cells(each)] for each in herd.undecoded]
        )

    def _show_figures(self, summary: Summary, is_mixed: bool) -> None:
        newest, states, tag_count = summary.newest, summary.states, summary.tags
        heard = (
            f"Last heard {formatting.format_age(newest, summary.now)}"
            if newest
            else "None has reported"
        )
        self._tags.show(f"{tag_count:,}", heard)
        escaped = states.get("escaped", 0)
        near = f"{states.get('warning', 0):,} in a warning zone"
        self._escaped.show(f"{escaped:,}", near, alarming=escaped > 0)
        for figure, count in (
            (self._faults, summary.storage_faults),
            (self._silent, summary.silent),
            (self._health, summary.health_alerts),
            (self._low, summary.low_batteries),
        ):
            figure.show(f"{count:,}", f"of {tag_count:,}", alarming=count > 0)
        for figure, total in ((self._breaches, summary.breaches), (self._cues, summary.cues)):
            mean = f"{total / tag_count:.1f} an animal" if tag_count else ""
            figure.show(f"{total:,}", "Real tags only" if is_mixed else mean)
        self._turned.show(*formatting.format_turned(summary.cues, summary.turns, summary.trial))
        self._shams.show(*formatting.format_shams(summary.trial))


def _tag_row(tag: Tag, about: table.Cell) -> table.Row:
    return [table.tag_cell(tag), table.state_cell(tag), about, table.heard_cell(tag)]
