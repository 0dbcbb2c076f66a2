"""Reads and deletes the stored audio embeddings. Internal to the catalog.

A song has one for each set of audio encoders that has tagged its current audio.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from genretag.shared.catalog.dialects import Dialect
from genretag.shared.catalog.schema import embeddings


def read_embeddings(
    dialect: Dialect, connection: Connection, numbers: Sequence[int]
) -> defaultdict[int, dict[str, bytes]]:
    """Return the embeddings of the songs `numbers`, by song number and then by key."""
    embeddings_by_song: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
    query = select(embeddings).where(dialect.build_in_clause(embeddings.c.song, numbers))
    for number, key, data in connection.execute(query):
        embeddings_by_song[number][key] = data
    return embeddings_by_song


def delete_embeddings(dialect: Dialect, connection: Connection, numbers: Sequence[int]) -> None:
    """Delete the embeddings of the songs `numbers`."""
    is_requested = dialect.build_in_clause(embeddings.c.song, numbers)
    connection.execute(delete(embeddings).where(is_requested))
