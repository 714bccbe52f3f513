"""What a tag can do in answer to one input, as bits of one integer."""

CUE = 1 << 0  # a burst sounded
TURNED = 1 << 1  # the cow stopped closing
CUE_IGNORED = 1 << 2  # still closing, and the episode's bursts are used up
CAPPED = 1 << 3  # still closing, and the hour's or the day's bursts are used up
CANCELLED = 1 << 4  # the fence changed during an episode
BREACH = 1 << 5
RETURNED = 1 << 6

EPISODE_ENDED = 1 << 7  # always with its cause: TURNED, CUE_IGNORED, CAPPED, CANCELLED or BREACH
UPLINK = 1 << 8
REJECTED = 1 << 9  # the fix was inaccurate, repeated or out of order

# In trial mode.
SHAM = 1 << 10  # in place of CUE: the burst was silent
SEEN_TURN = 1 << 11  # the score of the burst before
NO_TURN = 1 << 12

REPORTED_AT_ONCE = BREACH | RETURNED | CUE_IGNORED

NAMES = {
    SEEN_TURN: "seen_turn",
    NO_TURN: "no_turn",
    CUE: "cue",
    SHAM: "sham",
    TURNED: "turned",
    CUE_IGNORED: "cue_ignored",
    CAPPED: "capped",
    CANCELLED: "cancelled",
    BREACH: "breach",
    RETURNED: "returned",
}
