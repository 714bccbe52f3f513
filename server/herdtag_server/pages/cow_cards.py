"""Cards that show one cow's health and ties, on the social graph's page and the animal's own."""

import math
from collections.abc import Callable, Sequence

from nicegui import ui

from herdtag.social.health.herd_statistics import MIN_COWS
from herdtag_server.pages import charts, formatting, table
from herdtag_server.pages.formatting import GREEN
from herdtag_server.pages.widgets import TimeNote, box, heading, note
from herdtag_server.social import views
from herdtag_server.social.models import CAVEAT, Alert, CowInHerd, Strength
from herdtag_server.social.monitors import HerdMonitors

_MAX_TIES = 5
_WARM_UP_TICKS = 6
_GREY = "#b4bcb5"

_TIMEOUT_S = 0.1


class MetricRow:
    """A row of small named values."""

    def __init__(self) -> None:
        self._row = box("numbers")
        self._shown: Sequence[tuple[str, str]] = ()

    def show(self, values: Sequence[tuple[str, str]]) -> None:
        """Show each (name, value)."""
        if values != self._shown:
            self._shown = values
            with self._row.clear():
                for name, value in values:
                    with box("number"):
                        ui.label(value).classes("value")
                        note(name)


class _AlertReasons:
    """What the model suspects, and why. Hidden while the cow's level is normal."""

    def __init__(self) -> None:
        self._box = box("reasons")
        self._box.set_visibility(False)
        self._shown: Alert | None = None

    def show(self, alert: Alert | None) -> None:
        """Show an alert, or with None, nothing."""
        if alert == self._shown:
            return
        self._shown = alert
        self._box.clear()
        if alert:
            with self._box.classes(replace=f"reasons {alert.level}"):
                suspicion = formatting.format_suspected(alert).lower()
                ui.label(f"{alert.level.capitalize()}: {suspicion}").classes("verdict")
                TimeNote().show("Since", alert.since)
                with ui.element("ul"):
                    for reason in alert.reasons:
                        with ui.element("li"):
                            ui.label(formatting.format_reason(reason))
        self._box.set_visibility(alert is not None)


class CowCard:
    """The sidebar's card for the picked cow. Hidden until a cow is shown."""

    def __init__(self, on_close: Callable[[], object]) -> None:
        with box("card picked-cow", "section") as self._card:
            with box("top"):
                self._name = heading("")
                self._link = ui.link("Animal page")
                ui.button(icon="close", color=None, on_click=on_close).props(
                    "flat dense aria-label=Close"
                )
            self._state = TimeNote()
            self._reasons, self._caveat, self._numbers = _AlertReasons(), note(CAVEAT), MetricRow()
            note("The cow's strength over 24 h, and the herd's median in grey")
            self._sparkline = charts.Chart().classes("sparkline")
            self._ties = table.Table("Closest to", "Time together", empty="This cow has no ties.")
        self._card.set_visibility(False)

    def scroll_to(self) -> None:
        """Bring it into view, as after a pick from further down the sidebar."""
        ui.run_javascript(f"getHtmlElement({self._card.id}).scrollIntoView({{block: 'nearest'}})")

    def show(self, info: CowInHerd | None) -> None:
        """Show a cow, or hide the card if none is known."""
        self._card.set_visibility(bool(info and info.cow))
        if not (info and (cow := info.cow)):
            return
        self._name.text, self._link.props["href"] = cow.id, formatting.animal_path(cow.id)
        has_state = not info.alert or cow.collar != "worn"
        state = f"Health: {formatting.format_level(cow).lower()}. " if has_state else ""
        if cow.placed == info.time:
            self._state.show(state)
        else:
            self._state.show(state + ("Last placed" if cow.placed else "No position."), cow.placed)
        self._reasons.show(info.alert)
        self._caveat.set_visibility(info.alert is not None)
        self._numbers.show(formatting.format_cow_metrics(cow))
        self._sparkline.show(_sparkline(info.strengths))
        self._ties.show(
            [
                [table.animal_cell(tie.b), {"text": f"{tie.weight:.0%}", "meter": tie.weight}]
                for tie in info.ties[:_MAX_TIES]
            ]
        )


def load_health(monitors: HerdMonitors, tag_id: str) -> CowInHerd | None:
    """Return what is known of a cow, if it has a herd to be compared with."""
    herd = monitors.find_herd_of(tag_id)
    if herd is None or len(herd.tags) < MIN_COWS:
        return None
    return views.describe_cow(monitors.get_status(herd, _TIMEOUT_S), tag_id, with_trend=False)


class HealthCard:
    """The health level on an animal's page. Hidden for a cow that has no herd."""

    def __init__(self, tag_id: str) -> None:
        with box("card whole health", "section") as self._card:
            with box("top"):
                self._level = heading("")
                ui.link("In the social graph", formatting.social_path(tag_id)).classes("aside")
            self._reasons = _AlertReasons()
            note(CAVEAT)

    def show(self, info: CowInHerd | None) -> None:
        """Show the cow's level and its reasons, or with None, hide the card."""
        self._card.set_visibility(info is not None)
        if info:
            level = formatting.format_level(info.cow) if info.cow else "not known yet"
            self._level.text = f"Health: {level.lower()}"
            self._reasons.show(info.alert)


def _sparkline(strengths: Sequence[Strength]) -> charts.Options:
    herd = charts.Line("Herd", _GREY, [(each.time, each.herd_median) for each in strengths])
    own = charts.Line("This cow", GREEN, [(each.time, each.strength) for each in strengths])
    options = charts.line_chart([herd, own], min=0, splitNumber=2)
    # A herd's first ticks can be far above the rest, and would flatten it.
    settled = strengths[_WARM_UP_TICKS:] or strengths
    highest = max((max(each.strength or 0, each.herd_median) for each in settled), default=0)
    options["yAxis"]["max"] = math.ceil(highest) if highest > 1 else None
    options["legend"]["show"], options["grid"]["top"] = False, 8
    options["xAxis"]["splitNumber"] = 4
    return options
