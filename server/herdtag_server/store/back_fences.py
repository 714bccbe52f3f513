"""When a plan may close a back fence, which shuts out any cow that has had no chance to move."""

from typing import Any

import sqlalchemy as sa

from herdtag_server.store.clock import wall_ms
from herdtag_server.store.database import Database, raw_connection
from herdtag_server.store.schema import IS_DEMO_SQL
from herdtag_server.store.tags import silent_from_sql

# Of the planned time from opening to closing. The rest is for the opening to reach the tags.
_MIN_OPEN_SHARE = 0.5


def may_close(db: Database, connection: sa.Connection, plan: Any, gap_ms: int) -> bool:
    """Return whether the opening, which is the plan's last change, has been open long enough."""
    is_too_soon = wall_ms() < plan.made_ms + _MIN_OPEN_SHARE * gap_ms
    return not (is_too_soon or list_unready_tags(db, connection, plan, gap_ms))


def list_unready_tags(db: Database, connection: sa.Connection, plan: Any, gap_ms: int) -> list[str]:
    """Return the tags that have only just acknowledged the opening, or that still may."""
    # Silence counts from the opening, since every tag is silent after the server has been down.
    given_up_ms = f"{silent_from_sql(db)} + max(:opened_ms - seen_ms, 0)"
    acked_ms = (
        "SELECT min(time_ms) FROM history INDEXED BY history_by_tag WHERE tag = tags.number "
        "AND time_ms >= :opened_ms AND kind = 'acknowledged'"
    )
    rows = raw_connection(connection).execute(
        "SELECT id FROM assignments JOIN tags ON number = tag WHERE fence = :fence "
        f"AND NOT {IS_DEMO_SQL} AND iif(acked, ({acked_ms}) + :open_ms > :now_ms, "
        f"NOT stopped AND {given_up_ms} >= :now_ms) ORDER BY id",
        {
            "fence": plan.fence,
            "opened_ms": plan.made_ms,
            "open_ms": _MIN_OPEN_SHARE * gap_ms,
            "now_ms": wall_ms(),
        },
    )
    return [tag_id for (tag_id,) in rows]
