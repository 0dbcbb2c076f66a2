"""The full-text index of songs' ids, titles, artists and albums. Internal to the catalog.

It is an FTS5 table in SQLite, and a GIN index in PostgreSQL. Both store the terms of
`build_search_terms`, because neither database's own parser splits Thai.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, text

from genretag.shared.catalog.search_terms import QueryTerm

DENSE_WINDOW_SIZE = 20_000


class TextIndex(ABC):
    """The statements on `genretag_search`."""

    @abstractmethod
    def store_terms(self, connection: Connection, terms_by_song: Mapping[int, str]) -> None:
        """Add or replace the terms of songs, by song number."""

    @abstractmethod
    def delete_terms(self, connection: Connection, numbers: Sequence[int]) -> None:
        """Remove the songs `numbers`."""

    @abstractmethod
    def find_songs(
        self, connection: Connection, terms: Sequence[QueryTerm], after: int, limit: int
    ) -> list[int]:
        """Return the first `limit` song numbers above `after` that have all of `terms`."""


class Fts5Index(TextIndex):
    """The `rowid` is the song's number."""

    def store_terms(self, connection: Connection, terms_by_song: Mapping[int, str]) -> None:
        if terms_by_song:
            sql = "INSERT OR REPLACE INTO genretag_search (rowid, terms) VALUES (?, ?)"
            # FTS5 writes a segment whenever a rowid is lower than the previous one.
            connection.exec_driver_sql(sql, sorted(terms_by_song.items()))

    def delete_terms(self, connection: Connection, numbers: Sequence[int]) -> None:
        sql = "DELETE FROM genretag_search WHERE rowid IN (SELECT value FROM json_each(?))"
        connection.exec_driver_sql(sql, (json.dumps(numbers),))

    def find_songs(
        self, connection: Connection, terms: Sequence[QueryTerm], after: int, limit: int
    ) -> list[int]:
        query = " ".join(f'"{term.text}"{"*" * term.is_prefix}' for term in terms)
        sql = "SELECT rowid FROM genretag_search(?) WHERE rowid > ? ORDER BY rowid LIMIT ?"
        return [*connection.exec_driver_sql(sql, (query, after, limit)).scalars()]


class GinIndex(TextIndex):
    """Casts to `tsvector` and `tsquery` bypass the parser, which depends on the locale."""

    def store_terms(self, connection: Connection, terms_by_song: Mapping[int, str]) -> None:
        if terms_by_song:
            sql = (
                "INSERT INTO genretag_search SELECT song, terms::tsvector "
                "FROM unnest(%b::bigint[], %b::text[]) AS new (song, terms) "
                "ON CONFLICT (song) DO UPDATE SET terms = excluded.terms"
            )
            connection.exec_driver_sql(sql, ([*terms_by_song], [*terms_by_song.values()]))

    def delete_terms(self, connection: Connection, numbers: Sequence[int]) -> None:
        sql = "DELETE FROM genretag_search WHERE song = ANY(%b::bigint[])"
        connection.exec_driver_sql(sql, ([*numbers],))

    def find_songs(
        self, connection: Connection, terms: Sequence[QueryTerm], after: int, limit: int
    ) -> list[int]:
        # GIN has no order, so it reads every match. Frequent terms are found sooner by scanning.
        query = " & ".join(f"'{term.text}'{':*' * term.is_prefix}" for term in terms)
        values = {"query": query, "after": after, "end": after + DENSE_WINDOW_SIZE, "limit": limit}
        window_sql = (
            "SELECT song FROM genretag_search WHERE song > :after AND song <= :end "
            "AND ts_match_vq(terms, CAST(:query AS tsquery)) ORDER BY song LIMIT :limit"
        )
        numbers = [*connection.scalars(text(window_sql), values)]
        if len(numbers) < limit:
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
            index_sql = (
                "SELECT song FROM genretag_search WHERE terms @@ CAST(:query AS tsquery) "
                "AND song + 0 > :end ORDER BY song + 0 LIMIT :limit"
            )
            numbers += connection.scalars(text(index_sql), values | {"limit": limit - len(numbers)})
        return numbers
