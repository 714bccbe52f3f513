"""Notice the fixes of several animals under one id, and find the column that tells them apart."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.tables.times import NAME_ANIMALS
from herdtag.readers.tracks.cleaning import MAX_SPEED_M_PER_S, NOISE_M

FILE = ""  # among the other columns, the file that a row came from
_BLOCK_FIXES = 200
_MAX_SUSPECTS = 50  # blocks
_ROUNDING_M = 2.0  # two exports of one fix may differ by this
_COARSE_ROUNDING_M = 8.0  # and by this, if one has four decimals
_SLOW_INTERVAL = pd.Timedelta(hours=3)  # between fixes, in which a cow could change paddocks
_MAX_HERD = 20  # fixes until a track is back with the same animal


def check_one_animal_an_id(
    rows: pd.DataFrame,
    names: "pd.Index[str]",
    max_speed_m_per_s: float,
    read_others: Callable[["pd.Index[int]"], pd.DataFrame],
    notices: list[str],
) -> None:
    """Refuse interleaved tracks, or report what may be such. `rows` are sorted, and in metres.

    `read_others` gives the cells that have no part in a fix, by header, for some of the rows.
    """
    animal, time = rows["animal"].to_numpy(), rows["time"].astype("int64").to_numpy()
    step_m = np.abs(np.diff(rows["x"].to_numpy() + 1j * rows["y"].to_numpy(), prepend=np.nan))
    is_first = np.append(True, animal[1:] != animal[:-1])
    is_tie = np.append(False, time[1:] == time[:-1]) & (step_m > _ROUNDING_M)
    starts = np.union1d(np.flatnonzero(is_first), np.arange(0, len(rows), _BLOCK_FIXES))
    sizes = np.diff(starts, append=len(rows))
    counts = np.add.reduceat((is_tie | (step_m > NOISE_M)) & ~is_first, starts, dtype=int)
    suspects = np.flatnonzero((counts >= 3) & (counts > sizes / 4))
    speed_m_per_s = max(max_speed_m_per_s, MAX_SPEED_M_PER_S)
    blocks = [
        rows.iloc[starts[i] : starts[i] + sizes[i]]
        for i in suspects[:: len(suspects) // _MAX_SUSPECTS + 1]
    ]
    scores = [_score(block, speed_m_per_s) for block in blocks]
    if not blocks or max(map(max, scores)) < 0.3:
        return
    (impossible, ties, returns), block = max(
        zip(scores, blocks, strict=True), key=lambda each: (each[0][0] >= 0.3, max(each[0]))
    )
    name = names[code := block["animal"].iloc[0]]
    fault = f"the fixes of {name!r} go back and forth between places, like those of several animals"
    others = read_others(block.index)
    column = _find_separator(block.loc[others.index], others, has_ties=ties >= 0.3)
    if column == FILE:
        listed = " and ".join(others[FILE].unique()[:2])
        raise InputError(f"{fault}, in {listed}. Give each its own id, or delete the id column.")
    fault = f"{others[FILE].iloc[0]}: {fault}"
    if column is not None:
        values = ", ".join(others[column].unique()[:3])
        named = Message(
            f"{fault}, and {column} ({values}) tells them apart.",
            cure=("If it names them, give ", Option("columns", {"animal": column}), "."),
        )
        # One animal may change paddocks twice a day, or have each fix twice, once rounded.
        is_slow = block["time"].diff().median() > _SLOW_INTERVAL and max(impossible, ties) < 0.3
        steps_m = np.hypot(np.diff(block["x"]), np.diff(block["y"]))
        if not is_slow and np.quantile(steps_m, 0.25) > _COARSE_ROUNDING_M:
            raise InputError(named)
        notices.append(named)
        return
    cure = ("If a column names them, give ", NAME_ANIMALS, ".")
    if impossible >= 0.3 and counts[animal[starts] == code].sum() > (animal == code).sum() / 4:
        keep = Option("max_speed_m_per_s", np.inf)
        raise InputError(
            f"{fault}. Give each animal its own id.",
            cure=(*cure, " If it is one animal, ", keep, " keeps its jumps."),
        )
    if impossible >= 0.3 or returns > 0.6:
        notices.append(Message(f"{fault}.", cure=cure))


def check_files_in_turn(
    rows: pd.DataFrame, names: "pd.Index[str]", file_sizes: list[int], notices: list[str]
) -> None:
    """Report an id whose fixes come from several files in turn, however close together."""
    rows = rows[~rows.duplicated(["animal", "time"], keep=False)]
    file = pd.Series(np.searchsorted(np.cumsum(file_sizes), rows.index, "right"), rows.index)
    changes = (file.groupby(rows["animal"]).diff().abs() > 0).groupby(rows["animal"])
    is_mixed = (changes.mean() > 0.25) & (changes.sum() > len(file_sizes) + 1)
    for name in names[is_mixed.index[is_mixed][:1]]:
        notices.append(
            f"Several files have fixes of {name!r} for the same period. If they are different "
            "animals, give each its own id."
        )


def _score(rows: pd.DataFrame, speed_m_per_s: float) -> tuple[float, float, float]:
    """Return the shares of steps that are fast and undone, that take no time, and undone."""
    place_m = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
    step_m, step_s = np.abs(np.diff(place_m)), np.diff(rows["time"].astype("int64")) / 1e6
    nearest_m = np.full(len(step_m), np.inf)
    for lag in range(2, min(_MAX_HERD + 1, len(place_m))):
        away_m = np.abs(place_m[lag:] - place_m[:-lag])
        nearest_m[: len(away_m)] = np.minimum(nearest_m[: len(away_m)], away_m)
    is_undone = (step_m > NOISE_M) & (nearest_m < step_m / 4)
    is_fast = step_m / speed_m_per_s > step_s
    is_tie = (step_s == 0) & (step_m > _ROUNDING_M)
    # A lone outlier or two in a short log is no pattern.
    impossible, ties, returns = (
        marks.mean() * (marks.sum() >= least)
        for marks, least in ((is_undone & is_fast, 3), (is_tie, 3), (is_undone, 4))
    )
    return impossible, ties, returns


def _find_separator(rows: pd.DataFrame, others: pd.DataFrame, has_ties: bool) -> str | None:
    """Return the column with the fewest values that splits the rows into tracks of their own."""

    def mean_step_m(groups: "pd.Series[str]") -> float:
        steps = rows[["x", "y"]].groupby(groups).diff()
        return float(np.hypot(steps["x"], steps["y"]).mean())

    at_once, is_distinct = rows.groupby("time").size().max(), ~rows.duplicated()
    mixed_step_m = mean_step_m(rows["animal"])
    for header in others.nunique().sort_values(kind="stable").index:
        labels = others[header]
        if not 2 <= labels.nunique() <= len(rows) / 2:
            continue
        ties = rows[["time"]].assign(label=labels)[is_distinct].duplicated().mean()
        if has_ties and ties < 0.02 and labels.nunique() <= 2 * at_once:
            return str(header)
        if ties < 0.02 and mean_step_m(labels) < mixed_step_m / 3:
            return str(header)
    return None
