"""Read a trial's cue log: one row a burst, or a vendor's counts for each interval."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers import animals, times, tone_counts
from herdtag.readers.animals import drop
from herdtag.readers.cells import MISSING, parse_booleans, parse_numbers
from herdtag.readers.tables import Layout, Source, Table, open_table
from herdtag.words import counted

_LABELS = ("episode", "herd", "group")
_LAYOUT = Layout(
    spellings={
        **animals.SPELLINGS,
        **times.SPELLINGS,
        "turned": ("turn", "turnedback", "didturn", "responded"),
        "sham": ("issham", "silent"),
        "n": (),
        "simulated": (),
        "episode": ("episodeid", "episodeno", "episodenumber"),
        "herd": ("herdid", "herdname", "mob"),
        "group": ("groupid", "groupname"),
        "tones": ("noaudios", "noaudio", "audios", "audiocount", "audiocues"),
        "pulses": ("nopulses", "nopulse", "pulsecount"),
        "total_tones": ("audiostimuluscount", "totaltones"),
        "total_pulses": ("pulsestimuluscount", "totalpulses"),
    },
    needs=[("turned",), ("tones", "pulses"), ("total_tones", "total_pulses")],
    numbers={*times.SPELLINGS, "n", "tones", "pulses", "total_tones", "total_pulses"},
    labels={*animals.SPELLINGS, *_LABELS},
)
_MAX_COUNT = 1_000_000_000
_RISES_OF_A_TOTAL = 20  # fewer could be chance


@dataclass(frozen=True, eq=False)
class CueLog:
    """Clean bursts, and an account of every row that was read.

    `bursts` is sorted by `animal` and `time` (UTC; elapsed seconds count from 1970). It has
    `sham`, `turned` (1, 0 or NaN) and `n`, the real bursts that the animal had heard before;
    and `episode`, `herd`, `group` and `simulated` where the log has them.
    """

    bursts: pd.DataFrame = field(repr=False)
    stimulus: Literal["sound", "tone with pulse"]
    rows_read: int
    dropped: dict[str, int]  # rows, by reason
    notices: tuple[str, ...]


def read_cue_log(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
) -> CueLog:
    """Read and clean a cue log.

    Args:
        source: A file or a DataFrame.
        columns: Headers by role, such as {"turned": "Response"}.
        timezone: Of times that state no offset, such as "America/Boise". By default, UTC.
        day_first: Whether 01/02/2024 is in February. Needed only where no date tells.

    Raises:
        InputError: For any bad input, with the file, the row, the cause and the cure.
    """
    zone = times.find_zone(timezone)
    dropped: Counter[str] = Counter()
    with open_table(source, _LAYOUT, columns) as table:
        notices = list(table.notices)
        ids = animals.read_animals(table, source, notices).astype(object)
        when = times.read_times(table, ids, zone, day_first, notices, elapsed=True)
        rows = pd.DataFrame({"animal": ids, "time": when})
        rows = drop(rows, {"no time": when.isna(), "no animal": ids == ""}, dropped)
        rows = _told_apart(rows.assign(**_labels(table, rows.index)), notices)
        # Columns that the user chose decide between layouts.
        fitting = [need for need in _LAYOUT.needs if table.headers.keys() >= {*need}]
        roles = max(fitting, key=lambda need: len(table.chosen & {*need}))
        if is_sound := "turned" in roles:
            rows = _bursts(table, rows, dropped, notices)
        else:
            tones, pulses = (_counts(table, role, rows.index) for role in roles)
            rows = rows.assign(tones=tones, pulses=pulses)
            rows = drop(rows, {"no count": tones.isna() | pulses.isna()}, dropped)
            rows = _in_order(rows, dropped, notices)
            if "total_tones" in roles:
                rows = tone_counts.from_totals(rows, notices)
            elif "tones" not in table.chosen:
                _refuse_totals(table, rows)
            rows = tone_counts.one_row_a_tone(rows, notices).assign(sham=False)
        if rows.empty:
            raise InputError("no row holds a cue with an animal and a time. Check the export.")

    if "n" not in rows:
        is_real = (~rows["sham"]).astype(int)
        rows["n"] = is_real.groupby(rows["animal"]).cumsum() - is_real
    labels = [label for label in _LABELS if label in rows]
    kept = ["animal", "time", "sham", "turned", "n", *labels, *{"simulated"} & {*rows}]
    bursts = rows[kept].reset_index(drop=True)
    return CueLog(
        bursts.astype(dict.fromkeys(["animal", *labels], str)),
        "sound" if is_sound else "tone with pulse",
        len(table.cells),
        dict(dropped),
        tuple(notices),
    )


def _labels(table: Table, rows: "pd.Index[int]") -> dict[str, "pd.Series[str]"]:
    labels = {}
    for role in _LABELS:
        if role in table.headers and not (is_blank := table.cells[role][rows] == "").all():
            if role != "episode":
                _refuse(table, role, is_blank, f"Give every row its {role}, or delete the column.")
            labels[role] = table.cells[role][rows].astype(object)
    return labels


def _told_apart(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Put the herd before an id that several herds use."""
    if "herd" not in rows:
        return rows
    is_shared = rows.groupby("animal")["herd"].transform("nunique") > 1
    if not is_shared.any():
        return rows
    ids = rows["animal"].mask(is_shared, rows["herd"] + "/" + rows["animal"])
    notices.append(
        f"Took one id in two herds for two animals, such as {ids[is_shared].iloc[0]}. "
        "If she changed herds, give all her rows one of them."
    )
    return rows.assign(animal=ids)


def _bursts(
    table: Table, rows: pd.DataFrame, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    cells = table.cells.loc[rows.index]
    rows = rows.assign(sham=False, turned=parse_booleans(cells["turned"]))
    is_unreadable = rows["turned"].isna() & ~cells["turned"].isin(MISSING)
    _refuse(table, "turned", is_unreadable, "Write 1 or 0, yes or no, or leave it blank.")
    if "sham" in cells:
        sham = parse_booleans(cells["sham"])
        _refuse(table, "sham", sham.isna(), "Write 1 for a silent burst and 0 for a real one.")
        rows["sham"] = sham == 1
    if "simulated" in cells:
        simulated = parse_booleans(cells["simulated"])
        is_unreadable = simulated.isna() & ~cells["simulated"].isin(MISSING)
        _refuse(table, "simulated", is_unreadable, "Write 1 for a made-up burst, or else 0.")
        rows["simulated"] = simulated == 1
        if 0 < (count := rows["simulated"].sum()) < len(rows):
            notices.append(f"{count:,} of {len(rows):,} bursts are simulated. Delete those rows.")
    if "n" in cells:
        n = _counts(table, "n", rows.index)
        _refuse(table, "n", n.isna(), "Give the real bursts heard before, or delete the column.")
        rows["n"] = n.astype(int)
        if n.min() == 1:
            notices.append("No n is 0. It should count the real bursts heard before this one.")
    rows = _in_order(rows, dropped, notices)
    notices.extend(_contradictions(table, rows))
    return rows


def _contradictions(table: Table, rows: pd.DataFrame) -> Iterator[str]:
    """Say where an animal's bursts, in order, cannot all be as the log has them."""
    before = rows.shift()
    follows = rows["animal"] == before["animal"]
    if "n" in rows:
        is_behind = follows & (rows["n"] < before["n"] + before["sham"].eq(False))
        if len(bad := rows.index[is_behind]):
            yield (
                f"n falls, or fails to rise after a real burst, in {counted(len(bad), 'row')}, "
                f"first in row {bad[0]}, where it goes from {before['n'][bad[0]]:,.0f} to "
                f"{rows['n'][bad[0]]:,}. If a tag began counting again, or {table.headers['n']} "
                "means something else, correct the column or delete it."
            )
    elif len(bad := rows.index[follows & (rows["time"] == before["time"])]):
        yield (
            f"Kept {counted(len(bad), 'row')} unlike another of the same animal and time, "
            f"first row {bad[0]}. If they are one burst entered twice, delete one."
        )


def _refuse_totals(table: Table, rows: pd.DataFrame) -> None:
    """Counts for each interval fall as often as they rise. Running totals hardly ever do."""
    changes = rows.groupby("animal")["tones"].diff()
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    if rises >= _RISES_OF_A_TOTAL and rises > 4 * falls:
        tones, pulses = (shlex.quote(table.headers[role]) for role in ("tones", "pulses"))
        raise InputError(
            f"{tones} rises {rises:,} times and falls {falls:,}, like a running total. If it is "
            f"one, give --column total_tones={tones} --column total_pulses={pulses}; if it counts "
            f"each interval, --column tones={tones}."
        )


def _in_order(rows: pd.DataFrame, dropped: Counter[str], notices: list[str]) -> pd.DataFrame:
    """Sort, and leave out duplicates. Rows of one instant keep the order of the file."""
    is_copy = rows.duplicated()
    if is_copy.any() and (rows["time"].dt.floor("min") == rows["time"]).all():
        notices.append(
            "The times have no seconds, so what look like duplicates may be separate cues. "
            "If so, export the log with seconds."
        )
    keys = [key for key in ("animal", "time", "n") if key in rows]
    return drop(rows, {"duplicate": is_copy}, dropped).sort_values(keys, kind="stable")


def _counts(table: Table, role: str, rows: "pd.Index[int]") -> "pd.Series[float]":
    """Read whole numbers, with NaN for a blank."""
    cells = table.cells[role][rows]
    counts = parse_numbers(cells, table.separator)
    is_count = counts.between(0, _MAX_COUNT) & (np.floor(counts) == counts)
    is_blank = cells.isna() | cells.isin(MISSING)
    _refuse(table, role, ~(is_count | is_blank), "Write a whole number, 0 or more.")
    return counts


def _refuse(table: Table, role: str, is_bad: "pd.Series[bool]", cure: str) -> None:
    if is_bad.any():
        first, *others = is_bad.index[is_bad]
        more = (
            f" Also mend {counted(len(others), 'later row')}, next row {others[0]}."
            if others
            else ""
        )
        raise InputError(f"{table.quote(role, first)}. {cure}{more}")
