"""Replace the label columns with an event log; add soft deletion, conflicts and the change feed."""

import json
from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

from genretag.shared.taxonomy import compute_genre_key

revision = "0005"
down_revision = "0004"

FEED_IDS_PER_ROW = 500
BigNumber = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _add_columns()
    _create_label_tables()
    _create_deletion_tables()
    _convert_labels()
    _count_genres()
    _create_feed()


def _add_columns() -> None:
    for table, column in (
        ("songs", sa.Column("label_revision", sa.Integer, nullable=False, server_default="0")),
        ("songs", sa.Column("album", sa.Text)),
        ("songs", sa.Column("isrc", sa.Text)),
        ("songs", sa.Column("content_hash", sa.Text)),
        ("genres", sa.Column("song_count", sa.BigInteger, nullable=False, server_default="0")),
        ("sources", sa.Column("written_position", sa.BigInteger)),
        ("written", sa.Column("suspected", sa.Boolean, nullable=False, server_default=sa.false())),
    ):
        op.add_column(f"genretag_{table}", column)


def _create_label_tables() -> None:
    op.create_table(
        "genretag_changes",
        sa.Column("number", BigNumber, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("author", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("event_count", sa.BigInteger, nullable=False),
        sa.Column("undoes", sa.BigInteger),
        sa.Index("genretag_changes_subject", "subject"),
        sa.Index("genretag_changes_undoes", "undoes"),
    )
    op.create_table(
        "genretag_label_events",
        sa.Column("song", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("change", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("labels", sa.Text),
        sa.Column("reverts", sa.Integer),
        sa.Column("precedes", sa.Integer),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "genretag_conflicts",
        sa.Column("song", BigNumber, primary_key=True, autoincrement=False),
        sa.Column("label_revision", sa.Integer, nullable=False),
        sa.Column("source_labels", sa.Text, nullable=False),
        sa.Column("catalog_labels", sa.Text, nullable=False),
        sa.Column("source_wins", sa.Boolean, nullable=False),
    )


def _create_deletion_tables() -> None:
    def build_text_columns(names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, sa.Text) for name in names.split()]

    op.create_table(
        "genretag_deleted_songs",
        sa.Column("number", BigNumber, primary_key=True, autoincrement=False),
        *build_text_columns("id audio_root audio_key audio_fingerprint lyrics_fingerprint"),
        *build_text_columns("language labels artist title lyrics scan row_key"),
        sa.Column("source", sa.Integer),
        sa.Column("artist_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("label_revision", sa.Integer),
        *build_text_columns("album isrc content_hash"),
        sa.Index("genretag_deleted_songs_id", "id"),
        sa.Index("genretag_deleted_songs_content", "content_hash"),
    )
    op.create_table(
        "genretag_deleted_results",
        sa.Column("song", BigNumber, primary_key=True, autoincrement=False),
        *build_text_columns("status model model_digest"),
        sa.Column("tagged_at", sa.Double),
        *build_text_columns("reason language used predicted scores"),
        *build_text_columns("audio_fingerprint lyrics_fingerprint embedding_key"),
        sa.Column("embedding", sa.LargeBinary),
        sa.Column("reason_code", sa.Text),
    )


def _convert_labels() -> None:
    """Make change 0 of each song's stated labels, followed by its correction."""
    revision_sql = (
        "CASE WHEN stated_labels IS NULL THEN 0 ELSE 1 END"
        " + CASE WHEN corrected_labels IS NULL THEN 0 ELSE 1 END"
    )
    # A parked correction becomes a soft-deleted song, of which only the id is known.
    op.execute(
        "INSERT INTO genretag_deleted_songs (number, id, label_revision) "
        "SELECT (SELECT coalesce(max(number), 0) FROM genretag_songs) "
        f"+ row_number() OVER (ORDER BY id), id, {revision_sql} FROM genretag_parked"
    )
    insert_sql = "INSERT INTO genretag_label_events (song, revision, change, origin, labels)"
    for relation, origin_sql in (
        (
            "genretag_songs s LEFT JOIN genretag_sources c ON c.number = s.source",
            "coalesce('source ' || c.name, 'import')",
        ),
        ("genretag_parked p JOIN genretag_deleted_songs s ON s.id = p.id", "'import'"),
    ):
        op.execute(
            f"{insert_sql} SELECT s.number, 1, 0, {origin_sql}, stated_labels "
            f"FROM {relation} WHERE stated_labels IS NOT NULL"
        )
        op.execute(
            f"{insert_sql} SELECT s.number, {revision_sql}, 0, 'correction', corrected_labels "
            f"FROM {relation} WHERE corrected_labels IS NOT NULL"
        )
    # Until a sync hashes its file, a scanned song is identified by the signature in `scan`.
    op.execute(
        f"UPDATE genretag_songs SET label_revision = {revision_sql}, "
        "content_hash = CASE WHEN source IS NOT NULL THEN substr(scan, 1, 16) END "
        "WHERE stated_labels IS NOT NULL OR corrected_labels IS NOT NULL "
        "OR (source IS NOT NULL AND scan IS NOT NULL)"
    )
    now_sql = "(julianday('now') - 2440587.5) * 86400"
    if op.get_bind().dialect.name == "postgresql":
        now_sql = "extract(epoch FROM now())"
    op.execute(
        "INSERT INTO genretag_changes (number, kind, subject, created_at, event_count) "
        f"SELECT 0, 'migration', 'schema 0003', {now_sql}, count(*) FROM genretag_label_events"
    )
    op.drop_table("genretag_parked")
    for column in ("stated_labels", "corrected_labels"):
        op.execute(f"ALTER TABLE genretag_songs DROP COLUMN {column}")
    op.create_index("genretag_label_events_change", "genretag_label_events", ["change", "song"])
    has_hash = sa.text("content_hash IS NOT NULL")
    op.create_index(
        "genretag_songs_content",
        "genretag_songs",
        ["content_hash"],
        sqlite_where=has_hash,
        postgresql_where=has_hash,
    )


def _count_genres() -> None:
    connection, counts = op.get_bind(), Counter[str]()
    query = "SELECT labels, count(*) FROM genretag_songs WHERE labels IS NOT NULL GROUP BY labels"
    for labels, song_count in connection.execute(sa.text(query)).all():
        counts.update(dict.fromkeys(map(compute_genre_key, json.loads(labels)), song_count))
    if counts:
        statement = sa.text("UPDATE genretag_genres SET song_count = :count WHERE key = :key")
        connection.execute(statement, [{"key": key, "count": n} for key, n in counts.items()])
    op.execute("DELETE FROM genretag_genres WHERE NOT listed AND song_count = 0")


def _create_feed() -> None:
    """Start the feed with every song, so that a reader at cursor 0 receives the whole catalog."""
    op.create_table(
        "genretag_feed",
        sa.Column("position", BigNumber, primary_key=True, autoincrement=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("ids", sa.Text, nullable=False),
    )
    ids_sql, token_sql = "json_group_array(id)", "lower(hex(randomblob(4)))"
    if op.get_bind().dialect.name == "postgresql":
        ids_sql, token_sql = "CAST(json_agg(id) AS text)", "left(md5(CAST(random() AS text)), 8)"
    page_sql = f"number / {FEED_IDS_PER_ROW}"
    op.execute(
        "INSERT INTO genretag_feed (position, token, ids) "
        f"SELECT sum(count(*)) OVER (ORDER BY {page_sql}), {token_sql}, {ids_sql} "
        f"FROM genretag_songs GROUP BY {page_sql}"
    )
    op.execute(
        "INSERT INTO genretag_meta (key, value) "
        "SELECT 'feed', CAST(coalesce(max(position), 0) AS text) FROM genretag_feed"
    )
