"""The picked fence: what it is, and how far each of its tags has got with it."""

from nicegui import ui

from herdtag.words import counted
from herdtag_server.pages import table, words
from herdtag_server.pages.widgets import box, heading, note
from herdtag_server.store.models import Fence, Tag


class FenceCard:
    """The page puts its buttons in `title_row` and `buttons`."""

    def __init__(self) -> None:
        with box("card picked-fence", "section") as self._card:
            with box("top") as self.title_row:
                self._name = heading("")
            self._facts = note()
            self._notices = note()
            self.buttons = box("buttons")
            self._tally = ui.label().classes("tally")
            self._progress = ui.linear_progress(show_value=False, size="6px").props("rounded")
            self._tags = table.Table("Tag", "State", "Fence")
            self._more = note()
        self._card.set_visibility(False)

    def show(self, fence: Fence | None, tags: list[Tag]) -> None:
        """Show a fence and some of its tags, or with None, hide the card."""
        self._card.set_visibility(fence is not None)
        if fence is None:
            return
        self._name.text = fence.name
        facts = [counted(fence.corners, "corner"), counted(fence.fragments, "downlink")]
        if fence.error_m >= 1:
            facts.append(f"up to {fence.error_m:.0f} m inside the boundary")
        self._facts.text = " · ".join([words.area(fence.area_m2), *facts])
        self._notices.text = " ".join(fence.notices)
        self._tally.text = (
            f"Held by {fence.tags_acked:,} of {counted(fence.tags, 'tag')}"
            if fence.tags
            else "Not assigned to any tag"
        )
        self._progress.value = fence.tags_acked / max(fence.tags, 1)
        self._progress.set_visibility(fence.tags > 0)
        self._tags.show([[table.animal(t.id), table.state(t), table.take_up(t)] for t in tags])
        rest = fence.tags - len(tags)
        self._more.text = (
            f"And {rest:,} more. Those still waiting are shown first." if rest > 0 else ""
        )
