"""Alembic's migrations. The newest revision is the database's format version."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from herdtag.errors import InputError, Option


def upgrade(connection: sa.Connection) -> None:
    """Bring an empty or older database up to date, and refuse any other."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    version = MigrationContext.configure(connection).get_current_revision()
    if not (version or "").startswith("herdtag_") and sa.inspect(connection).get_table_names():
        raise InputError(
            "this is another program's database.",
            cure=("Choose another with ", Option("path"), "."),
        )
    if version and version not in known:
        raise InputError(f"a newer herdtag wrote this (format {version}). Upgrade herdtag.")
    command.upgrade(config, "head")
    # A migration leaves these to today's code, which fits only the newest tables.
    if config.attributes.get("must_recount"):
        from herdtag_server.store.recount import recount

        recount(connection)
    elif config.attributes.get("must_find_faults"):
        from herdtag_server.store.database import raw_connection
        from herdtag_server.store.storage_faults import rebuild_storage

        rebuild_storage(raw_connection(connection))
