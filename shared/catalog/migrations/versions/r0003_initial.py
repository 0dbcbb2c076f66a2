"""The initial schema, as released in 0.1.0. Schema changes belong in later revisions."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = None

SONG_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")

TAGS_VIEW = """
CREATE VIEW genretag_tags AS
SELECT s.id,
       coalesce(r.status, 'pending') AS status,
       {genre} AS genre,
       {genres} AS genres,
       CASE WHEN s.labels IS NULL THEN 'model' ELSE 'people' END AS source,
       {predicted} AS predicted,
       {labels} AS labels,
       {scores} AS scores,
       coalesce(s.language, r.language) AS language,
       r.model,
       CASE WHEN r.status <> 'pending' THEN r.reason END AS reason,
       {tagged_at} AS tagged_at
FROM genretag_songs s LEFT JOIN genretag_results r ON r.song = s.number
"""
JSON_COLUMNS = {
    "genres": "coalesce(s.labels, r.predicted, '[]')",
    "predicted": "coalesce(r.predicted, '[]')",
    "labels": "coalesce(s.labels, '[]')",
    "scores": "r.scores",
}


def upgrade() -> None:
    _create_meta_table()
    _create_song_tables()
    _create_job_tables()
    _create_results_table()
    _create_source_tables()
    _create_tags_view()


def _create_meta_table() -> None:
    meta = op.create_table(
        "genretag_meta",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.bulk_insert(
        meta, [{"key": "id", "value": uuid.uuid4().hex[:12]}, {"key": "songs", "value": "0"}]
    )


def _create_song_tables() -> None:
    op.create_table(
        "genretag_songs",
        sa.Column("number", SONG_NUMBER, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False),
        *_build_text_columns("audio_root", "audio_key", "audio_fingerprint", "lyrics_fingerprint"),
        *_build_text_columns("language", "labels", "artist", "title", "lyrics"),
        *_build_text_columns("stated_labels", "corrected_labels", "scan", "row_key"),
        sa.Column("source", sa.Integer),
        sa.Column("artist_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
    )
    op.create_index("genretag_songs_id", "genretag_songs", ["id"], unique=True)
    _create_partial_index(
        "genretag_songs_artist", "genretag_songs", "artist_key", where="artist_key IS NOT NULL"
    )
    op.create_table(
        "genretag_parked",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("stated_labels", sa.Text),
        sa.Column("corrected_labels", sa.Text, nullable=False),
    )
    op.create_table(
        "genretag_genres",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("parent", sa.Text),
        sa.Column("listed", sa.Boolean, nullable=False),
    )


def _create_job_tables() -> None:
    op.create_table(
        "genretag_jobs",
        sa.Column("song", SONG_NUMBER, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("priority", sa.SmallInteger, nullable=False),
        *_build_text_columns("model_digest", "token"),
        sa.Column("attempts", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("deferrals", sa.Integer, nullable=False, server_default="0"),
        sa.Column("reason", sa.Text),
        sa.Column("queued_at", sa.Double),
        sa.Column("due_at", sa.Double),
    )
    _create_partial_index(
        "genretag_jobs_due", "genretag_jobs", "due_at", where="due_at IS NOT NULL"
    )
    op.create_table(
        "genretag_workers",
        sa.Column("name", sa.Text, primary_key=True),
        *_build_text_columns("model", "device", nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )


def _create_results_table() -> None:
    op.create_table(
        "genretag_results",
        sa.Column("song", SONG_NUMBER, primary_key=True, autoincrement=False),
        *_build_text_columns("status", "model", "model_digest", nullable=False),
        sa.Column("tagged_at", sa.Double, nullable=False),
        *_build_text_columns("reason", "language"),
        *_build_text_columns("used", "predicted", nullable=False),
        *_build_text_columns("scores", "audio_fingerprint", "lyrics_fingerprint", "embedding_key"),
        sa.Column("embedding", sa.LargeBinary),
    )
    op.create_index("genretag_results_outcome", "genretag_results", ["status", "model_digest"])
    op.create_index("genretag_results_time", "genretag_results", ["tagged_at"])
    _create_partial_index(
        "genretag_results_untagged", "genretag_results", "song", where="status <> 'tagged'"
    )


def _create_source_tables() -> None:
    op.create_table(
        "genretag_sources",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("definition", sa.Text, nullable=False),
        *_build_text_columns("problem", "token"),
        sa.Column("synced_at", sa.Double),
        sa.Column("written_at", sa.Double),
        sa.Column("due_at", sa.Double),
        sa.Column("released_at", sa.Double),
    )
    op.create_table(
        "genretag_written",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("id", "target", "value")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("by_model", "confirmed")),
    )


def _create_tags_view() -> None:
    if op.get_bind().dialect.name == "postgresql":
        columns = {name: f"CAST({value} AS jsonb)" for name, value in JSON_COLUMNS.items()}
        genre, tagged_at = f"{columns['genres']} ->> 0", "to_timestamp(r.tagged_at)"
    else:
        columns = JSON_COLUMNS
        genre = f"json_extract({columns['genres']}, '$[0]')"
        tagged_at = "datetime(r.tagged_at, 'unixepoch')"
    op.execute(TAGS_VIEW.format(**columns, genre=genre, tagged_at=tagged_at))


def _build_text_columns(*names: str, nullable: bool = True) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def _create_partial_index(name: str, table: str, column: str, *, where: str) -> None:
    predicate = sa.text(where)
    op.create_index(name, table, [column], sqlite_where=predicate, postgresql_where=predicate)
