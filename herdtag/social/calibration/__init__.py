"""Fit the social herd to real tracks, and compare the two on days that were held out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from herdtag.console import progress_bar
from herdtag.errors import warn
from herdtag.readers.tracks import read_tracks
from herdtag.social.calibration.collars import select_herd, split_days
from herdtag.social.calibration.estimation import SIMULATIONS, estimate_parameters
from herdtag.social.calibration.fit import SocialFit
from herdtag.social.calibration.model import build_social_herd
from herdtag.trial.herd import Day, check_active_hours, fit_series, localise_fixes

_MAX_MISFIT = 2.0


def calibrate_social(
    source: str | Path | Sequence[str | Path] | pd.DataFrame,
    *,
    start: Day | None = None,
    end: Day | None = None,
    utc_offset_h: float | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    progress: bool = False,
) -> SocialFit:
    """Fit spacing, association, shared rhythm and movement to the first half of the days.

    Parameters
    ----------
    source
        Tracks, as `read_tracks` takes them. Of several herds, the largest is fitted.
    start, end
        The first and last local day to use, such as "2024-05-31".
    utc_offset_h
        How far local time is ahead of UTC. By default it is solar time, or for tracks in metres,
        the time in `timezone`.
    columns
        Headers by role, such as {"latitude": "Breite"}.
    timezone
        The time zone of times that state no offset, such as "America/Boise". By default UTC.
    day_first
        Whether 01/02/2024 is in February, where no other date in the file settles it.
    progress
        Whether to show progress bars.

    Returns
    -------
    SocialFit
        The fitted `herd`, its estimates, and its comparison with the second half of the days.

    Raises
    ------
    InputError
        For bad input, under 4 animals or 6 days, or fixes over an hour apart.
    """
    tracks = read_tracks(source, columns=columns, timezone=timezone, day_first=day_first)
    fixes, utc_offset_h, notices = localise_fixes(tracks, start, end, utc_offset_h, timezone)
    collars, left_out = select_herd(fixes)
    fitted, held_out, unused = split_days(collars)
    notices += left_out + unused
    for notice in notices:  # before the wait, since they may call for other options
        warn(notice)

    lone = fit_series(fitted.series, frozenset(), utc_offset_h, progress=progress)
    with progress_bar("Herd simulations", SIMULATIONS, shown=progress) as advance:
        estimates, misfit = estimate_parameters(fitted, lone.estimates, lone.error, advance)
    herd = build_social_herd(dict(zip(estimates.index, estimates["estimate"], strict=True)))
    doubts = list(check_active_hours(herd))
    if misfit > _MAX_MISFIT:
        doubts.append(
            "The model does not match these tracks well: see the plot. Its herd roams an open "
            "range, with no pen, feeding or handlers. Choose a steadier period."
        )
    for doubt in doubts:
        warn(doubt)
    return SocialFit(
        herd, lone.error, estimates, misfit, fitted, held_out, utc_offset_h, notices + doubts
    )
