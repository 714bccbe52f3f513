"""Turn a collar's counts of `tones` and `pulses`, sorted by animal and time, into single tones."""

import numpy as np
import pandas as pd

from herdtag.errors import InputError
from herdtag.readers.tables import MAX_ROWS
from herdtag.words import counted

_COUNTS = ["tones", "pulses"]
_GOLDEN_RATIO = 0.6180339887


def from_totals(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the counts of each interval, from running totals that restart together at zero."""
    totals = rows[_COUNTS]
    rises = totals.groupby(rows["animal"]).diff()
    is_first, is_reset = rises["tones"].isna(), (rises < 0).any(axis="columns")
    if is_reset.any():
        notices.append(f"The counters were reset {counted(is_reset.sum(), 'time')}.")
    if earlier := totals["tones"][is_first].sum():
        notices.append(f"Counted {counted(earlier, 'tone')} already on the counters at the start.")
    return rows.assign(**{c: rises[c].mask(is_first | is_reset, totals[c]) for c in _COUNTS})


def one_row_a_tone(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Repeat each row for each of its tones, with `turned` 1 for those that needed no pulse."""
    if rows["tones"].sum() > MAX_ROWS:
        raise InputError(
            f"the counts add up to over {MAX_ROWS:,} tones. If they are running totals, give "
            "--column total_tones=NAME --column total_pulses=NAME."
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
    head_start = (np.arange(1, len(tones) + 1) * _GOLDEN_RATIO % 1 * tones).astype(np.int64)
    interval = np.repeat(np.arange(len(tones)), tones)
    place = np.arange(len(interval)) - (tones.cumsum() - tones)[interval]
    remainder = (head_start[interval] + place * successes[interval]) % tones[interval]
    turned = remainder + successes[interval] >= tones[interval]
    return rows[has_tones].iloc[interval].reset_index(drop=True).assign(turned=turned.astype(float))
