"""Tell a new message from a late copy of an old one, even if a sender's clock was wrong."""

REMEMBERED_REVISIONS = 16

# No network holds a downlink for so long. A message that is further behind comes from a clock that
# has been put right.
LATE_COPY_S = 30 * 86_400


def compute_lag_s(revision: int, other: int) -> int:
    """Return how far a revision is behind another, on a circle, so that none is the last."""
    return (other - revision) % (1 << 32)


def is_allowed(revision: int, taken: list[int]) -> bool:
    """Return whether it would replace the message in force. `taken` runs from that one backward."""
    if not taken or _is_newer(revision, taken[0]):
        return revision not in taken
    if any(compute_lag_s(revision, each) <= LATE_COPY_S for each in taken):
        return False
    # Once some are forgotten, one that is older than all the rest may be among those.
    is_full = len(taken) == REMEMBERED_REVISIONS
    may_be_forgotten = is_full and not any(_is_newer(revision, each) for each in taken)
    return not may_be_forgotten and _is_newer(taken[0], revision)


def add_taken(revision: int, taken: list[int]) -> list[int]:
    """Return `taken` with this revision in force. If it was before, those since are forgotten."""
    if revision in taken:
        return taken[taken.index(revision) :]
    return [revision, *taken][:REMEMBERED_REVISIONS]


def _is_newer(revision: int, other: int) -> bool:
    return 0 < compute_lag_s(other, revision) < 1 << 31
