"""Count turns after real cues and after shams apart. A tag's own counter adds the two."""

from herdtag.tag import events


class TurnTally:
    """The turns of a whole herd, from its log."""

    def __init__(self) -> None:
        self.turned = 0
        """Episodes of real cues that ended in a turn."""
        self._scored = {"cues": 0, "turns": 0, "shams": 0, "sham_turns": 0}
        self._was_sham: dict[int, bool] = {}  # each animal's last burst

    @property
    def trial(self) -> dict[str, int] | None:
        """The bursts that a trial has scored, as the server's summary gives them, if any."""
        return dict(self._scored) if any(self._scored.values()) else None

    def add(self, animal: int, happened: int) -> None:
        """Count one row. Its score is that of the burst before any that it starts."""
        was_sham = self._was_sham.get(animal, False)
        if happened & (events.SEEN_TURN | events.NO_TURN):
            bursts, turns = ("shams", "sham_turns") if was_sham else ("cues", "turns")
            self._scored[bursts] += 1
            self._scored[turns] += bool(happened & events.SEEN_TURN)
        if happened & events.TURNED and not was_sham:
            self.turned += 1
        if happened & (events.CUE | events.SHAM):
            self._was_sham[animal] = bool(happened & events.SHAM)
