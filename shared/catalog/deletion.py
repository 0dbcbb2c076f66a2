"""Operations that soft-delete, restore and permanently delete songs."""

import functools
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.genres import update_song_counts
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.label_events import LabelWriter, run_label_transaction
from genretag.shared.catalog.schema import (
    conflicts,
    deleted_results,
    deleted_songs,
    embeddings,
    jobs,
    label_events,
    listed_songs,
    reservations,
    results,
    songs,
    sources,
    synced_rows,
)
from genretag.shared.catalog.songs import store_song_count
from genretag.shared.errors import GenretagError, UnknownSongError


def soft_delete_songs(
    catalog: Catalog, numbers: Sequence[int], *, label_copies: bool = False
) -> int:
    """Hide the songs `numbers` with their labels and results, and return how many existed.

    With `label_copies`, a song's labels pass to an unlabelled song of its source with the same
    content, so that they follow a file that is copied first and deleted later.
    """

    def delete_page(writer: LabelWriter) -> int:
        if label_copies:
            _transfer_labels_to_copies(writer, numbers)
        return archive_songs(writer, numbers)

    return run_label_transaction(catalog, None, delete_page) if numbers else 0


def remove_songs(catalog: Catalog, ids: Sequence[str], *, deleted_only: bool = False) -> int:
    """Permanently delete the songs `ids`, soft-deleted ones included, and return their count.

    Raise `GenretagError`, and delete nothing, if an id is unknown or belongs to a connected source.
    With `deleted_only`, songs that are not soft-deleted are kept.
    """
    return run_label_transaction(catalog, None, functools.partial(_purge_songs, ids, deleted_only))


def read_last_song_number(connection: Connection) -> int:
    """Return the highest number of any song, soft-deleted or not. Internal to the catalog."""
    queries = (select(func.max(table.c.number)) for table in (songs, deleted_songs))
    return max(connection.scalar(query) or 0 for query in queries)


def archive_songs(writer: LabelWriter, numbers: Sequence[int]) -> int:
    """Soft-delete the songs `numbers`, and return how many existed. Internal to the catalog."""
    _delete_rows(writer, jobs, numbers)  # first, so that no worker can store a result any more
    _copy_rows(writer, songs, deleted_songs, numbers)
    _copy_rows(writer, results, deleted_results, numbers)
    return _delete_live_songs(writer, numbers)


def unarchive_results(writer: LabelWriter, numbers: Sequence[int]) -> None:
    """Restore the results of soft-deleted songs; the caller inserts the songs themselves.

    Internal to the catalog.
    """
    _copy_rows(writer, deleted_results, results, numbers)
    for table in (deleted_results, deleted_songs):
        _delete_rows(writer, table, numbers)


def _purge_songs(ids: Sequence[str], deleted_only: bool, writer: LabelWriter) -> int:
    build_in_clause, connection = writer.catalog.dialect.build_in_clause, writer.connection
    query = select(songs.c.number, songs.c.id, sources.c.name)
    query = query.outerjoin(sources, sources.c.number == songs.c.source)
    query = query.where(build_in_clause(songs.c.id, [] if deleted_only else ids))
    live_rows = connection.execute(query).all()
    deleted_query = select(deleted_songs.c.number, deleted_songs.c.id)
    deleted_rows = connection.execute(
        deleted_query.where(build_in_clause(deleted_songs.c.id, ids))
    ).all()
    if unknown_ids := {*ids} - {row.id for row in (*live_rows, *deleted_rows)}:
        kind = "deleted song" if deleted_only else "song"
        raise UnknownSongError(f"The catalog has no {kind} {min(unknown_ids)!r}.")
    if connected := next((row for row in live_rows if row.name), None):
        raise GenretagError(
            f"The source {connected.name} has the song {connected.id!r}, so a sync would add it "
            "again. Delete it at the source, run `genretag sources sync`, and then remove it. "
            "`remove --deleted` removes only earlier songs with that id."
        )
    numbers = [row.number for row in (*live_rows, *deleted_rows)]
    for table in (jobs, label_events, embeddings, listed_songs, deleted_results, deleted_songs):
        _delete_rows(writer, table, numbers)
    _delete_live_songs(writer, numbers)
    return len(numbers)


def _transfer_labels_to_copies(writer: LabelWriter, numbers: Sequence[int]) -> None:
    build_in_clause, copies = writer.catalog.dialect.build_in_clause, songs.alias("copies")
    query = (
        select(copies.c.number, songs.c.number)
        .join_from(songs, copies, copies.c.content_hash == songs.c.content_hash)
        .where(build_in_clause(songs.c.number, numbers), songs.c.label_revision > 0)
        .where(copies.c.source == songs.c.source, copies.c.label_revision == 0)
        .where(~build_in_clause(copies.c.number, numbers))
        .where(copies.c.title.is_not_distinct_from(songs.c.title))
    )
    originals_by_copy = {row[0]: row[1] for row in writer.connection.execute(query)}
    copies_by_original = {original: copy for copy, original in originals_by_copy.items()}
    for original, copy in copies_by_original.items():
        statement = update(label_events).where(label_events.c.song == original)
        writer.connection.execute(statement.values(song=copy))
    writer.load_events([*copies_by_original.values()])
    writer.invalidate_labels(copies_by_original.values())


def _delete_live_songs(writer: LabelWriter, numbers: Sequence[int]) -> int:
    for table in (results, conflicts, reservations, synced_rows):
        _delete_rows(writer, table, numbers)
    writer.catalog.dialect.text_index.delete_terms(writer.connection, numbers)
    statement = delete(songs).where(writer.catalog.dialect.build_in_clause(songs.c.number, numbers))
    rows = writer.connection.execute(
        statement.returning(*songs.c["id", "labels", "artist_key"])
    ).all()
    label_counts = Counter(row.labels for row in rows).items()
    update_song_counts(writer.connection, ((decode_list(x), -n) for x, n in label_counts))
    writer.song_count -= len(rows)
    store_song_count(writer.connection, writer.song_count)
    writer.changed_ids += (row.id for row in rows)
    writer.changed_artists.update(row.artist_key for row in rows)
    return len(rows)


def _copy_rows(writer: LabelWriter, source: Table, target: Table, numbers: Sequence[int]) -> None:
    is_requested = writer.catalog.dialect.build_in_clause(source.c[0], numbers)
    statement = insert(target).from_select(source.c.keys(), select(source).where(is_requested))
    writer.connection.execute(statement)


def _delete_rows(writer: LabelWriter, table: Table, numbers: Sequence[int]) -> None:
    """Delete the rows whose first column, the song number, is in `numbers`."""
    is_requested = writer.catalog.dialect.build_in_clause(table.c[0], numbers)
    writer.connection.execute(delete(table).where(is_requested))
