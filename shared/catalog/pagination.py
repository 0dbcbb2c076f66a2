"""Pagination by song number, which keeps every transaction short. Internal to the catalog."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from genretag.shared.catalog.database import AnyRow, Catalog
from genretag.shared.catalog.schema import Condition, results, songs

WRITE_PAGE_SIZE = 16384  # songs per write transaction, which bounds how long workers are blocked
READ_PAGE_SIZE = 2000

SONGS_WITH_RESULTS = songs.outerjoin(results, results.c.song == songs.c.number)


def read_max_song_number(catalog: Catalog) -> int:
    """Return the highest song number, or 0 if the catalog is empty."""
    return catalog.fetch_scalar(select(func.max(songs.c.number))) or 0


def iter_page_conditions(
    catalog: Catalog, number_column: ColumnElement[int], *conditions: Condition
) -> Iterator[Condition]:
    """Yield ranges of `number_column` that together cover every row matching `conditions`."""
    # Two queries: SQLite reads a minimum or a maximum from the index, but not both in one query.
    if (first := catalog.fetch_scalar(select(func.min(number_column)).where(*conditions))) is None:
        return
    last = catalog.fetch_scalar(select(func.max(number_column)).where(*conditions)) or 0
    for start in range(first, last + 1, WRITE_PAGE_SIZE):
        yield number_column.between(start, start + WRITE_PAGE_SIZE - 1)


def iter_song_rows(
    catalog: Catalog, query: Select[*tuple[Any, ...]], song_numbers: Sequence[int] | None
) -> Iterator[AnyRow]:
    """Run `query` on songs joined to their results, in import order, a page at a time.

    If `song_numbers` is given, read only those songs, in one query.
    """
    query = query.order_by(songs.c.number)
    if song_numbers is not None:
        is_requested = catalog.dialect.build_in_clause(songs.c.number, song_numbers)
        yield from catalog.fetch_rows(query.select_from(SONGS_WITH_RESULTS).where(is_requested))
        return
    for start in range(1, read_max_song_number(catalog) + 1, READ_PAGE_SIZE):
        # Bound both tables: otherwise PostgreSQL scans all earlier results for each page.
        bounds = start, start + READ_PAGE_SIZE - 1
        on_clause = (results.c.song == songs.c.number) & results.c.song.between(*bounds)
        joined = query.select_from(songs.outerjoin(results, on_clause))
        yield from catalog.fetch_rows(joined.where(songs.c.number.between(*bounds)))
