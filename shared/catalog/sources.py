"""Operations on connected sources, their leases, and the roots of one-off imports."""

import json
from typing import Any, NamedTuple

from sqlalchemy import delete, func, or_, select, update

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.deletion import soft_delete_songs
from genretag.shared.catalog.pagination import iter_page_conditions
from genretag.shared.catalog.schema import Condition, meta, songs, sources
from genretag.shared.catalog.songs import iter_source_song_pages
from genretag.shared.hashing import compute_digest


class SourceRecord(NamedTuple):
    """A stored source. The catalog does not interpret its `definition`."""

    number: int
    name: str
    definition: dict[str, Any]
    last_error: str | None
    synced_at: float | None
    written_at: float | None
    written_position: int | None


def read_source_records(
    catalog: Catalog, *, name: str | None = None, due_only: bool = False
) -> list[SourceRecord]:
    """Return the sources in name order; only `name`, or only those due for a sync, if requested."""
    query = select(sources).order_by(sources.c.name)
    if name is not None:
        query = query.where(sources.c.name == name)
    if due_only:
        query = query.where(func.coalesce(sources.c.due_at, 0) <= catalog.dialect.now)
    return [
        SourceRecord(
            number=row.number,
            name=row.name,
            definition=json.loads(row.definition),
            last_error=row.problem,
            synced_at=row.synced_at,
            written_at=row.written_at,
            written_position=row.written_position,
        )
        for row in catalog.fetch_rows(query)
    ]


def upsert_source(catalog: Catalog, name: str, definition: dict[str, Any]) -> None:
    """Create or redefine the source `name`. It then counts as never synced or written back."""
    values: dict[str, str | None] = {"definition": json.dumps(definition)}
    values |= dict.fromkeys(("synced_at", "written_at", "written_position"))
    insert = catalog.dialect.build_insert(sources).values(name=name, **values)
    catalog.execute(insert.on_conflict_do_update(index_elements=[sources.c.name], set_=values))


def delete_source(catalog: Catalog, source_number: int, *, with_songs: bool) -> int:
    """Delete a source, and return its song count. With `with_songs`, soft-delete its songs."""
    if with_songs:
        pages = iter_source_song_pages(catalog, source_number)
        song_count = sum(soft_delete_songs(catalog, [*page.values()]) for page in pages)
    else:
        detach = update(songs).where(songs.c.source == source_number).values(source=None)
        conditions = iter_page_conditions(catalog, songs.c.number)
        song_count = sum(catalog.execute(detach.where(page)) for page in conditions)
    catalog.execute(delete(sources).where(sources.c.number == source_number))
    return song_count


def mark_source_synced(catalog: Catalog, source_number: int, started_at: float) -> None:
    """Record that the sync that began reading at `started_at` has completed."""
    _update_source(catalog, source_number, synced_at=started_at)


def mark_source_written(catalog: Catalog, source_number: int, position: int | None) -> None:
    """Record that write-back has covered the change feed up to `position`."""
    now = catalog.dialect.now
    _update_source(catalog, source_number, written_at=now, written_position=position)


def schedule_next_sync(
    catalog: Catalog, source_number: int, *, delay_seconds: float, last_error: str | None
) -> None:
    """Make a source due after `delay_seconds`, and store the error of the sync that just ended."""
    due_at = catalog.dialect.now + delay_seconds
    _update_source(catalog, source_number, problem=last_error, due_at=due_at)


def try_acquire_lease(catalog: Catalog, name: str, token: str, lease_seconds: float) -> bool:
    """Lease the source `name` to `token`. Return False if it is leased to another or is missing."""
    is_expired = func.coalesce(sources.c.released_at, 0) <= catalog.dialect.now
    is_available = or_(sources.c.token == token, is_expired)
    return _extend_lease(catalog, name, token, lease_seconds, is_available)


def try_renew_lease(catalog: Catalog, name: str, token: str, lease_seconds: float) -> bool:
    """Extend the lease on the source `name`. Return False if `token` no longer holds it."""
    return _extend_lease(catalog, name, token, lease_seconds, sources.c.token == token)


def release_lease(catalog: Catalog, name: str, token: str) -> None:
    """End the lease on the source `name`, if `token` holds it."""
    statement = update(sources).where(sources.c.name == name, sources.c.token == token)
    catalog.execute(statement.values(token=None, released_at=None))


def register_root(catalog: Catalog, root: str) -> None:
    """Record a directory or S3 prefix that songs were imported from."""
    insert = catalog.dialect.build_insert(meta).values(
        key=f"root {compute_digest(root)}", value=root
    )
    catalog.execute(insert.on_conflict_do_nothing())


def list_roots(catalog: Catalog) -> list[str]:
    """Return the roots recorded by `register_root`."""
    return catalog.fetch_column(select(meta.c.value).where(meta.c.key.startswith("root ")))


def _update_source(catalog: Catalog, source_number: int, **values: object) -> None:
    catalog.execute(update(sources).where(sources.c.number == source_number).values(values))


def _extend_lease(
    catalog: Catalog, name: str, token: str, lease_seconds: float, condition: Condition
) -> bool:
    statement = update(sources).where(sources.c.name == name, condition)
    expires_at = catalog.dialect.now + lease_seconds
    return bool(catalog.execute(statement.values(token=token, released_at=expires_at)))
