"""The map's card for the grazing plan, and the dialogs that cancel and resume it."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from nicegui import ui

from herdtag.words import counted
from herdtag_server.pages import table
from herdtag_server.pages.confirm import ConfirmDialog
from herdtag_server.pages.widgets import box, button, heading, note
from herdtag_server.store import plans
from herdtag_server.store.database import Database
from herdtag_server.store.models import ComingChange, GrazingPlan
from herdtag_server.store.tags import name_some

CHANGES_LISTED = 3

RunAction = Callable[[Callable[[], Awaitable[object]]], Awaitable[None]]


class PlanCard:
    """Where the plan has the herd, and its next changes. It is hidden if there is no plan."""

    def __init__(self, db: Database, run_action: RunAction) -> None:
        self._db = db
        self._plan: GrazingPlan | None = None
        with box("card", "section") as self._card:
            with box("top"):
                heading("Grazing plan")
                self._cancel = button("Cancel plan", lambda: run_action(self._ask_to_cancel))
                self._resume = button("Resume plan", lambda: run_action(self._ask_to_resume))
            self._facts = note()
            self._cautions = ui.label().classes("caution")
            self._coming = table.Table("When", "Next")
        self._card.set_visibility(False)

    def show(self, plan: GrazingPlan | None) -> None:
        """Show a plan, until it has finished."""
        self._plan = plan
        self._card.set_visibility(plan is not None and plan.state != "finished")
        if plan is None:
            return
        facts = [plan.name, f"last moved to {plan.area}" if plan.area else "not begun"]
        self._facts.text = " · ".join([*facts, f"{counted(plan.changes_left, 'change')} left"])
        cautions = plan.cautions
        if plan.cancelled:
            cautions = [f"{plan.cancelled} No more moves will be made."]
        elif plan.waiting_for:
            cows = name_some(plan.waiting_for)
            cautions = [f"The back fence waits for {cows} to reach the new ground.", *cautions]
        self._cautions.text = " ".join(cautions)
        self._coming.show([_change_row(change) for change in plan.coming])
        self._coming.set_visibility(bool(plan.coming) and not plan.cancelled)
        self._cancel.set_visibility(not plan.cancelled)
        self._resume.set_visibility(bool(plan.cancelled))

    async def _ask_to_cancel(self) -> str | None:
        def action() -> str:
            plans.cancel_plan(self._db, source=dialog.source)
            return "Cancelled the plan."

        dialog = ConfirmDialog("Cancel the grazing plan?", "Stop its moves", dangerous=True)
        dialog.say("Its tags keep the fence as it is now, until you move them or resume the plan.")
        return await dialog.ask(action)

    async def _ask_to_resume(self) -> str | None:
        def action() -> str:
            plans.resume_plan(self._db, source=dialog.source)
            return "Resumed the plan."

        plan, cautions = self._plan, []
        if plan and plan.coming and plan.coming[0].time <= datetime.now(UTC):
            cautions.append("A change is overdue, so the fence moves at once.")
        if plan and plan.fence is None:
            cautions.append("It will replace whatever fence its tags have by then.")
        dialog = ConfirmDialog("Resume the grazing plan?", "Resume its moves", delayed=True)
        dialog.say("This moves animals. Its next change replaces any shape you drew.", cautions)
        return await dialog.ask(action)


def _change_row(change: ComingChange) -> table.Row:
    what = "Close the back fence" if change.is_closing else f"Move to {change.area}"
    return [
        table.time_cell(change.time),
        {"text": what, "note": "No water" * (not change.has_water)},
    ]
