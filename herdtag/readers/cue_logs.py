"""Read a trial's cue log: a row for each burst, or a collar's counts of tones and pulses."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Option
from herdtag.readers.covariates import check_covariates, read_covariate
from herdtag.readers.files import within_memory
from herdtag.readers.tables import MAX_ROWS, Layout, Source, Table, open_table
from herdtag.readers.tables.animals import ANIMAL_SPELLINGS, merge_spellings, read_animals_and_times
from herdtag.readers.tables.cells import MISSING, parse_booleans, parse_numbers
from herdtag.readers.tables.roles import drop_rows
from herdtag.readers.tables.time_columns import (
    PART_SPELLINGS,
    TIME_SPELLINGS,
    WHOLE_SPELLINGS,
    lacks_time,
)
from herdtag.readers.tables.times import TimeReader
from herdtag.words import counted

_LABELS = ("episode", "herd", "group")
_LAYOUT = Layout(
    spellings={
        **ANIMAL_SPELLINGS,
        **TIME_SPELLINGS,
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
    numbers={*WHOLE_SPELLINGS, "n", "tones", "pulses", "total_tones", "total_pulses"},
    labels={*ANIMAL_SPELLINGS, *PART_SPELLINGS, *_LABELS},
    check=lacks_time,
)
_MODELLED = (*WHOLE_SPELLINGS, "sham", "n", *(role for need in _LAYOUT.needs for role in need))
_MAX_COUNT = 1_000_000_000
_MIN_RISES_OF_TOTAL = 20  # fewer could be chance

_COUNTS = ["tones", "pulses"]
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True, eq=False)
class CueLog:
    """Clean bursts of sound, and an account of every row that was read.

    Attributes
    ----------
    bursts
        A row for each burst, sorted by `animal` and `time` (UTC; elapsed seconds count from 1970).
        It has `sham`, `turned` (1, 0 or NaN) and `n`, the real bursts that the animal had heard
        before; and `episode`, `herd`, `group` and `simulated` where the log has them.
    stimulus
        "sound" for a log of bursts, or "tone with pulse" for a collar's counts.
    rows_read
        The number of rows in the source, kept or dropped.
    dropped
        The number of rows left out for each reason.
    notices
        Sentences on whatever was left out or assumed.
    covariates
        A column for each covariate, under the name that was asked for, with the index of `bursts`.
        It holds floats or else strings, and no blanks.
    """

    bursts: pd.DataFrame = field(repr=False)
    stimulus: Literal["sound", "tone with pulse"]
    rows_read: int
    dropped: dict[str, int]
    notices: tuple[str, ...]
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


@within_memory()
def read_cue_log(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    covariates: Sequence[str] = (),
) -> CueLog:
    """Read and clean a cue log.

    Parameters
    ----------
    source
        A file or a DataFrame, with a row for each burst, or with counts of tones and pulses.
    columns
        Headers by role, such as {"turned": "Response"}, for any that are not recognised.
    timezone
        The zone of times that state no offset, such as "America/Boise" or "-07:00". Default: UTC.
    day_first
        Whether 01/02/2024 is in February. Needed only where no other date in the column shows it.
    covariates
        Headers of further columns to read, of numbers or categories, such as ["breed", "age"]. A
        blank takes the value of the animal's other rows, if they agree.

    Returns
    -------
    CueLog
        A row for each burst, and what was dropped or assumed.

    Raises
    ------
    InputError
        For any bad input, with the file, the row, the cause and the cure.
    """
    times = TimeReader(timezone, day_first)
    dropped: Counter[str] = Counter()
    listed = [covariates] if isinstance(covariates, str) else covariates
    names = {f"covariate {number}": name for number, name in enumerate(listed)}
    layout = replace(_LAYOUT, extras=names, labels={*_LAYOUT.labels, *names})
    with open_table(source, layout, columns) as table:
        notices = list(table.notices)
        ids, timestamps = read_animals_and_times(table, source, times, notices, elapsed=True)
        check_covariates(table, names, reserved=(str(ids.name), *_MODELLED))
        ids = merge_spellings(ids, timestamps, notices).astype(object)
        rows = pd.DataFrame({"animal": ids, "time": timestamps})
        rows = drop_rows(rows, {"no time": timestamps.isna(), "no animal": ids == ""}, dropped)
        rows = _qualify_shared_ids(rows.assign(**_read_labels(table, rows.index)), notices)
        animals = rows["animal"]
        # Columns that the user chose decide between layouts.
        fitting = [need for need in _LAYOUT.needs if table.headers.keys() >= {*need}]
        roles = max(fitting, key=lambda need: len(table.chosen & {*need}))
        if is_sound_only := "turned" in roles:
            rows = _read_bursts(table, rows, dropped, notices)
        else:
            tones, pulses = (_parse_counts(table, role, rows.index) for role in roles)
            rows = rows.assign(tones=tones, pulses=pulses)
            rows = drop_rows(rows, {"no count": tones.isna() | pulses.isna()}, dropped)
            rows = _sort_and_deduplicate(rows, dropped, notices)
            if "total_tones" in roles:
                rows = _difference_totals(rows, notices)
            elif "tones" not in table.chosen:
                _refuse_totals(table, rows)
            rows = _expand_counts(rows, notices).assign(sham=False)
        if rows.empty:
            raise InputError("no row holds a cue with an animal and a time. Check the export.")
        values = {
            name: read_covariate(table, role, animals, rows.index, notices)
            for role, name in names.items()
        }

    rows = rows.reset_index(drop=True)
    if "n" not in rows:
        is_real = (~rows["sham"]).astype(int)
        rows["n"] = is_real.groupby(rows["animal"]).cumsum() - is_real
    labels = [label for label in _LABELS if label in rows]
    kept = ["animal", "time", "sham", "turned", "n", *labels, *{"simulated"} & {*rows}]
    return CueLog(
        rows[kept].astype(dict.fromkeys(["animal", *labels], str)),
        "sound" if is_sound_only else "tone with pulse",
        len(table.cells),
        dict(dropped),
        tuple(notices),
        pd.DataFrame(values, rows.index),
    )


def _read_labels(table: Table, rows: "pd.Index[int]") -> dict[str, "pd.Series[str]"]:
    labels = {}
    for role in _LABELS:
        if role in table.headers and not (is_blank := table.cells[role][rows] == "").all():
            if role != "episode":
                table.refuse(role, is_blank, f". Give every row its {role}, or delete the column.")
            labels[role] = table.cells[role][rows].astype(object)
    return labels


def _qualify_shared_ids(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Put the herd before an id that several herds use."""
    if "herd" not in rows:
        return rows
    is_shared = rows.groupby("animal")["herd"].transform("nunique") > 1
    if not is_shared.any():
        return rows
    ids = rows["animal"].mask(is_shared, rows["herd"] + "/" + rows["animal"])
    notices.append(
        f"Took one id in two herds for two animals, such as {ids[is_shared].iloc[0]}. "
        "If one animal changed herds, give all its rows the same herd."
    )
    return rows.assign(animal=ids)


def _read_bursts(
    table: Table, rows: pd.DataFrame, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    cells = table.cells.loc[rows.index]
    rows = rows.assign(sham=False, turned=parse_booleans(cells["turned"]))
    is_unreadable = rows["turned"].isna() & ~cells["turned"].isin(MISSING)
    table.refuse("turned", is_unreadable, ". Write 1 or 0, yes or no, or leave it blank.")
    if "sham" in cells:
        sham = parse_booleans(cells["sham"])
        table.refuse("sham", sham.isna(), ". Write 1 for a silent burst and 0 for a real one.")
        rows["sham"] = sham == 1
    if "simulated" in cells:
        simulated = parse_booleans(cells["simulated"])
        is_unreadable = simulated.isna() & ~cells["simulated"].isin(MISSING)
        table.refuse("simulated", is_unreadable, ". Write 1 for a simulated burst, or else 0.")
        rows["simulated"] = simulated == 1
        if 0 < (count := rows["simulated"].sum()) < len(rows):
            notices.append(f"{count:,} of {len(rows):,} bursts are simulated. Delete those rows.")
    if "n" in cells:
        n = _parse_counts(table, "n", rows.index)
        table.refuse("n", n.isna(), ". Give the real bursts heard before, or delete the column.")
        rows["n"] = n.astype(int)
        if n.min() == 1:
            notices.append("No n is 0. It should count the real bursts heard before this one.")
    rows = _sort_and_deduplicate(rows, dropped, notices)
    notices.extend(_find_contradictions(table, rows))
    return rows


def _find_contradictions(table: Table, rows: pd.DataFrame) -> Iterator[str]:
    """Yield notices about sorted bursts of one animal that contradict each other."""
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
    if rises >= _MIN_RISES_OF_TOTAL and rises > 4 * falls:
        tones, pulses = (table.headers[role] for role in ("tones", "pulses"))
        raise InputError(
            f"{tones!r} rises {rises:,} times and falls {falls:,}, like a running total.",
            cure=(
                "If it is one, give ",
                Option("columns", {"total_tones": tones, "total_pulses": pulses}),
                "; if it counts each interval, ",
                Option("columns", {"tones": tones}),
                ".",
            ),
        )


def _sort_and_deduplicate(
    rows: pd.DataFrame, dropped: Counter[str], notices: list[str]
) -> pd.DataFrame:
    """Sort, and leave out duplicates. Rows of one instant keep the order of the file."""
    is_duplicate = rows.duplicated()
    if is_duplicate.any() and (rows["time"].dt.floor("min") == rows["time"]).all():
        notices.append(
            "The times have no seconds, so what look like duplicates may be separate cues. "
            "If so, export the log with seconds."
        )
    keys = [key for key in ("animal", "time", "n") if key in rows]
    return drop_rows(rows, {"duplicate": is_duplicate}, dropped).sort_values(keys, kind="stable")


def _parse_counts(table: Table, role: str, rows: "pd.Index[int]") -> "pd.Series[float]":
    """Read whole numbers, with NaN for a blank."""
    cells = table.cells[role][rows]
    counts = parse_numbers(cells, table.separator)
    is_count = counts.between(0, _MAX_COUNT) & (np.floor(counts) == counts)
    is_blank = cells.isna() | cells.isin(MISSING)
    table.refuse(role, ~(is_count | is_blank), ". Write a whole number, 0 or more.")
    return counts


def _difference_totals(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the counts of each interval, from running totals that restart together at zero."""
    totals = rows[_COUNTS]
    rises = totals.groupby(rows["animal"]).diff()
    is_first, is_reset = rises["tones"].isna(), (rises < 0).any(axis="columns")
    if is_reset.any():
        notices.append(f"The counters were reset {counted(is_reset.sum(), 'time')}.")
    if earlier := totals["tones"][is_first].sum():
        notices.append(f"Counted {counted(earlier, 'tone')} already on the counters at the start.")
    return rows.assign(**{c: rises[c].mask(is_first | is_reset, totals[c]) for c in _COUNTS})


def _expand_counts(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Repeat each row for each of its tones, with `turned` 1 for those that needed no pulse."""
    if rows["tones"].sum() > MAX_ROWS:
        raise InputError(
            f"the counts add up to over {MAX_ROWS:,} tones.",
            cure=(
                "If they are running totals, give ",
                Option("columns", {"total_tones": "NAME", "total_pulses": "NAME"}),
                ".",
            ),
        )
    # A pulse may fall in the interval after its tone's.
    late = (rows["pulses"] - rows["tones"]).clip(lower=0)
    pulses = rows["pulses"] - late + late.groupby(rows["animal"]).shift(-1, fill_value=0)
    pulses = pulses.clip(upper=rows["tones"])
    if unmatched := rows["pulses"].sum() - pulses.sum():
        notices.append(f"Left out {counted(unmatched, 'pulse')} that followed no tone.")
    has_tones = (rows["tones"] > 0).to_numpy()
    tones = rows["tones"].to_numpy(np.int64)[has_tones]
    successes = tones - pulses.to_numpy(np.int64)[has_tones]
    notices.append(
        f"Found {counted(tones.sum(), 'tone')} in {len(tones):,} of {len(rows):,} intervals."
    )

    # The order within an interval is unknown. Space the successes evenly, and vary where they
    # start, so that on the whole they come neither early nor late and fake no trend.
    phase = (np.arange(1, len(tones) + 1) * _GOLDEN_RATIO % 1 * tones).astype(np.int64)
    interval = np.repeat(np.arange(len(tones)), tones)
    position = np.arange(len(interval)) - (tones.cumsum() - tones)[interval]
    remainder = (phase[interval] + position * successes[interval]) % tones[interval]
    turned = remainder + successes[interval] >= tones[interval]
    return rows[has_tones].iloc[interval].assign(turned=turned.astype(float))
