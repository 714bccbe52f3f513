"""Keep a history, every shape, sent settings and a grazing plan, and correct implausible times."""

from alembic import op

from herdtag_server.store.database import raw_connection
from herdtag_server.store.migrations.wrong_times import correct_times

revision = "herdtag_2"
down_revision = "herdtag_1"

_COUNT, _SWITCH = "INTEGER DEFAULT '0' NOT NULL", "BOOLEAN DEFAULT '0' NOT NULL"
_IS_EVENT = "(event != 'routine' OR new_cues > 0 OR new_turns > 0)"

_TABLES = f"""
CREATE TABLE minutes (is_demo INTEGER NOT NULL, start_ms INTEGER NOT NULL, breaches {_COUNT},
    cues {_COUNT}, turns {_COUNT}, trial_cues {_COUNT}, trial_turns {_COUNT}, shams {_COUNT},
    sham_turns {_COUNT}, PRIMARY KEY (is_demo, start_ms)) WITHOUT ROWID;
DROP TABLE hours;

CREATE TABLE shapes (number INTEGER NOT NULL PRIMARY KEY, fence INTEGER NOT NULL,
    name TEXT NOT NULL, geometry JSON NOT NULL, message BLOB NOT NULL, area_m2 FLOAT NOT NULL,
    error_m FLOAT NOT NULL, notices JSON NOT NULL, changed_ms INTEGER NOT NULL);
CREATE INDEX shapes_by_fence ON shapes (fence);
INSERT INTO shapes SELECT shape_number, id, name, geometry, message, area_m2, error_m, notices,
    changed_ms FROM fences;

CREATE TABLE tag_settings (tag INTEGER NOT NULL PRIMARY KEY REFERENCES tags (number),
    controller TEXT NOT NULL, is_ambiguous {_SWITCH},
    message BLOB NOT NULL, revision INTEGER NOT NULL, acked BOOLEAN NOT NULL, sent {_COUNT},
    windows_owed {_COUNT}, failures {_COUNT}, retry_ms {_COUNT}, error TEXT, drops {_COUNT},
    drop_reason TEXT, stopped {_SWITCH});

CREATE TABLE history (id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL,
    end_ms INTEGER, kind TEXT NOT NULL, source TEXT NOT NULL, tag INTEGER REFERENCES tags (number),
    uplink INTEGER, shape INTEGER, fence_id INTEGER, detail TEXT NOT NULL,
    is_news BOOLEAN NOT NULL, area TEXT);
CREATE INDEX history_by_time ON history (time_ms);
CREATE INDEX history_by_kind ON history (kind, time_ms);
CREATE INDEX history_by_tag ON history (tag, time_ms);
CREATE INDEX history_ongoing ON history (kind, tag) WHERE end_ms IS NULL;

CREATE TABLE plans (name TEXT NOT NULL, tag_ids JSON NOT NULL, notices JSON NOT NULL,
    cautions JSON NOT NULL, timezone TEXT, loaded_ms INTEGER NOT NULL, end_ms INTEGER NOT NULL,
    fence INTEGER, made {_COUNT}, cancelled TEXT,
    FOREIGN KEY (fence) REFERENCES fences (id) ON DELETE SET NULL);
CREATE TABLE plan_changes (number INTEGER NOT NULL PRIMARY KEY, time_ms INTEGER NOT NULL,
    area TEXT NOT NULL, is_closing BOOLEAN NOT NULL, geometry JSON NOT NULL, message BLOB NOT NULL,
    area_m2 FLOAT NOT NULL, has_water BOOLEAN NOT NULL, core JSON NOT NULL);

CREATE TABLE notified (digest TEXT NOT NULL PRIMARY KEY, entry INTEGER NOT NULL);
CREATE TABLE sessions (digest TEXT NOT NULL PRIMARY KEY, expiry_ms INTEGER NOT NULL)
"""
_ADDED = {
    "tags": (
        *("last_event TEXT", "shape INTEGER", f"simulated {_SWITCH}", f"low_battery {_SWITCH}"),
        *("report_interval_ms INTEGER", "warning_cm INTEGER", "cap_hour INTEGER"),
        *("cap_day INTEGER", f"monitored_ms {_COUNT}"),
    ),
    "uplinks": ("claimed_ms INTEGER", f"simulated {_SWITCH}"),
    "reports": (f"spread_ms {_COUNT}", "shape INTEGER"),
    "fences": (f"version {_COUNT}",),
    "assignments": (
        *(f"drops {_COUNT}", "drop_reason TEXT", f"stopped {_SWITCH}"),
        "earlier_shape INTEGER",
    ),
}
_DROPPED = {
    "tags": ("turns_day", "breaches_day"),
    "fences": ("geometry", "message", "area_m2", "error_m", "notices", "changed_ms"),
}
_INDEXES = f"""
CREATE INDEX demo_tags ON tags (seen_ms) WHERE application = 'herdtag-demo';
CREATE INDEX assignments_waiting ON assignments (tag) WHERE NOT acked;
CREATE INDEX assignments_behind ON assignments (fence, acked) WHERE earlier_shape IS NOT NULL;
CREATE INDEX uplinks_redated ON uplinks (time_ms) WHERE claimed_ms IS NOT NULL;
CREATE INDEX marks_by_time ON reports (time_ms, uplink, flags, lat, lon, event)
    WHERE event != 'routine';
DROP INDEX events_by_tag;
CREATE INDEX events_by_tag ON reports (tag, time_ms, uplink, event, new_cues, new_turns, spread_ms)
    WHERE {_IS_EVENT}
"""
# An assignment's revision was the time, in seconds, at which it was queued. A report is known to be
# under a fence only if the tag acknowledged it, and has shown no other id since. A tag that has
# yet to acknowledge a change is taken to hold the fence whose id it shows.
_HISTORY = """
UPDATE fences SET version = 1;
INSERT INTO history (time_ms, end_ms, kind, source, shape, detail, is_news)
    SELECT changed_ms, changed_ms, 'fence_created', 'upgrade', number,
    'Earlier shapes were not kept.', 0 FROM shapes;
INSERT INTO history (time_ms, end_ms, kind, source, tag, shape, fence_id, detail, is_news)
    SELECT 1000 * revision, 1000 * revision, iif(fence, 'assigned', 'released'), 'upgrade', tag,
    shape_number, fence_id, '', 0 FROM assignments LEFT JOIN fences ON id = fence;
UPDATE reports SET shape = held.shape_number FROM (
    SELECT tag, fence_id, shape_number, (SELECT coalesce(max(uplink), 0) FROM reports r
        WHERE r.tag = a.tag AND r.fence_id != a.fence_id) AS last_other
    FROM assignments a JOIN fences ON id = fence WHERE acked
) AS held WHERE reports.tag = held.tag AND reports.fence_id = held.fence_id AND uplink > last_other;
UPDATE reports SET shape = s.number FROM tags t JOIN assignments a ON a.tag = t.number
    JOIN shapes s ON hex(substr(s.message, 1, 1)) = printf('%02X', t.fence_id)
    WHERE NOT acked AND t.fence_id != a.fence_id AND reports.tag = t.number
    AND time_ms = report_ms AND reports.fence_id = t.fence_id
"""
_ACKNOWLEDGED = """
INSERT INTO history (time_ms, end_ms, kind, source, tag, uplink, shape, fence_id, detail, is_news)
    SELECT min(time_ms), min(time_ms), 'acknowledged', 'tag', tag, uplink, shape, fence_id, '', 0
    FROM reports WHERE shape IS NOT NULL AND tag IN (SELECT tag FROM assignments WHERE acked)
    GROUP BY tag
"""


def upgrade() -> None:
    """Change the tables, correct the times, and have all that is derived worked out again."""
    _run(_TABLES)
    for action, changes in (("ADD", _ADDED), ("DROP", _DROPPED)):
        for table, columns in changes.items():
            _run(";".join(f"ALTER TABLE {table} {action} COLUMN {each}" for each in columns))
    _run(_INDEXES)
    _run(_HISTORY)
    correct_times(raw_connection(op.get_bind()))
    _run(_ACKNOWLEDGED)
    config = op.get_context().config
    assert config
    config.attributes["must_recount"] = True


def _run(script: str) -> None:
    for statement in script.split(";"):
        op.get_bind().exec_driver_sql(statement)
