"""The receiver's orbit data, which a tag may let go stale at the price of a slow start.

Regular refreshes are a steady draw in `PowerModel`, and delay no fix. So only the time for which
they were put off is counted here.
"""

from herdtag.jit import Record, called, inlined, new_record, rarely, struct
from herdtag.sim.clock import NEVER_MS
from herdtag.tag.energy import PowerModel

EPHEMERIS_PARAMS = struct(download_ms="i8", interval_ms="i8")

EPHEMERIS = struct(
    may_go_stale="?",
    stale_from_ms="i8",  # NEVER_MS unless it may
    refreshed_ms="i8",  # the start of a download. Regular ones follow on from it
    ready_ms="i8",  # no fix comes before the end of a late download
    stale_ms="i8",  # in the spells that have ended
)


def new_ephemeris_params(power: PowerModel) -> Record:
    """Return the times of a refresh as a record for compiled code."""
    return new_record(
        EPHEMERIS_PARAMS,
        download_ms=round(1000 * power.ephemeris_s),
        interval_ms=round(1000 * power.ephemeris_interval_s),
    )


@inlined
def init_ephemeris(ephemeris: Record, now_ms: int) -> None:
    """Start with fresh orbits, and regular refreshes."""
    ephemeris.may_go_stale = False
    ephemeris.stale_from_ms, ephemeris.refreshed_ms = NEVER_MS, now_ms


@called
def allow_stale(ephemeris: Record, params: Record, is_allowed: bool, now_ms: int) -> None:
    """Stop the regular refreshes, or resume them, at once if one is overdue."""
    rarely()
    if is_allowed:
        age_ms = (now_ms - ephemeris.refreshed_ms) % params.interval_ms
        ephemeris.stale_from_ms = now_ms - age_ms + params.interval_ms
    else:
        if now_ms > ephemeris.stale_from_ms:
            download(ephemeris, params, now_ms)
        ephemeris.stale_from_ms = NEVER_MS
    ephemeris.may_go_stale = is_allowed


@called
def download(ephemeris: Record, params: Record, now_ms: int) -> None:
    """Begin to replace a stale ephemeris."""
    rarely()
    ephemeris.stale_ms += now_ms - ephemeris.stale_from_ms
    ephemeris.refreshed_ms, ephemeris.ready_ms = now_ms, now_ms + params.download_ms
    ephemeris.stale_from_ms = now_ms + params.interval_ms
