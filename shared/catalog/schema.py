"""Table definitions. Lists and scores are JSON; times are Unix seconds on the database's clock.

There are no foreign keys: they would add an index lookup for every queued or written song.
`genretag_search`, which differs by database, is in `text_index`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    false,
    text,
)

REVISION = "0007"
VERSION_TABLE = "genretag_alembic_version"

type Condition = ColumnElement[bool]

metadata = MetaData()
BigNumber = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER aliases SQLite's rowid

# Keys: `id` namespaces the queues, `songs` caches the song count, `root HASH` is an imported root,
# `feed` is the change feed's last position, `closed genres` exists if the genre list is closed, and
# `context` and `reservations` are locks. `session HASH` and `scheduler` hold expiry times.
meta = Table(
    "genretag_meta",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

songs = Table(
    "genretag_songs",
    metadata,
    Column("number", BigNumber, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("audio_root", Text),
    Column("audio_key", Text),
    Column("audio_fingerprint", Text),
    Column("lyrics_fingerprint", Text),
    Column("language", Text),
    Column("labels", Text),  # caches `resolve_labels` of its events, under canonical names
    Column("artist", Text),
    Column("title", Text),
    Column("lyrics", Text),
    Column("scan", Text),  # a fingerprint of its files, then the fields that they supplied
    Column("row_key", Text),  # its key in the connected table, as JSON
    Column("source", Integer),  # the connected source that it is synced from
    Column("artist_key", Text().with_variant(Text(collation="C"), "postgresql")),
    Column("label_revision", Integer, nullable=False, server_default="0"),
    Column("album", Text),
    Column("isrc", Text),
    Column("content_hash", Text),  # for a connected source, identifies its file under any name
    Index("genretag_songs_id", "id", unique=True),
    Index(
        "genretag_songs_content",
        "content_hash",
        sqlite_where=text("content_hash IS NOT NULL"),
        postgresql_where=text("content_hash IS NOT NULL"),
    ),
    Index(
        "genretag_songs_artist",
        "artist_key",
        sqlite_where=text("artist_key IS NOT NULL"),
        postgresql_where=text("artist_key IS NOT NULL"),
    ),
)

# One row per song that needs tagging. Writing its result deletes the row.
jobs = Table(
    "genretag_jobs",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),
    Column("priority", SmallInteger, nullable=False),
    Column("model_digest", Text),  # the version that a retag requires
    Column("token", Text),  # the fencing token of the claim that may write the result
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("deferrals", Integer, nullable=False, server_default="0"),
    Column("reason", Text),  # the error that last deferred it
    Column("queued_at", Double),
    Column("due_at", Double),
    Index(
        "genretag_jobs_due",
        "due_at",
        sqlite_where=text("due_at IS NOT NULL"),
        postgresql_where=text("due_at IS NOT NULL"),
    ),
)

results = Table(
    "genretag_results",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
    Column("status", Text, nullable=False),  # `pending` again once the song has changed
    Column("model", Text, nullable=False),
    Column("model_digest", Text, nullable=False),
    Column("tagged_at", Double, nullable=False),
    Column("reason", Text),
    Column("language", Text),
    Column("used", Text, nullable=False),
    Column("predicted", Text, nullable=False),
    Column("scores", Text),
    Column("reason_code", Text),  # a `FailureCode`
    Column("raw_scores", Text),  # NULL if `scores` are raw
    Column("context", Text),  # a `ContextCounts`, as an object
    Column("review_priority", Double),
    Index("genretag_results_outcome", "status", "model_digest"),
    Index("genretag_results_time", "tagged_at"),
    Index(
        "genretag_results_untagged",
        "song",
        sqlite_where=text("status <> 'tagged'"),
        postgresql_where=text("status <> 'tagged'"),
    ),
)
# It has the queue's whole order, so that PostgreSQL uses it even with outdated statistics.
Index(
    "genretag_results_priority",
    results.c.review_priority.desc(),
    results.c.song,
    sqlite_where=text("review_priority IS NOT NULL"),
    postgresql_where=text("review_priority IS NOT NULL"),
)

# `key` identifies the audio encoders. A song's rows are deleted when its audio changes.
embeddings = Table(
    "genretag_embeddings",
    metadata,
    Column("song", BigInteger, primary_key=True, autoincrement=False),
    Column("key", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

workers = Table(
    "genretag_workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# One row per normalized spelling: `listed` from the user's taxonomy, otherwise derived from labels.
genres = Table(
    "genretag_genres",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("parent", Text),
    Column("listed", Boolean, nullable=False),
    Column("song_count", BigInteger, nullable=False, server_default="0"),  # of labelled songs
)

sources = Table(
    "genretag_sources",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("definition", Text, nullable=False),
    Column("problem", Text),  # the error of its last sync, or the first skipped record
    Column("token", Text),  # the holder of its lease, which expires at `released_at`
    Column("synced_at", Double),
    Column("written_at", Double),
    Column("due_at", Double),
    Column("released_at", Double),
    Column("written_position", BigInteger),  # write-back has covered the change feed up to here
)

# A hash of each connected table's row, as of the song's `label_revision`.
synced_rows = Table(
    "genretag_synced_rows",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
    Column("label_revision", Integer, nullable=False),
)

# Every value that write-back stored in external tables. The rows outlive the song and the source:
# otherwise a prediction left in the table would later be imported as a label.
write_back_log = Table(
    "genretag_written",
    metadata,
    Column("id", Text, primary_key=True),
    Column("target", Text, primary_key=True),  # the column's name
    Column("value", Text, primary_key=True),
    Column("by_model", Boolean, nullable=False),
    Column("confirmed", Boolean, nullable=False),  # whether the last committed UPDATE wrote it
    Column("suspected", Boolean, nullable=False, server_default=false()),
)

# One row per import, sync, bulk edit, save or undo.
changes = Table(
    "genretag_changes",
    metadata,
    Column("number", BigNumber, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text),
    Column("author", Text),
    Column("created_at", Double, nullable=False),
    Column("event_count", BigInteger, nullable=False),
    Column("undoes", BigInteger),
    Index("genretag_changes_subject", "subject"),
    Index("genretag_changes_undoes", "undoes"),
)

# Append-only. The columns are the fields of `LabelEvent`.
label_events = Table(
    "genretag_label_events",
    metadata,
    Column("song", BigInteger, primary_key=True, autoincrement=False),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("change", BigInteger, nullable=False),
    Column("origin", Text, nullable=False),
    Column("labels", Text),
    Column("reverts", Integer),
    Column("precedes", Integer),
    Index("genretag_label_events_change", "change", "song"),
    sqlite_with_rowid=False,
)

# Labels that disagree with a connected source. A row is obsolete once `label_revision` differs.
conflicts = Table(
    "genretag_conflicts",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
    Column("label_revision", Integer, nullable=False),
    Column("source_labels", Text, nullable=False),
    Column("catalog_labels", Text, nullable=False),
    Column("source_wins", Boolean, nullable=False),
)

# The ids of changed songs, in commit order. `position` counts all ids up to the row's last.
change_feed = Table(
    "genretag_feed",
    metadata,
    Column("position", BigNumber, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),  # random; detects a cursor from before a restore
    Column("ids", Text, nullable=False),
)

# The manifests of the versions with context that have tagged songs.
context_models = Table(
    "genretag_context_models",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("manifest", Text, nullable=False),
)

# The artists that each transaction changed. A recomputation moves them to `dirty_artists`.
context_log = Table(
    "genretag_context_log",
    metadata,
    Column("number", BigNumber, primary_key=True),
    Column("artist_keys", Text, nullable=False),
)
dirty_artists = Table(
    "genretag_dirty_artists", metadata, Column("artist_key", Text, primary_key=True)
)

# The songs that the `uncertain` queue has listed. Their labels are no sample of the catalog.
listed_songs = Table(
    "genretag_listed_songs",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
)

reservations = Table(
    "genretag_reservations",
    metadata,
    Column("song", BigNumber, primary_key=True, autoincrement=False),
    Column("editor", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)


def _copy_columns(table: Table) -> list[Column[Any]]:
    return [
        Column(column.name, column.type, primary_key=column.primary_key, autoincrement=False)
        for column in table.c
    ]


# Soft-deleted songs and their results. They keep their numbers, and so their label events and
# embeddings.
deleted_songs = Table(
    "genretag_deleted_songs",
    metadata,
    *_copy_columns(songs),
    Index("genretag_deleted_songs_id", "id"),
    Index("genretag_deleted_songs_content", "content_hash"),
)
deleted_results = Table("genretag_deleted_results", metadata, *_copy_columns(results))
