"""Keep whether each tag's storage is failing, and state the intervals in stored settings."""

from alembic import op

revision = "herdtag_3"
down_revision = "herdtag_2"

# An older server stored a routine report's fault as the flag whose bit it shares.
_FAULTS = """
ALTER TABLE tags ADD COLUMN storage_fault BOOLEAN DEFAULT '0' NOT NULL;
ALTER TABLE reports ADD COLUMN storage_fault BOOLEAN DEFAULT '0' NOT NULL;
UPDATE reports SET storage_fault = 1, flags = flags - 8 WHERE event = 'routine' AND flags & 8;
UPDATE tags SET flags = flags - 8 WHERE last_event = 'routine' AND flags & 8
"""
# It also left these out as defaults, and they are no longer those of `kind=predictive`.
_OMITTED = {"near_interval_s": 2, "idle_interval_s": 60}


def upgrade() -> None:
    """Change the tables, and have the faults that stored reports show recorded."""
    run = op.get_bind().exec_driver_sql
    for statement in _FAULTS.split(";"):
        run(statement)
    for table, column, rows in (
        ("tag_settings", "controller", "1"),
        ("history", "detail", "kind IN ('settings_sent', 'settings_acknowledged')"),
    ):
        for key, value in _OMITTED.items():
            run(
                f"UPDATE {table} SET {column} = {column} || ' {key}={value}' WHERE {rows} "
                f"AND instr({column}, 'kind=predictive') AND NOT instr({column}, '{key}=')"
            )
    config = op.get_context().config
    assert config
    config.attributes["must_find_faults"] = True
