"""The rows that the engine writes on request, and the tables made from them."""

from typing import TYPE_CHECKING

import numpy as np

from herdtag.jit import Records, struct
from herdtag.tag import events
from herdtag.tag.interface import MOTIONS

if TYPE_CHECKING:
    import pandas as pd

# What the world does, in the bits above the tag's own events.
LEG = 1 << 16
FIX = 1 << 17
TRUE_BREACH = 1 << 18
BROUGHT_BACK = 1 << 19
RESPONDED = 1 << 20
FALSE_CUE = 1 << 21
MOTION = 1 << 22
UPLINK = 1 << 23
LOST = 1 << 24  # with UPLINK
RAN_FLAT = 1 << 25
RESTARTED = 1 << 26

_EVENT_NAMES = {
    **events.NAMES,
    FALSE_CUE: "false_cue",
    RESPONDED: "responded",
    TRUE_BREACH: "true_breach",
    BROUGHT_BACK: "brought_back",
    RAN_FLAT: "ran_flat",
    RESTARTED: "restarted",
}

TABLE_BITS = {
    "tracks": LEG | BROUGHT_BACK,
    "events": sum(_EVENT_NAMES),
    "fixes": FIX,
    "motions": MOTION,
    "uplinks": UPLINK,
}

ROW = struct(
    time_ms="i8",
    animal="i4",
    happened="i4",
    x_m="f8",
    y_m="f8",
    bursts_heard="i4",
    fix_x_cm="i4",
    fix_y_cm="i4",
    accuracy_cm="i4",
    motion="u1",
    true_motion="u1",
)


def tracks_table(rows: Records) -> "pd.DataFrame":
    """Return the corners of each cow's true path. A cow moves evenly between them.

    `carried` marks the point from which a cow is taken back into the paddock.
    """
    rows = _select(rows, TABLE_BITS["tracks"])
    return _table(rows).assign(carried=rows["happened"] & BROUGHT_BACK != 0)


def fixes_table(rows: Records) -> "pd.DataFrame":
    """Return each fix beside the true position."""
    rows = _select(rows, FIX)
    return _table(rows).assign(
        fix_x_m=rows["fix_x_cm"] / 100,
        fix_y_m=rows["fix_y_cm"] / 100,
        accuracy_m=rows["accuracy_cm"] / 100,
        rejected=rows["happened"] & events.REJECTED != 0,
    )


def motions_table(rows: Records) -> "pd.DataFrame":
    """Return each change in what an accelerometer reported, beside the true behaviour."""
    import pandas as pd

    rows = _select(rows, MOTION)
    names = pd.Index(MOTIONS)
    return _table(rows).assign(
        reported=pd.Categorical.from_codes(rows["motion"].astype(int) - 1, names),
        doing=pd.Categorical.from_codes(rows["true_motion"].astype(int) - 1, names),
    )


def uplinks_table(rows: Records) -> "pd.DataFrame":
    """Return each frame that a tag sent, and whether it was lost."""
    rows = _select(rows, UPLINK)
    return _table(rows).assign(lost=rows["happened"] & LOST != 0)


def events_table(rows: Records) -> "pd.DataFrame":
    """Return one row an event, at the cow's true position, with the bursts heard before it."""
    import pandas as pd

    rows = _select(rows, TABLE_BITS["events"])
    row, event = np.nonzero(rows["happened"][:, None] & np.array(list(_EVENT_NAMES)))
    rows = rows[row]
    return _table(rows).assign(
        event=pd.Categorical.from_codes(event, pd.Index(_EVENT_NAMES.values())),
        bursts_heard=rows["bursts_heard"] - (rows["happened"] & events.CUE != 0),
    )


def _select(rows: Records, bits: int) -> Records:
    rows = rows[rows["happened"] & bits != 0]
    return rows[np.argsort(rows["animal"], kind="stable")]


def _table(rows: Records) -> "pd.DataFrame":
    import pandas as pd

    position = {"x_m": rows["x_m"], "y_m": rows["y_m"]}
    return pd.DataFrame({"animal": rows["animal"], "time_s": rows["time_ms"] / 1000, **position})
