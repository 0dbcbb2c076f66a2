"""Recomputes the results of artists whose songs, scores or labels have changed.

An artist is always recomputed whole, from raw scores and labels, under one lock. Results therefore
depend only on the catalog's contents, whichever process recomputes them, and in whatever order.
"""

import functools
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, or_, select

from genretag.shared.artists import PLACEHOLDER_KEYS
from genretag.shared.catalog.change_feed import append_to_feed
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import IS_LABELLED, IS_SCORED
from genretag.shared.catalog.json_columns import (
    decode_list,
    decode_scores,
    encode_context,
    encode_json,
    encode_scores,
)
from genretag.shared.catalog.schema import (
    context_log,
    context_models,
    dirty_artists,
    meta,
    results,
    songs,
)
from genretag.shared.manifest import Manifest, parse_manifest
from genretag.shared.result import FailureCode, Result

LOG_ROWS_PER_TRANSACTION = 50
ARTISTS_PER_TRANSACTION = 1000
SONGS_PER_TRANSACTION = 5000  # bounds how long other writers are blocked
LARGE_ARTIST_TIMEOUT_SECONDS = 60

_LOCK_QUERY = select(meta.c.key).where(meta.c.key == "context")


class ChangedSong(NamedTuple):
    """A song whose result context has changed."""

    number: int
    id: str
    is_retagged: bool
    """Whether its predicted genres changed, and not only its scores."""


class _ResultColumns(NamedTuple):
    """The columns that context changes, and those that an upsert requires."""

    song: int
    model: str
    model_digest: str
    tagged_at: float
    used: str
    status: str
    reason: str | None
    reason_code: str | None
    predicted: str
    scores: str
    raw_scores: str | None
    context: str | None
    review_priority: float | None


class _ScoredSong(NamedTuple):
    id: str
    artist_key: str
    album: str | None
    labels: str | None
    language: str | None
    stored: _ResultColumns


def refresh_context(catalog: Catalog, *, wait_for_lock: bool = True) -> int:
    """Recompute every artist that is outdated now, and return how many results changed.

    Without `wait_for_lock`, return as soon as another process is recomputing.
    """
    lock_query = _LOCK_QUERY.with_for_update(skip_locked=not wait_for_lock)
    last_entry = catalog.fetch_scalar(select(func.max(context_log.c.number)))
    if not (last_entry or catalog.fetch_scalar(select(dirty_artists).limit(1))):
        return 0

    def consume_log(connection: Connection) -> bool:
        return bool(connection.scalar(lock_query)) and _consume_log(catalog, connection, last_entry)

    def refresh_next_artists(connection: Connection) -> list[ChangedSong] | None:
        if connection.scalar(lock_query) and (counts := _pop_dirty_artists(catalog, connection)):
            return _refresh_artists(catalog, connection, counts)
        return None

    while last_entry and catalog.run_transaction(consume_log):
        pass
    changed_count = 0
    while (changed_songs := catalog.run_transaction(refresh_next_artists)) is not None:
        changed_count += len(changed_songs)
    return changed_count


def count_siblings(catalog: Catalog, numbers: Sequence[int], limit: int) -> int:
    """Count the songs that `refresh_siblings` would recompute for `numbers`, up to `limit`."""
    is_sibling = catalog.dialect.build_in_clause(
        songs.c.artist_key, _read_artist_keys(catalog, numbers)
    )
    return len(catalog.fetch_column(select(songs.c.number).where(is_sibling).limit(limit)))


def refresh_siblings(catalog: Catalog, numbers: Sequence[int]) -> list[ChangedSong]:
    """Recompute the artists of the songs `numbers` at once. Return the songs that changed."""
    if not catalog.fetch_scalar(select(context_models.c.digest).limit(1)):
        return []

    def refresh_artist(key: str, connection: Connection) -> list[ChangedSong]:
        connection.execute(_LOCK_QUERY.with_for_update())
        return _refresh_artists(catalog, connection, _count_songs(catalog, connection, [key]))

    return [
        song
        for key in _read_artist_keys(catalog, numbers)
        for song in catalog.run_transaction(functools.partial(refresh_artist, key))
    ]


def _read_artist_keys(catalog: Catalog, numbers: Sequence[int]) -> list[str]:
    is_requested = catalog.dialect.build_in_clause(songs.c.number, numbers)
    keys = catalog.fetch_column(select(songs.c.artist_key).where(is_requested).distinct())
    return [key for key in keys if key and key not in PLACEHOLDER_KEYS]


def _consume_log(catalog: Catalog, connection: Connection, last_entry: int) -> bool:
    """Move log entries to `dirty_artists`, which has each once. Return whether there were any."""
    entries = select(context_log.c.number).where(context_log.c.number <= last_entry)
    numbers = connection.scalars(entries.limit(LOG_ROWS_PER_TRANSACTION)).all()
    is_consumed = catalog.dialect.build_in_clause(context_log.c.number, numbers)
    statement = delete(context_log).where(is_consumed).returning(context_log.c.artist_keys)
    keys = {key for value in connection.scalars(statement).all() for key in json.loads(value)}
    if keys and connection.scalar(select(context_models.c.digest).limit(1)):
        insertion = catalog.dialect.build_insert(dirty_artists).on_conflict_do_nothing()
        connection.execute(insertion, [{"artist_key": key} for key in keys])
    return bool(numbers)


def _count_songs(catalog: Catalog, connection: Connection, keys: Sequence[str]) -> dict[str, int]:
    query = select(songs.c.artist_key, func.count()).group_by(songs.c.artist_key)
    query = query.where(catalog.dialect.build_in_clause(songs.c.artist_key, keys))
    return dict.fromkeys(keys, 0) | {row[0]: row[1] for row in connection.execute(query)}


def _pop_dirty_artists(catalog: Catalog, connection: Connection) -> dict[str, int]:
    """Remove about `SONGS_PER_TRANSACTION` songs' artists, and return their song counts."""
    keys = connection.scalars(select(dirty_artists).limit(ARTISTS_PER_TRANSACTION)).all()
    counts: dict[str, int] = {}
    total = 0
    for key, count in _count_songs(catalog, connection, keys).items():
        if counts and total + count > SONGS_PER_TRANSACTION:
            break
        counts[key], total = count, total + count
    is_popped = catalog.dialect.build_in_clause(dirty_artists.c.artist_key, [*counts])
    connection.execute(delete(dirty_artists).where(is_popped))
    return counts


@functools.lru_cache(maxsize=8)
def _parse_manifest(text: str) -> Manifest:
    return parse_manifest(text.encode())


def _refresh_artists(
    catalog: Catalog, connection: Connection, counts: dict[str, int]
) -> list[ChangedSong]:
    """Recompute the artists in `counts`, and return the songs that changed."""
    from genretag.shared.postprocessing.context import MAX_ARTIST_SONGS  # NumPy is slow to import
    from genretag.shared.postprocessing.decisions import Sibling, apply_context
    from genretag.shared.postprocessing.review_priority import compute_review_priorities

    build_in_clause = catalog.dialect.build_in_clause
    if sum(counts.values()) > SONGS_PER_TRANSACTION:
        catalog.dialect.set_idle_timeout(connection, LARGE_ARTIST_TIMEOUT_SECONDS)
    oversized = {key for key, count in counts.items() if count > MAX_ARTIST_SONGS}
    is_member = build_in_clause(songs.c.artist_key, [*counts.keys() - oversized])
    has_obsolete_context = build_in_clause(songs.c.artist_key, [*oversized])
    has_obsolete_context &= results.c.context.is_not(None)
    query = (
        select(*songs.c["id", "artist_key", "album", "labels"], results.c.language)
        .add_columns(*results.c[_ResultColumns._fields])
        .join_from(songs, results, results.c.song == songs.c.number)
        .where(or_(is_member, has_obsolete_context) if oversized else is_member)
        .where(results.c.scores.is_not(None), IS_SCORED)
        .order_by(results.c.song)  # the order in which workers lock results
        .with_for_update(of=results)
    )
    rows_by_digest: defaultdict[str, list[_ScoredSong]] = defaultdict(list)
    for id, key, album, labels, language, *columns in connection.execute(query).all():
        stored = _ResultColumns._make(columns)
        row = _ScoredSong(id, key, album, labels, language, stored)
        rows_by_digest[stored.model_digest].append(row)
    is_used = build_in_clause(context_models.c.digest, [*rows_by_digest])
    if not (models := connection.execute(select(context_models).where(is_used)).all()):
        return []
    labels_query = select(*songs.c["number", "artist_key", "album", "labels"])
    labelled_rows = connection.execute(labels_query.where(is_member, IS_LABELLED)).all()

    score_updates: list[_ResultColumns] = []
    status_updates: list[_ResultColumns] = []
    changed_songs = []
    for digest, manifest_text in models:
        # Ties in priority are broken by position, which must not depend on the order of import.
        rows = sorted(rows_by_digest[digest], key=lambda row: row.id)
        siblings = [
            Sibling(
                None if row.artist_key in oversized else row.artist_key,
                row.album,
                decode_list(row.labels),
                _decode_result(row),
            )
            for row in rows
        ]
        scored_numbers = {row.stored.song for row in rows}
        siblings += (
            Sibling(key, album, decode_list(labels), None)
            for number, key, album, labels in labelled_rows
            if number not in scored_numbers
        )
        applied = apply_context(siblings, _parse_manifest(manifest_text))
        assert applied
        priorities = compute_review_priorities(siblings, applied).tolist()
        for old, song, priority in zip(
            (row.stored for row in rows), siblings, priorities, strict=False
        ):
            assert song.result
            new = _encode_result(old, song.result, None if song.labels else priority)
            if new != old:
                (score_updates if new.status == old.status else status_updates).append(new)
                if new[:-1] != old[:-1]:  # not only its priority
                    is_retagged = new.predicted != old.predicted
                    changed_songs.append(ChangedSong(old.song, song.result.id, is_retagged))
    upsert_rows = functools.partial(catalog.dialect.upsert_rows, connection, results)
    upsert_rows(sorted(score_updates), unchanged=("status", "model_digest", "tagged_at"))
    upsert_rows(sorted(status_updates))
    append_to_feed(connection, [song.id for song in changed_songs])
    return changed_songs


def _decode_result(row: _ScoredSong) -> Result:
    columns = row.stored
    return Result(
        row.id,
        "pending",
        used=decode_list(columns.used),
        language=row.language,
        reason=columns.reason,
        reason_code=FailureCode(columns.reason_code) if columns.reason_code else None,
        raw_scores=decode_scores(columns.raw_scores or columns.scores),
    )


def _encode_result(old: _ResultColumns, result: Result, priority: float | None) -> _ResultColumns:
    raw_scores = old.raw_scores or old.scores
    return _ResultColumns(
        *old[:5],
        status=result.status,
        reason=result.reason,
        reason_code=result.reason_code.value if result.reason_code else None,
        predicted=_encode_tuple(result.predicted),
        scores=encode_scores(result.scores) if result.context and result.scores else raw_scores,
        raw_scores=raw_scores if result.context else None,
        context=encode_context(result.context),
        review_priority=priority,
    )


_encode_tuple = functools.lru_cache(maxsize=4096)(encode_json)
