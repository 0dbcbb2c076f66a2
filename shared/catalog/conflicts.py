"""Operations on conflicts: labels that disagree with a value entered in a connected source."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from genretag.shared.catalog.database import AnyRow, Catalog
from genretag.shared.catalog.json_columns import decode_list, encode_labels
from genretag.shared.catalog.schema import conflicts, songs, sources
from genretag.shared.labels import Labels

_CURRENT_CONFLICTS = conflicts.join(
    songs,
    (songs.c.number == conflicts.c.song)
    & (songs.c.label_revision == conflicts.c.label_revision)
    & songs.c.source.is_not(None),
)


class Conflict(NamedTuple):
    """A conflict, which lasts until the song's next label event."""

    song: int
    label_revision: int
    source_labels: Labels
    catalog_labels: Labels
    source_wins: bool
    """True if the source's value replaced `catalog_labels`, and it is unknown which is newer.
    False if `catalog_labels` are in effect, and write-back leaves the source's value in place."""


class ConflictRecord(NamedTuple):
    """A conflict, for display. The field names are keys of `conflicts --json`."""

    id: str
    source: str
    source_labels: Labels
    catalog_labels: Labels
    source_wins: bool


class _ConflictRow(NamedTuple):
    song: int
    label_revision: int
    source_labels: str
    catalog_labels: str
    source_wins: bool


def count_conflicts(catalog: Catalog, source_number: int | None = None) -> int:
    """Count the current conflicts; only those of `source_number`, if given."""
    query = select(func.count()).select_from(_CURRENT_CONFLICTS)
    if source_number:
        query = query.where(songs.c.source == source_number)
    return int(catalog.fetch_scalar(query))


def iter_conflicts(catalog: Catalog) -> Iterator[ConflictRecord]:
    """Yield the current conflicts, in import order."""
    joined = _CURRENT_CONFLICTS.join(sources, sources.c.number == songs.c.source)
    query = select(conflicts, songs.c.id, sources.c.name).select_from(joined)
    for row in catalog.fetch_rows(query.order_by(conflicts.c.song)):
        conflict = _build_conflict(row)
        yield ConflictRecord(
            row.id, row.name, conflict.source_labels, conflict.catalog_labels, conflict.source_wins
        )


def read_conflicts(catalog: Catalog, numbers: Sequence[int]) -> dict[int, Conflict]:
    """Return the stored conflicts of the songs `numbers`, obsolete ones included."""
    return catalog.run_query(lambda connection: load_conflicts(catalog, connection, numbers))


def load_conflicts(
    catalog: Catalog, connection: Connection, numbers: Sequence[int]
) -> dict[int, Conflict]:
    """`read_conflicts`, within a transaction. Internal to the catalog."""
    is_requested = catalog.dialect.build_in_clause(conflicts.c.song, numbers)
    rows = connection.execute(select(conflicts).where(is_requested))
    return {row.song: _build_conflict(row) for row in rows}


def update_conflicts(
    catalog: Catalog, added: Sequence[Conflict], resolved_numbers: Sequence[int]
) -> None:
    """Store `added`, and delete the conflicts of the songs `resolved_numbers`."""

    def update_rows(connection: Connection) -> None:
        is_resolved = catalog.dialect.build_in_clause(conflicts.c.song, resolved_numbers)
        connection.execute(delete(conflicts).where(is_resolved))
        store_conflicts(catalog, connection, added)

    if added or resolved_numbers:
        catalog.run_transaction(update_rows)


def store_conflicts(catalog: Catalog, connection: Connection, added: Sequence[Conflict]) -> None:
    """Insert or replace `added`. Internal to the catalog."""
    rows = [
        _ConflictRow(
            song=conflict.song,
            label_revision=conflict.label_revision,
            source_labels=encode_labels(conflict.source_labels) or "[]",
            catalog_labels=encode_labels(conflict.catalog_labels) or "[]",
            source_wins=conflict.source_wins,
        )
        for conflict in added
    ]
    catalog.dialect.upsert_rows(connection, conflicts, rows)


def _build_conflict(row: AnyRow) -> Conflict:
    return Conflict(
        song=row.song,
        label_revision=row.label_revision,
        source_labels=decode_list(row.source_labels),
        catalog_labels=decode_list(row.catalog_labels),
        source_wins=row.source_wins,
    )
