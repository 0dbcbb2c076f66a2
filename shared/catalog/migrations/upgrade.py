"""Migrates a database to the current schema revision."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from genretag.shared.catalog.dialects import DIALECTS
from genretag.shared.catalog.schema import VERSION_TABLE
from genretag.shared.errors import GenretagError

ADVISORY_LOCK_KEY = int.from_bytes(b"genretag")
INITIAL_REVISION = "0003"

_alembic_lock = threading.Lock()  # Alembic keeps its context in a global


def upgrade_schema(connection: Connection) -> None:
    """Migrate to the latest revision, under a lock. SQLite's transaction is already exclusive."""
    DIALECTS[connection.dialect.name].set_idle_timeout(connection, 0)
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK_KEY)))
    _reject_unreleased_schema(connection)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        with _alembic_lock:
            command.upgrade(config, "head")
    except CommandError:
        raise GenretagError("A newer release wrote this catalog. Upgrade genretag.") from None


def _reject_unreleased_schema(connection: Connection) -> None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if (revision := context.get_current_revision()) and revision < INITIAL_REVISION:
        raise GenretagError(
            f"The catalog has schema {revision}, from an unreleased build; the oldest supported "
            f"schema is {INITIAL_REVISION}. Export it with that build, and import the export and "
            "your songs into a new catalog."
        )
