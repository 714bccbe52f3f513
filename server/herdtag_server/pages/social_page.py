"""A herd's social graph, and beside it its alerts and the cow that is picked."""

from functools import partial
from typing import NamedTuple

from nicegui import ui
from nicegui.events import ValueChangeEventArguments

from herdtag.errors import InputError
from herdtag.social.health.features import FEWEST_COWS
from herdtag.words import counted
from herdtag_server.pages import social_words, table
from herdtag_server.pages.cow_card import CowCard, Numbers
from herdtag_server.pages.frame import frame
from herdtag_server.pages.live import Live
from herdtag_server.pages.sociogram import Sociogram
from herdtag_server.pages.widgets import box, button, card, heading, note
from herdtag_server.social import answers
from herdtag_server.social.commands import Commands, Condition
from herdtag_server.social.models import CAVEAT, Alert, CowInHerd, HerdGraph
from herdtag_server.social.watch import Watch
from herdtag_server.store.database import Database

_EVERY_S = 1.0
_PATIENCE_S = 0.03  # what is not ready by then is shown at the next refresh
_MOST_COWS, _MOST_ALERTS, _MOST_HERDS = 300, 20, 200
_MIN_WEIGHT = 0.02  # ties under the backbone's shape the layout, so that none comes with a jolt
_CONTROLS: dict[Condition, str] = {
    "ill": "Random ill",
    "lame": "Random lame",
    "oestrus": "Random oestrus",
    "healthy": "All well",
}


class _Scene(NamedTuple):
    herds: dict[str, str]  # ids and names
    graph: HerdGraph | None
    alerts: list[Alert]
    picked: CowInHerd | None


async def build(db: Database, watch: Watch, commands: Commands, tag_id: str | None) -> None:
    """Build the page. With `tag_id` it opens on her herd, with her picked."""
    with frame(db, "Social graph", layout="map-page social-page"):
        page = _SocialPage(db, watch, commands, tag_id)
    await page.live.refresh()


class _SocialPage:
    def __init__(self, db: Database, watch: Watch, commands: Commands, picked: str | None) -> None:
        self._db, self._watch, self._commands = db, watch, commands
        self._herd: str | None = None  # chosen by the user; otherwise hers, or the largest
        self._shown: str | None = None
        self._picked = picked
        self._listed: list[str] = []
        self._sociogram = Sociogram()
        with box("panel", "aside"):
            self._cow = CowCard(partial(self._pick, None))
            self._add_herd_card()
            self._add_controls()
            with card("Health", CAVEAT):
                self._alerts = table.Table("Cow", "Level", "Suspected")
                self._no_alerts = note()
        self.live = Live(self._load, self._show, _EVERY_S)
        self._sociogram.on("pick", lambda event: self._pick(event.args["id"]))
        self._alerts.on("pick", lambda event: self._pick_listed(event.args))

    def _add_herd_card(self) -> None:
        with box("card herd", "section"):
            self._name = heading("Herd")
            self._chooser = ui.select({}, label="Herd", on_change=self._choose)
            self._chooser.props("outlined dense options-dense")
            self._totals, self._method = Numbers(), note()

    def _add_controls(self) -> None:
        about = "The demo picks the cow. The server learns of her only from her tag's uplinks."
        with card("Demo", about) as self._controls, box("buttons"):
            for condition, name in _CONTROLS.items():
                button(name, partial(self._command, condition))

    def _load(self) -> _Scene:
        herds, picked = self._watch.herds(), self._picked
        if not herds:
            return _Scene({}, None, [], None)
        chosen = (herd for herd in herds if herd.id == self._herd)
        hers = (herd for herd in herds if picked and picked in herd.tags.values())
        herd = next(hers, None) or next(chosen, herds[0])
        look = self._watch.look(herd, _PATIENCE_S)
        offered = [*herds[:_MOST_HERDS], herd]
        return _Scene(
            {each.id: f"{each.name} · {counted(len(each.tags), 'cow')}" for each in offered},
            answers.herd_graph(look, self._db.settings.social, _MIN_WEIGHT, _MOST_COWS),
            answers.alerts(look).alerts,
            answers.cow_in_herd(look, picked) if picked else None,
        )

    def _show(self, scene: _Scene) -> None:
        graph = scene.graph
        self._sociogram.show(graph, self._picked, _notice(graph))
        self._cow.show(scene.picked)
        self._show_herd(scene)
        self._show_alerts(scene)
        is_real = graph is not None and not graph.herd.simulated
        self._controls.set_visibility(self._commands.is_polled and not is_real)

    def _show_herd(self, scene: _Scene) -> None:
        graph = scene.graph
        self._shown = graph.herd.id if graph else None
        if self._picked:
            self._herd = self._shown  # so that closing her card does not leave her herd
        self._name.text = scene.herds[self._shown] if self._shown else "No herd yet"
        self._chooser.set_visibility(len(scene.herds) > 1)
        if (scene.herds, self._shown) != (self._chooser.options, self._chooser.value):
            self._chooser.set_options(scene.herds, value=self._shown)
        totals = graph.totals if graph else None
        self._method.text = social_words.method(totals) if totals else ""
        self._totals.show(social_words.totals(totals) if totals else [])

    def _show_alerts(self, scene: _Scene) -> None:
        listed = scene.alerts[:_MOST_ALERTS]
        self._listed = [alert.tag for alert in listed]
        rows: list[table.Row] = [
            [
                {"text": alert.tag, "pick": n},
                {"text": alert.level.capitalize(), "tone": _tone(alert)},
                social_words.suspicion(alert),
            ]
            for n, alert in enumerate(listed)
        ]
        is_listed = self._picked in self._listed
        self._alerts.show(rows, self._listed.index(self._picked or "") if is_listed else None)
        self._no_alerts.text = _about_the_rest(scene)

    async def _pick(self, tag_id: str | None) -> None:
        self._picked = tag_id
        await self.live.refresh()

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
            self._commands.give(condition)
        except InputError as error:
            ui.notify(str(error), type="negative")
            return
        is_cure = condition == "healthy"
        ui.notify("Sent. Rings fade over some hours." if is_cure else "Sent. Watch for her ring.")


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


def _about_the_rest(scene: _Scene) -> str:
    if scene.graph is None or scene.graph.time is None:
        return ""
    if scene.graph.herd.cows < FEWEST_COWS:
        return f"Each cow is compared with her herd, which takes at least {FEWEST_COWS} cows."
    if (more := len(scene.alerts) - _MOST_ALERTS) > 0:
        return f"And {more:,} more."
    return "" if scene.alerts else "No cow is on watch or alert."
