"""A herd's social graph, and beside it the herd's alerts and the cow that is picked."""

from datetime import timedelta
from functools import partial
from typing import NamedTuple

from nicegui import ui
from nicegui.events import ValueChangeEventArguments

from herdtag.errors import InputError
from herdtag.social.health.herd_statistics import MIN_COWS
from herdtag.words import counted
from herdtag_server.pages import formatting, table
from herdtag_server.pages.cow_cards import CowCard, MetricRow
from herdtag_server.pages.layout import AutoRefresh, page_frame
from herdtag_server.pages.widgets import box, button, card, heading, note
from herdtag_server.social import views
from herdtag_server.social.commands import CommandQueue, Condition
from herdtag_server.social.models import CAVEAT, Alert, CowInHerd, HerdGraph
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store.clock import to_ms
from herdtag_server.store.database import Database

_REFRESH_S = 1.0
_TIMEOUT_S = 0.03  # what is not ready by then is shown at the next refresh
_MAX_COWS, _MAX_ALERTS, _MAX_HERDS = 300, 20, 200
_MIN_WEIGHT = 0.02  # ties under the backbone's shape the layout, so that none comes with a jolt
_CONTROLS: dict[Condition, str] = {
    "ill": "Random ill",
    "lame": "Random lame",
    "oestrus": "Random oestrus",
    "healthy": "All well",
}

_UNPLACED_AFTER = timedelta(hours=1)


class _GraphData(NamedTuple):
    herds: dict[str, str]  # ids and names
    graph: HerdGraph | None
    alerts: list[Alert]
    picked: CowInHerd | None


async def build(
    db: Database, monitors: HerdMonitors, commands: CommandQueue, tag_id: str | None
) -> None:
    """Build the page. With `tag_id` it opens on that cow's herd, with the cow picked."""
    with page_frame(db, "Social graph", layout="map-page social-page"):
        page = _SocialPage(db, monitors, commands, tag_id)
    await page.auto_refresh.refresh()


class _SocialPage:
    def __init__(
        self, db: Database, monitors: HerdMonitors, commands: CommandQueue, picked: str | None
    ) -> None:
        self._db, self._monitors, self._commands = db, monitors, commands
        self._herd: str | None = (
            None  # chosen by the user; otherwise the picked cow's, or the largest
        )
        self._shown: str | None = None
        self._picked = picked
        self._listed: list[str] = []
        self._sociogram = _Sociogram()
        with box("panel", "aside"):
            self._cow = CowCard(partial(self._pick, None))
            self._add_herd_card()
            self._add_controls()
            with card("Health", CAVEAT):
                self._alerts = table.Table("Cow", "Level", "Suspected")
                self._no_alerts = note()
        self.auto_refresh = AutoRefresh(self._load, self._show, _REFRESH_S)
        self._sociogram.on("pick", lambda event: self._pick(event.args["id"]))
        self._alerts.on("pick", lambda event: self._pick_listed(event.args))

    def _add_herd_card(self) -> None:
        with box("card herd", "section"):
            self._name = heading("Herd")
            self._chooser = ui.select({}, label="Herd", on_change=self._choose)
            self._chooser.props("outlined dense options-dense")
            self._totals, self._method = MetricRow(), note()

    def _add_controls(self) -> None:
        about = "The demo picks the cow. The server learns which only from its tag's uplinks."
        with card("Demo", about) as self._controls, box("buttons"):
            for condition, name in _CONTROLS.items():
                button(name, partial(self._command, condition))

    def _load(self) -> _GraphData:
        herds, picked = self._monitors.list_herds(), self._picked
        if not herds:
            return _GraphData({}, None, [], None)
        chosen = (herd for herd in herds if herd.id == self._herd)
        picked_herds = (herd for herd in herds if picked and picked in herd.tags.values())
        herd = next(picked_herds, None) or next(chosen, herds[0])
        status = self._monitors.get_status(herd, _TIMEOUT_S)
        offered = [*herds[:_MAX_HERDS], herd]
        return _GraphData(
            {each.id: f"{each.name} · {counted(len(each.tags), 'cow')}" for each in offered},
            views.build_graph(status, self._db.settings.social, _MIN_WEIGHT, _MAX_COWS),
            views.build_alerts(status).alerts,
            views.describe_cow(status, picked) if picked else None,
        )

    def _show(self, data: _GraphData) -> None:
        graph = data.graph
        self._sociogram.show(graph, self._picked, _notice(graph))
        self._cow.show(data.picked)
        self._show_herd(data)
        self._show_alerts(data)
        is_real = graph is not None and not graph.herd.simulated
        self._controls.set_visibility(self._commands.is_polled and not is_real)

    def _show_herd(self, data: _GraphData) -> None:
        graph = data.graph
        self._shown = graph.herd.id if graph else None
        if self._picked:
            self._herd = self._shown  # so that closing the cow's card does not leave its herd
        self._name.text = data.herds[self._shown] if self._shown else "No herd yet"
        self._chooser.set_visibility(len(data.herds) > 1)
        if (data.herds, self._shown) != (self._chooser.options, self._chooser.value):
            self._chooser.set_options(data.herds, value=self._shown)
        totals = graph.totals if graph else None
        self._method.text = formatting.describe_graph_method(totals) if totals else ""
        self._totals.show(formatting.format_herd_metrics(totals) if totals else [])

    def _show_alerts(self, data: _GraphData) -> None:
        listed = data.alerts[:_MAX_ALERTS]
        self._listed = [alert.tag for alert in listed]
        rows: list[table.Row] = [
            [
                {"text": alert.tag, "pick": n},
                {"text": alert.level.capitalize(), "tone": _tone(alert)},
                formatting.format_suspected(alert),
            ]
            for n, alert in enumerate(listed)
        ]
        cows = data.graph.cows if data.graph else []
        for cow in [cow for cow in cows if cow.collar in ("still", "transport")][:_MAX_ALERTS]:
            state: table.Cell = {"text": formatting.format_level(cow), "tone": "waiting"}
            rows.append([{"text": cow.id, "pick": len(self._listed)}, state, ""])
            self._listed.append(cow.id)
        is_listed = self._picked in self._listed
        self._alerts.show(rows, self._listed.index(self._picked or "") if is_listed else None)
        self._no_alerts.text = _alerts_footnote(data)

    async def _pick(self, tag_id: str | None) -> None:
        self._picked = tag_id
        await self.auto_refresh.refresh()

    async def _pick_listed(self, row: int) -> None:
        if row < len(self._listed):  # the list may have changed on the way
            await self._pick(self._listed[row])
            self._cow.scroll_to()

    async def _choose(self, event: ValueChangeEventArguments[str | None]) -> None:
        if event.value not in (self._shown, None):
            self._herd = event.value
            await self._pick(None)

    def _command(self, condition: Condition) -> None:
        try:
            self._commands.put(condition)
        except InputError as error:
            ui.notify(formatting.format_error(error), type="negative")
            return
        is_cure = condition == "healthy"
        ui.notify(
            "Sent. Rings fade over some hours."
            if is_cure
            else "Sent. Watch for a cow's alert ring."
        )


class _Sociogram(
    ui.element, component="sociogram.js", dependencies=["sociogram_layout.js", "local_time.js"]
):
    """Sends data for sociogram.js to draw. Emits `pick` with the `id` of a cow, or None."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn: dict[str, object] = {"cows": [], "ties": []}
        self._version = 0  # the layout moves on only when this does
        self.props["graph"] = {**self._drawn, "version": 0}

    def show(self, graph: HerdGraph | None, picked: str | None, notice: str) -> None:
        """Send whatever has changed."""
        drawn = _serialise_graph(graph) if graph else {"cows": [], "ties": []}
        self._version += drawn != self._drawn
        self._drawn = drawn
        whole = {**drawn, "version": self._version, "notice": notice}
        if (whole, picked) != (self.props["graph"], self.props.get("picked")):
            self.props.update(graph=whole, picked=picked)


def _tone(alert: Alert) -> table.Tone:
    return "bad" if alert.level == "alert" else "waiting"


def _notice(graph: HerdGraph | None) -> str:
    if graph is None:
        return "No tag has reported a position yet. Try: herdtag demo herd=social"
    if graph.catching_up == 0:
        return "Starting. The first time, this compiles for some seconds."
    if graph.catching_up is not None:
        return f"Reading the stored reports: {graph.catching_up:.0%}"
    return "" if graph.time else "The graph starts after each tag's next report or two."


def _alerts_footnote(data: _GraphData) -> str:
    if data.graph is None or data.graph.time is None:
        return ""
    if data.graph.herd.cows < MIN_COWS:
        return f"Each cow is compared with its herd, which takes at least {MIN_COWS} cows."
    if (more := len(data.alerts) - _MAX_ALERTS) > 0:
        return f"And {more:,} more."
    return "" if data.alerts else "No cow is on watch or alert."


def _serialise_graph(graph: HerdGraph) -> dict[str, object]:
    place, time = {cow.id: n for n, cow in enumerate(graph.cows)}, graph.time
    is_sample = 0 < len(graph.cows) < graph.herd.cows and graph.catching_up is None
    return {
        "herd": graph.herd.id,
        "timeMs": time and to_ms(time),
        "sample": f"{len(graph.cows):,} of {graph.herd.cows:,} cows · " * is_sample,
        "simulated": graph.herd.simulated,
        "cows": [
            {
                **cow.model_dump(include={"id", "strength", "community", "level"}),
                "alone": cow.community_size == 1,
                "unplaced": not (cow.placed and time and time - cow.placed < _UNPLACED_AFTER),
                "metrics": [
                    ("Health", formatting.format_level(cow)),
                    *formatting.format_cow_metrics(cow),
                ],
            }
            for cow in graph.cows
        ],
        "ties": [[place[tie.a], place[tie.b], tie.weight, tie.backbone] for tie in graph.ties],
    }
