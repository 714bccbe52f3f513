"""The map's card for the picked fence, and the row of each fence in its list."""

from nicegui import ui

from herdtag.words import counted
from herdtag_server.pages import formatting, table
from herdtag_server.pages.widgets import box, heading, note
from herdtag_server.store.models import Fence, Tag


class FenceCard:
    """A fence and its tags' progress. Buttons go in `title_row` and `buttons`."""

    def __init__(self) -> None:
        with box("card picked-fence", "section") as self._card:
            with box("top") as self.title_row:
                self._name = heading("")
            self._facts = note()
            self._notices = note()
            self.buttons = box("buttons")
            self._held_count = ui.label().classes("tally")
            self._progress = ui.linear_progress(show_value=False, size="6px").props("rounded")
            self._still_held = ui.label().classes("caution")
            self.tags = table.Table("Tag", "State", "Holds", "")
            """Emits `act` with the id of a tag to release."""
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
        self._facts.text = " · ".join([formatting.format_area(fence.area_m2), *facts])
        self._notices.text = " ".join(fence.notices)
        self._held_count.text = _describe_holding(fence)
        self._progress.value = fence.tags_acked / max(fence.tags, 1)
        self._progress.set_visibility(fence.tags > 0)
        behind = fence.tags_holding - fence.tags_acked
        self._still_held.text = (
            f"The purple line is in force on {counted(behind, 'tag')}, until the change is "
            "acknowledged."
        ) * bool(behind)
        self.tags.show([_tag_row(tag) for tag in tags])
        has_more = max(fence.tags, fence.tags_holding) > len(tags)
        self._more.text = (
            "These are some: the escaped, the faulty and the waiting come first." * has_more
        )


def make_fence_row(fence: Fence) -> table.Row:
    """Return a fence's row in the list."""
    behind = fence.tags_holding - fence.tags_acked
    held: table.Cell = {"text": formatting.UNKNOWN}
    if fence.tags:
        held = {"text": f"{fence.tags_acked:,}/{fence.tags:,}"}
    elif behind:
        held = {"text": f"{behind:,} still"}
    held["tone"] = "waiting" if behind or fence.tags_acked < fence.tags else ""
    return [{"text": fence.name, "pick": fence.id}, formatting.format_area(fence.area_m2), held]


def _describe_holding(fence: Fence) -> str:
    if fence.tags:
        return f"Held by {fence.tags_acked:,} of {counted(fence.tags, 'tag')}"
    if fence.tags_holding:
        return f"Still held by {counted(fence.tags_holding, 'tag')}"
    return "Not assigned to any tag"


def _tag_row(tag: Tag) -> table.Row:
    release: table.Cell = {}
    if (given := tag.assignment) and (given.fence or given.status == "stopped"):
        release["action"] = {"label": f"Release {tag.id}", "icon": "link_off", "key": tag.id}
    return [table.animal_cell(tag.id), table.state_cell(tag), table.fence_cell(tag), release]
