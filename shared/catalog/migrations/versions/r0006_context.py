"""Add raw scores, context and the review priority to results, and the tables of dirty artists."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

BigNumber = sa.BigInteger().with_variant(sa.Integer, "sqlite")

UNCERTAINTY_SQL = """
UPDATE {table} SET review_priority = (
    SELECT CASE WHEN count(*) = 1 THEN 0.5 - abs(max({score}) - 0.5) ELSE 1 - max({score}) END
    FROM {scores}
) WHERE scores IS NOT NULL
"""
JSON_EXPRESSIONS = {
    "sqlite": {"score": "value", "scores": "json_each(scores)"},
    "postgresql": {
        "score": "CAST(value AS float8)",
        "scores": "json_each_text(CAST(scores AS json))",
    },
}
TAGS_VIEW_QUERY = """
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
       {tagged_at} AS tagged_at,
       CASE WHEN r.status <> 'pending' THEN r.reason_code END AS reason_code,
       s.label_revision,
       {raw_scores} AS raw_scores,
       {context} AS context
FROM genretag_songs s LEFT JOIN genretag_results r ON r.song = s.number
"""
JSON_COLUMNS = {
    "genres": "coalesce(s.labels, r.predicted, '[]')",
    "predicted": "coalesce(r.predicted, '[]')",
    "labels": "coalesce(s.labels, '[]')",
    "scores": "r.scores",
    "raw_scores": "coalesce(r.raw_scores, r.scores)",
    "context": "r.context",
}


def upgrade() -> None:
    expressions = JSON_EXPRESSIONS[op.get_bind().dialect.name]
    for table in ("genretag_results", "genretag_deleted_results"):
        op.add_column(table, sa.Column("raw_scores", sa.Text))
        op.add_column(table, sa.Column("context", sa.Text))
        op.add_column(table, sa.Column("review_priority", sa.Double))
        op.execute(UNCERTAINTY_SQL.format(table=table, **expressions))
        op.execute(
            f"UPDATE {table} SET review_priority = 1 "
            "WHERE scores IS NULL AND reason_code IN ('unknown_words', 'no_input')"
        )
    has_priority = sa.text("review_priority IS NOT NULL")
    op.create_index(
        "genretag_results_priority",
        "genretag_results",
        [sa.text("review_priority DESC"), "song"],
        sqlite_where=has_priority,
        postgresql_where=has_priority,
    )
    op.create_table(
        "genretag_context_models",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("manifest", sa.Text, nullable=False),
    )
    op.create_table(
        "genretag_context_log",
        sa.Column("number", BigNumber, primary_key=True),
        sa.Column("artist_keys", sa.Text, nullable=False),
    )
    op.create_table("genretag_dirty_artists", sa.Column("artist_key", sa.Text, primary_key=True))
    op.create_table(
        "genretag_listed_songs", sa.Column("song", BigNumber, primary_key=True, autoincrement=False)
    )
    op.execute("INSERT INTO genretag_meta (key, value) VALUES ('context', '')")
    _replace_tags_view()


def _replace_tags_view() -> None:
    if op.get_bind().dialect.name == "postgresql":
        # Replacing the view in place preserves its grants and the views that depend on it. That
        # requires the new columns to be the last.
        command = "CREATE OR REPLACE VIEW"
        columns = {name: f"CAST({value} AS jsonb)" for name, value in JSON_COLUMNS.items()}
        genre, tagged_at = f"{columns['genres']} ->> 0", "to_timestamp(r.tagged_at)"
    else:
        op.execute("DROP VIEW IF EXISTS genretag_tags")
        command, columns = "CREATE VIEW", JSON_COLUMNS
        genre = f"json_extract({columns['genres']}, '$[0]')"
        tagged_at = "datetime(r.tagged_at, 'unixepoch')"
    query = TAGS_VIEW_QUERY.format(**columns, genre=genre, tagged_at=tagged_at)
    op.execute(f"{command} genretag_tags AS{query}")
