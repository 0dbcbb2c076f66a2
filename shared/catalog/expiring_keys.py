"""Keys of `genretag_meta` whose value is an expiry time: browser sessions, scheduler heartbeats."""

from sqlalchemy import Connection, delete, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import meta

SESSION_PREFIX = "session "
SCHEDULER_KEY = "scheduler"
SCHEDULER_HEARTBEAT_SECONDS = 10


def create_session(catalog: Catalog, session_hash: str, ttl_seconds: float) -> None:
    """Store the session `session_hash` for `ttl_seconds`, and delete the expired sessions."""
    now = catalog.read_clock()

    def delete_expired_sessions(connection: Connection) -> None:
        rows = connection.execute(select(meta).where(meta.c.key.startswith(SESSION_PREFIX)))
        keys = [row.key for row in rows if float(row.value) <= now]
        connection.execute(delete(meta).where(catalog.dialect.build_in_clause(meta.c.key, keys)))

    catalog.run_transaction(delete_expired_sessions)
    _store_key(catalog, SESSION_PREFIX + session_hash, now + ttl_seconds)


def is_session_active(catalog: Catalog, session_hash: str) -> bool:
    """Return whether the session `session_hash` exists and has not expired."""
    return _is_key_active(catalog, SESSION_PREFIX + session_hash)


def delete_session(catalog: Catalog, session_hash: str) -> None:
    """End the session `session_hash`, if it exists."""
    catalog.execute(delete(meta).where(meta.c.key == SESSION_PREFIX + session_hash))


def record_scheduler_heartbeat(catalog: Catalog) -> None:
    """Register a scheduler as live for the next three `SCHEDULER_HEARTBEAT_SECONDS`."""
    _store_key(catalog, SCHEDULER_KEY, catalog.read_clock() + 3 * SCHEDULER_HEARTBEAT_SECONDS)


def is_scheduler_live(catalog: Catalog) -> bool:
    """Return whether any scheduler's heartbeat has not expired."""
    return _is_key_active(catalog, SCHEDULER_KEY)


def _store_key(catalog: Catalog, key: str, expires_at: float) -> None:
    values = {"value": str(expires_at)}
    insert = catalog.dialect.build_insert(meta).values(key=key, **values)
    catalog.execute(insert.on_conflict_do_update(index_elements=[meta.c.key], set_=values))


def _is_key_active(catalog: Catalog, key: str) -> bool:
    rows = catalog.fetch_rows(select(meta.c.value, catalog.dialect.now).where(meta.c.key == key))
    return any(float(expires_at) > now for expires_at, now in rows)
