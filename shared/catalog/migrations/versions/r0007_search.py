"""Move embeddings to their own table, and add the full-text index, reservations and row hashes."""

import sqlalchemy as sa
from alembic import op

from genretag.shared.catalog.dialects import DIALECTS
from genretag.shared.catalog.search_terms import build_search_terms

revision = "0007"
down_revision = "0006"

BigNumber = sa.BigInteger().with_variant(sa.Integer, "sqlite")

PAGE_SIZE = 20_000
COPY_EMBEDDINGS_SQL = """
INSERT INTO genretag_embeddings
SELECT r.song, r.embedding_key, r.embedding FROM {prefix}results r
JOIN {prefix}songs s ON s.number = r.song AND s.audio_fingerprint = r.audio_fingerprint
WHERE r.embedding IS NOT NULL ORDER BY r.song
"""
SEARCH_TABLE_SQL = {
    "sqlite": "CREATE VIRTUAL TABLE genretag_search USING fts5"
    "(terms, tokenize = ascii, detail = none, columnsize = 0)",
    "postgresql": "CREATE TABLE genretag_search (song bigint PRIMARY KEY, terms tsvector NOT NULL)",
}
NAMES_QUERY = sa.text(
    "SELECT number, id, title, artist, album FROM genretag_songs WHERE number > :after "
    f"ORDER BY number LIMIT {PAGE_SIZE}"
)


def upgrade() -> None:
    op.create_table(
        "genretag_embeddings",
        sa.Column("song", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    for prefix in ("genretag_", "genretag_deleted_"):
        op.execute(COPY_EMBEDDINGS_SQL.format(prefix=prefix))
        for column in ("embedding", "embedding_key", "audio_fingerprint", "lyrics_fingerprint"):
            op.execute(f"ALTER TABLE {prefix}results DROP COLUMN {column}")
    op.create_table(
        "genretag_reservations",
        sa.Column("song", BigNumber, primary_key=True, autoincrement=False),
        sa.Column("editor", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "genretag_synced_rows",
        sa.Column("song", BigNumber, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("label_revision", sa.Integer, nullable=False),
    )
    op.execute("INSERT INTO genretag_meta (key, value) VALUES ('reservations', '')")
    _create_text_index(op.get_bind())


def _create_text_index(connection: sa.Connection) -> None:
    dialect_name, after = connection.dialect.name, 0
    op.execute(SEARCH_TABLE_SQL[dialect_name])
    while rows := connection.execute(NAMES_QUERY, {"after": after}).all():
        terms_by_song = {number: build_search_terms(*names) for number, *names in rows}
        DIALECTS[dialect_name].text_index.store_terms(connection, terms_by_song)
        after = rows[-1].number
    if dialect_name == "postgresql":
        op.execute("CREATE INDEX genretag_search_terms ON genretag_search USING gin (terms)")
