"""Trial mode: run some episodes silently, and score what follows every burst.

A sham episode is a real one in all but the sound. It obeys the same caps and uses them up, so
that shams and real bursts meet cows in the same circumstances.
"""

import numpy as np

from herdtag.jit import Record, called, inlined, rarely, struct
from herdtag.tag import events
from herdtag.tag.interface import FAILED_FIX, FIX, NEW_FENCE

# On the air, a frame of the log holds bursts that each follow the last within this time.
BURSTS_PER_FRAME = 4
LONGEST_FRAME_GAP_S = 511
MAX_QUEUED_BURSTS = 16  # beyond these, the oldest are lost, and show as a gap in n

TRIAL_CONFIG = struct(trial="?", sham_ppm="u4", turn_retreat_cm="i4", burst_gap_ms="i4")

TRIAL = struct(
    config=TRIAL_CONFIG,
    rng_state="u4",  # xorshift32; never 0
    is_sham="?",  # of the open episode
    burst_distance_cm="i4",
    score_at_ms="i8",  # 0 when no burst awaits its score
)


@inlined
def start_burst(trial: Record, now_ms: int, distance_cm: int, opens_episode: bool) -> int:
    """Start a burst's window. Return CUE, or SHAM if it is to be silent."""
    config = trial.config
    if not (config.trial or config.sham_ppm > 0):
        return events.CUE
    if opens_episode:
        trial.is_sham = _xorshift32(trial) % 1_000_000 < config.sham_ppm
    trial.burst_distance_cm = distance_cm
    trial.score_at_ms = now_ms + config.burst_gap_ms
    return events.SHAM if trial.is_sham else events.CUE


@called
def score_burst(trial: Record, now_ms: int, given: Record) -> int:
    """Close the window if this input ends it. With no good fix then, the burst gets no score."""
    rarely()
    late_ms = now_ms - trial.score_at_ms
    if given.kind == NEW_FENCE or (late_ms >= 0 and given.kind in (FIX, FAILED_FIX)):
        trial.score_at_ms = 0
        if given.kind == FIX and late_ms <= trial.config.burst_gap_ms:
            retreat_cm = given.distance_cm - trial.burst_distance_cm
            return (
                events.SEEN_TURN if retreat_cm >= trial.config.turn_retreat_cm else events.NO_TURN
            )
    return 0


@inlined
def _xorshift32(trial: Record) -> int:
    trial.rng_state ^= trial.rng_state << 13
    trial.rng_state ^= trial.rng_state >> 17
    trial.rng_state ^= trial.rng_state << 5
    return int(np.int64(trial.rng_state))
