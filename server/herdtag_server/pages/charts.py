"""Charts, as ECharts options. They hold numbers and our own labels, and no user's text."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from nicegui import ui

from herdtag_server.pages.formatting import AMBER, GREEN, RED
from herdtag_server.store.clock import to_ms
from herdtag_server.store.models import Hour
from herdtag_server.store.reports import LOW_BATTERY_PERCENT

Options = dict[str, Any]
Points = Sequence[tuple[datetime, float | None]]

_TEXT = {"color": "#5f6b64", "fontFamily": "Roboto, sans-serif"}
# ECharts gives times in the viewer's zone, and each midnight its date.
_DATE = {"day": "{d} {MMM}", "month": "{d} {MMM}", "year": "{d} {MMM}", "hour": "{HH}:{mm}"}
_TIME_AXIS = {"type": "time", "axisLabel": {"hideOverlap": True, "formatter": _DATE}}
_COUNT_AXIS = {"minInterval": 1}
_GRID_LINE = {"lineStyle": {"color": "#eceee7"}}


class Line(NamedTuple):
    """A series in time. None leaves a gap."""

    name: str
    colour: str
    points: Points


class Chart(ui.echart):
    """A chart that is sent again only when it has changed."""

    def __init__(self) -> None:
        super().__init__({})

    def show(self, options: Options) -> None:
        """Draw these ECharts options."""
        if options != self.options:
            self.options.update(options)
            self.update()


def breach_chart(hours: Sequence[Hour], now: datetime) -> Options:
    """Return breaches by the hour."""
    day = _fill_day(hours, now)
    return _hour_chart(day, [_bar_series("Breaches", RED, [hour.breaches for hour in day])])


def cue_chart(hours: Sequence[Hour], now: datetime) -> Options:
    """Return bursts by the hour, split by whether the cow turned."""
    day = _fill_day(hours, now)
    turned = _bar_series("Turned the cow", GREEN, [hour.turns for hour in day])
    others = _bar_series("Others", "#f2b632", [max(hour.cues - hour.turns, 0) for hour in day])
    return _hour_chart(day, [turned, others])


def battery_chart(counts: Sequence[int]) -> Options:
    """Return the number of tags in each tenth of a full battery."""
    names = [f"{low}–{100 if low == 90 else low + 9}%" for low in range(0, 100, 10)]
    colours = [
        RED if low < LOW_BATTERY_PERCENT else AMBER if low < 2 * LOW_BATTERY_PERCENT else GREEN
        for low in range(0, 100, 10)
    ]
    bar = _bar_series("Tags", GREEN, counts) | {"colorBy": "data", "itemStyle": {}}
    return _chart({"type": "category", "data": names}, _COUNT_AXIS, [bar]) | {"color": colours}


def line_chart(series: Sequence[Line], **y_axis: object) -> Options:
    """Return lines against time."""
    drawn = [
        {
            "type": "line",
            "name": line.name,
            "color": line.colour,
            "symbolSize": 5,
            "showSymbol": len(line.points) < 30,
            "data": [[to_ms(time), value] for time, value in line.points],
        }
        for line in series
    ]
    return _chart(_TIME_AXIS, y_axis, drawn)


def _fill_day(hours: Sequence[Hour], now: datetime) -> list[Hour]:
    this_hour = now.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    starts = [this_hour - timedelta(hours=back) for back in reversed(range(25))]  # two in part
    reported = {hour.start: hour for hour in hours}
    return [reported.get(at) or Hour(start=at, breaches=0, cues=0, turns=0) for at in starts]


def _bar_series(name: str, colour: str, values: Sequence[int]) -> Options:
    style = {"color": colour}
    return {"type": "bar", "stack": "all", "name": name, "itemStyle": style, "data": list(values)}


def _hour_chart(day: Sequence[Hour], series: list[Options]) -> Options:
    starts_ms = [to_ms(hour.start) for hour in day]
    timed = [
        each | {"data": [[*point] for point in zip(starts_ms, each["data"], strict=True)]}
        for each in series
    ]
    return _chart(_TIME_AXIS, _COUNT_AXIS, timed)


def _chart(x_axis: Options, y_axis: Options, series: list[Options]) -> Options:
    plain = {"axisLine": {"lineStyle": {"color": "#8b958e"}}, "axisTick": {"show": False}}
    return {
        "animation": False,
        "textStyle": _TEXT,
        "grid": {"left": 4, "right": 12, "top": 30 if len(series) > 1 else 12, "bottom": 24},
        "legend": {"show": len(series) > 1, "top": 0, "right": 0, "itemWidth": 14},
        "tooltip": {"trigger": "axis", "renderMode": "richText", "confine": True},
        "xAxis": plain | x_axis,
        "yAxis": {"type": "value", "splitNumber": 4, "splitLine": _GRID_LINE} | y_axis,
        "series": series,
    }
