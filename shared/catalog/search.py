"""Searches for songs by word, artist, genre, language and failure.

A search reads one window of candidates at a time, from the full-text index if it has words. It
stops when it has enough matches or reaches its time limit, and returns a cursor. Its latency is
therefore bounded however rare the matches of its other criteria are.
"""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Text, case, func, literal_column, null, select, tuple_

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.dialects import DIALECTS
from genretag.shared.catalog.filters import IS_LABELLED
from genretag.shared.catalog.pagination import read_max_song_number
from genretag.shared.catalog.schema import Condition, label_events, results, songs
from genretag.shared.catalog.search_terms import parse_query_terms
from genretag.shared.catalog.song_merge import build_artist_index_key
from genretag.shared.result import STATUSES, Status
from genretag.shared.taxonomy import compute_genre_key

WINDOW_SIZE = 4000
INDEX_WINDOW_SIZE = 1000
MAX_ARTIST_MATCHES = 2000  # beyond this, scanning windows is faster than the artist index
TIME_LIMIT_SECONDS = 0.1
MAX_CODE_POINT = "\U0010ffff"


@dataclass(frozen=True, kw_only=True)
class SearchQuery:
    """Search criteria. The default of each field matches every song."""

    text: str = ""
    """Words that each begin a word of the id, title, artist or album, ignoring case and accents.

    Thai, which has no spaces between words, matches anywhere.
    """
    genre: str = ""
    """A label or prediction; for an undecided song, one of its two highest-scoring genres."""
    language: str = ""
    artist: str = ""
    """A prefix of the artist's name."""
    reason: str = ""
    """The whole `reason` of the result."""
    status: Status | None = None
    labelled: bool = False
    """Only labelled songs, newest label first instead of in import order."""


class SearchCursor(NamedTuple):
    """The last position that a search has scanned. The default is the start."""

    change: int = 0
    """In a search of labelled songs, the change of the last label event."""
    number: int = 0


class _Window(NamedTuple):
    matches: list[SearchCursor]
    end: SearchCursor | None
    """None if this is the last window."""


def search_songs(
    catalog: Catalog, query: SearchQuery, cursor: SearchCursor, limit: int
) -> tuple[list[int], SearchCursor | None]:
    """Return up to `limit` song numbers after `cursor`, and the next cursor or None at the end."""
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    scan_window = _scan_label_events if query.labelled else _scan_songs
    matches: list[SearchCursor] = []
    while True:
        window = scan_window(catalog, query, cursor)
        matches += window.matches
        next_cursor = matches[limit - 1] if len(matches) > limit else window.end
        if not next_cursor or len(matches) >= limit or time.monotonic() > deadline:
            return [match.number for match in matches[:limit]], next_cursor
        cursor = next_cursor


def filter_songs(catalog: Catalog, query: SearchQuery, numbers: Sequence[int]) -> list[int]:
    """Return those of the songs `numbers` that match `query`, in the same order."""
    build_in_clause = catalog.dialect.build_in_clause
    matches = {*_find_matches(catalog, query, lambda column: build_in_clause(column, numbers))}
    return [number for number in numbers if number in matches]


def _find_candidates(catalog: Catalog, query: SearchQuery, after: int) -> list[int] | None:
    """Return the next `INDEX_WINDOW_SIZE` songs with the terms of `query`; None if it has none."""
    if not (terms := parse_query_terms(query.text)):
        return None
    find_songs = catalog.dialect.text_index.find_songs
    return catalog.run_query(partial(find_songs, terms=terms, after=after, limit=INDEX_WINDOW_SIZE))


def _scan_songs(catalog: Catalog, query: SearchQuery, cursor: SearchCursor) -> _Window:
    if (candidates := _find_candidates(catalog, query, cursor.number)) is not None:
        return _Window(
            [SearchCursor(number=number) for number in filter_songs(catalog, query, candidates)],
            SearchCursor(number=candidates[-1]) if len(candidates) == INDEX_WINDOW_SIZE else None,
        )
    if query.artist:
        artist_query = select(songs.c.number).where(_build_artist_condition(query.artist))
        numbers = catalog.fetch_column(artist_query.limit(MAX_ARTIST_MATCHES))
        if len(numbers) < MAX_ARTIST_MATCHES:
            numbers = filter_songs(catalog, query, sorted(n for n in numbers if n > cursor.number))
            return _Window([SearchCursor(number=number) for number in numbers], None)
    end = cursor.number + WINDOW_SIZE
    numbers = _find_matches(catalog, query, lambda column: column.between(cursor.number + 1, end))
    return _Window(
        [SearchCursor(number=number) for number in sorted(numbers)],
        SearchCursor(number=end) if end < read_max_song_number(catalog) else None,
    )


def _scan_label_events(catalog: Catalog, query: SearchQuery, cursor: SearchCursor) -> _Window:
    """Scan events from the newest. A song matches at its last event."""
    position = label_events.c.change, label_events.c.song
    statement = select(*position).distinct().order_by(*(column.desc() for column in position))
    candidates = _find_candidates(catalog, query, 0)
    if candidates is not None and len(candidates) < INDEX_WINDOW_SIZE:
        statement = statement.where(catalog.dialect.build_in_clause(position[1], candidates))
    if cursor.number:
        statement = statement.where(tuple_(*position) < cursor)
    events = [*map(SearchCursor._make, catalog.fetch_rows(statement.limit(WINDOW_SIZE)))]
    numbers = filter_songs(catalog, query, [event.number for event in events])
    is_match = catalog.dialect.build_in_clause(label_events.c.song, numbers)
    last_changes = catalog.fetch_mapping(
        select(label_events.c.song, func.max(label_events.c.change))
        .where(is_match)
        .group_by(label_events.c.song)
    )
    return _Window(
        [event for event in events if last_changes.get(event.number) == event.change],
        events[-1] if len(events) == WINDOW_SIZE else None,
    )


def _find_matches(
    catalog: Catalog, query: SearchQuery, build_scope: Callable[[ColumnElement[int]], Condition]
) -> list[int]:
    """Return the songs that match `query`, among those whose number satisfies `build_scope`."""
    on_clause = results.c.song == songs.c.number
    if catalog.dialect is not DIALECTS["sqlite"]:  # or PostgreSQL scans all earlier results
        on_clause &= build_scope(results.c.song)
    conditions = [build_scope(songs.c.number), *_build_conditions(query)]
    is_undecided = (results.c.status == "undecided") & ~IS_LABELLED
    if query.genre:
        genre_json = json.dumps(query.genre, ensure_ascii=False)
        genres = func.coalesce(songs.c.labels, results.c.predicted)
        conditions.append(is_undecided | genres.contains(genre_json, autoescape=True))
    # The index ignores punctuation and the order of n-grams, so compare the words too.
    word_keys = [*map(compute_genre_key, query.text.split())]
    statement = select(
        songs.c.number,
        case((is_undecided, func.coalesce(results.c.scores, "{}"))) if query.genre else null(),
        *(songs.c["id", "title", "artist", "album"] if word_keys else ()),
    ).select_from(songs.outerjoin(results, on_clause))
    return [
        number
        for number, scores_json, *fields in catalog.fetch_rows(statement.where(*conditions))
        if (not scores_json or query.genre in _get_top_two_genres(scores_json))
        and (not word_keys or _contains_words(fields, word_keys))
    ]


def _build_conditions(query: SearchQuery) -> list[Condition]:
    conditions: list[Condition] = [IS_LABELLED] if query.labelled else []
    if query.status == "pending":  # a new song has no result
        conditions.append(func.coalesce(results.c.status, "pending") == "pending")
    elif query.status:
        conditions += _build_status_conditions(query.status)
    if query.reason:
        conditions.append(results.c.reason == query.reason)
    if query.language:
        conditions.append(func.coalesce(songs.c.language, results.c.language) == query.language)
    if query.artist:  # the concatenation keeps the planner on the window instead of this index
        conditions.append(_build_artist_condition(query.artist, songs.c.artist_key + ""))
    return conditions


def _build_artist_condition(artist: str, key: ColumnElement[str] = songs.c.artist_key) -> Condition:
    prefix = build_artist_index_key(artist) or ""
    return (key >= prefix) & (key < prefix + MAX_CODE_POINT)


def _build_status_conditions(status: Status) -> list[Condition]:
    """Exclude the other statuses, as literals.

    The planner then uses the primary key range or the partial index of untagged songs. With
    `status = ?`, SQLite scans that whole status for each window.
    """
    others = (literal_column(f"'{other}'", Text) for other in STATUSES if other != status)
    return [results.c.status != other for other in others]


def _contains_words(fields: Sequence[str | None], word_keys: Sequence[str]) -> bool:
    text_key = compute_genre_key("\0".join(filter(None, fields)))
    return all(word_key in text_key for word_key in word_keys)


def _get_top_two_genres(scores_json: str) -> list[str]:
    scores = json.loads(scores_json)
    return sorted(scores, key=scores.get, reverse=True)[:2]
