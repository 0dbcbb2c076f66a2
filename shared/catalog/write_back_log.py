"""The log of every value that write-back has stored in external tables.

The two databases share no transaction, so a value is logged before it is written and confirmed
afterwards. After a crash at any point, the log contains every value that may have been written.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import write_back_log
from genretag.shared.taxonomy import compute_genre_set


class LogEntry(NamedTuple):
    """A row of the write-back log."""

    id: str
    target: str
    """The name of the external column."""
    value: str
    by_model: bool
    """Whether the value is a prediction rather than a label."""
    confirmed: bool
    """Whether the song's last committed write requested this value, or stored it."""
    suspected: bool = False
    """Whether a sync found the value and inferred that it is a prediction with a lost entry."""


def read_log_entries(catalog: Catalog, ids: Sequence[str]) -> dict[str, list[LogEntry]]:
    """Return the entries of the songs `ids`, by id."""
    return catalog.run_query(lambda connection: load_log_entries(catalog, connection, ids))


def save_log_entries(catalog: Catalog, entries: Sequence[LogEntry]) -> None:
    """Insert or update `entries`. Entries are never deleted."""
    if entries:
        catalog.run_transaction(lambda connection: store_log_entries(catalog, connection, entries))


def select_column_entries(
    entries: Iterable[LogEntry], other_columns: Container[str]
) -> list[LogEntry]:
    """Return the `entries` that may belong to a column: all but those of `other_columns`.

    An entry's own column name proves nothing more, because columns are renamed.
    """
    return [entry for entry in entries if entry.target not in other_columns]


def find_matching_entries(entries: Iterable[LogEntry], cell: str) -> list[LogEntry]:
    """Return the `entries` with the genres of `cell`, in any order and spelling."""
    genre_set = compute_genre_set(cell)
    return [entry for entry in entries if compute_genre_set(entry.value) == genre_set]


def load_log_entries(
    catalog: Catalog, connection: Connection, ids: Sequence[str]
) -> dict[str, list[LogEntry]]:
    """`read_log_entries`, within a transaction. Internal to the catalog."""
    if not ids or not connection.scalar(select(write_back_log.c.id).limit(1)):
        return {}
    query = select(*write_back_log.c[LogEntry._fields])
    query = query.where(catalog.dialect.build_in_clause(write_back_log.c.id, ids))
    entries = defaultdict(list)
    for entry in map(LogEntry._make, connection.execute(query)):
        entries[entry.id].append(entry)
    return dict(entries)


def store_log_entries(
    catalog: Catalog, connection: Connection, entries: Iterable[LogEntry]
) -> None:
    """`save_log_entries`, within a transaction. Internal to the catalog."""
    last_by_key = {(entry.id, entry.target, entry.value): entry for entry in entries}
    catalog.dialect.upsert_rows(connection, write_back_log, [*last_by_key.values()])


def carry_over_entries(catalog: Catalog, connection: Connection, new_ids: dict[str, str]) -> None:
    """Log the values of each key of `new_ids` under its new id too. Internal to the catalog.

    The row may have been recreated, so an empty cell no longer means that an editor cleared it.
    """
    entries_by_id = load_log_entries(catalog, connection, [*new_ids])
    copies = (e._replace(id=new_ids[id]) for id, entries in entries_by_id.items() for e in entries)
    store_log_entries(catalog, connection, copies)
    is_restored = catalog.dialect.build_in_clause(write_back_log.c.id, [*new_ids.values()])
    connection.execute(update(write_back_log).where(is_restored).values(confirmed=False))
