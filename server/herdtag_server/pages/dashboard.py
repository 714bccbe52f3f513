"""The herd's last 24 hours, and the tags that need attention."""

from typing import NamedTuple

from herdtag_server.pages import charts, formatting, table
from herdtag_server.pages.layout import AutoRefresh, page_frame
from herdtag_server.pages.widgets import (
    StatCard,
    add_exports_card,
    box,
    card,
    heading,
    note,
    simulated_badge,
)
from herdtag_server.store import overview, received
from herdtag_server.store.database import Database
from herdtag_server.store.models import Summary, Undecoded

_REFRESH_S = 3.0
_MAX_ROWS = 8


class _DashboardData(NamedTuple):
    summary: Summary
    undecoded: list[Undecoded]
    simulated: bool


async def build(db: Database) -> None:
    """Build the page."""

    def load() -> _DashboardData:
        undecoded = received.list_undecoded(db, limit=_MAX_ROWS).items
        return _DashboardData(overview.get_summary(db), undecoded, False)

    with page_frame(db, "Dashboard"):
        await AutoRefresh(load, _Dashboard().show, _REFRESH_S).refresh()


class _Dashboard:
    def __init__(self) -> None:
        with box("top"):
            heading("The last 24 hours", 1)
            self._simulated = simulated_badge()
            self._clock = note().classes("aside")
        with box("figures"):
            self._tags, self._escaped = StatCard("Tags"), StatCard("Escaped now")
            self._breaches, self._cues = StatCard("Breaches"), StatCard("Cues")
            self._turned, self._silent = StatCard("Cues that turned"), StatCard("Silent tags")
        with card("Breaches", "By the hour, in UTC"):
            self._breach_chart = charts.Chart()
        with card("Cues", "Bursts of sound by the hour, in UTC"):
            self._cue_chart = charts.Chart()
        with card("Cue dose", "The animals nearest to a welfare cap"):
            self._doses = table.Table("Tag", "Last hour", "Last 24 h", empty="No cues.")
        with card("Battery", "Tags by charge, and the lowest"):
            self._battery_chart = charts.Chart().classes("short")
            self._batteries = table.Table("Tag", "Battery", "Last heard")
        with card("Silent tags", "Those that have missed three routine reports"):
            self._silences = table.Table("Tag", "Battery", "Last heard", empty="None is silent.")
        with card("Undecoded payloads"):
            self._undecoded_count = note()
            columns = ("Tag", "When", "Port", "Payload", "Fault")
            self._undecoded = table.Table(*columns, empty="None.", wide_only=["When", "Port"])
        add_exports_card()

    def show(self, herd: _DashboardData) -> None:
        summary, now = herd.summary, herd.summary.now
        self._simulated.set_visibility(summary.simulated)
        self._clock.text = f"Up to {formatting.format_time(now)}"
        self._show_figures(summary)
        self._breach_chart.show(charts.breach_chart(summary.hours, now))
        self._cue_chart.show(charts.cue_chart(summary.hours, now))
        self._battery_chart.show(charts.battery_chart(summary.batteries))
        self._doses.show(
            [
                [
                    table.animal_cell(tag.id),
                    table.dose_cell(tag.cues_hour, summary.cap_hour),
                    table.dose_cell(tag.cues_day, summary.cap_day),
                ]
                for tag in summary.most_cued[:_MAX_ROWS]
            ]
        )
        for rows, tags in (
            (self._batteries, summary.lowest_batteries[: _MAX_ROWS // 2]),
            (self._silences, summary.longest_silent[:_MAX_ROWS]),
        ):
            rows.show(
                [
                    [
                        table.animal_cell(t.id),
                        table.battery_cell(t),
                        formatting.format_age(t.last_seen, now),
                    ]
                    for t in tags
                ]
            )
        self._undecoded_count.text = (
            f"{summary.undecoded:,} kept, newest first" if herd.undecoded else ""
        )
        self._undecoded.show(
            [
                [table.animal_cell(each.tag), *table.undecoded_cells(each, now)]
                for each in herd.undecoded
            ]
        )

    def _show_figures(self, summary: Summary) -> None:
        newest, states, tags = summary.newest, summary.states, summary.tags
        heard = (
            f"Last heard {formatting.format_age(newest, summary.now)}"
            if newest
            else "None has reported"
        )
        self._tags.show(f"{tags:,}", heard)
        escaped = states.get("escaped", 0)
        near = f"{states.get('warning', 0):,} in a warning zone"
        self._escaped.show(f"{escaped:,}", near, alarming=escaped > 0)
        for figure, total in ((self._breaches, summary.breaches), (self._cues, summary.cues)):
            figure.show(f"{total:,}", f"{total / tags:.1f} an animal" if tags else "")
        turned = f"{summary.turns:,} of {summary.cues:,}"
        self._turned.show(formatting.format_percent(summary.turns, summary.cues), turned)
        silent = summary.silent
        self._silent.show(f"{silent:,}", f"of {tags:,}", alarming=silent > 0)
