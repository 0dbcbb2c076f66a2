"""The reads behind the review queues and behind the catalog's own accuracy."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from genretag.shared.artists import PLACEHOLDER_KEYS
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import IS_LABELLED, IS_SCORED, SCORED_STATUSES
from genretag.shared.catalog.json_columns import decode_list, decode_scores
from genretag.shared.catalog.pagination import (
    SONGS_WITH_RESULTS,
    read_max_song_number,
)
from genretag.shared.catalog.schema import embeddings, label_events, listed_songs, results, songs
from genretag.shared.catalog.songs import SAMPLE_MODULUS, SAMPLE_MULTIPLIER, SAMPLE_ORDER
from genretag.shared.labels import CORRECTION_ORIGIN
from genretag.shared.result import Result
from genretag.shared.song import Song

MAX_AUDITED_SONGS = 10_000
MIN_AUDITED_FRACTION = 0.8  # editors may skip songs that they cannot judge
LABELLED_BATCH_SIZE = 5000

_HAS_IMPORTED_LABELS = exists().where(
    label_events.c.song == songs.c.number,
    label_events.c.origin != CORRECTION_ORIGIN,
    label_events.c.labels.is_not(None),
)
_WAS_LISTED = exists().where(listed_songs.c.song == songs.c.number)
_IS_UNSELECTED = IS_LABELLED & _HAS_IMPORTED_LABELS & ~_WAS_LISTED
_EVENT_LABELS = select(label_events.c.labels).where(label_events.c.song == songs.c.number)
_LAST_CORRECTION = _EVENT_LABELS.where(
    label_events.c.revision == songs.c.label_revision, label_events.c.origin == CORRECTION_ORIGIN
)
_PREVIOUS_LABELS = _EVENT_LABELS.where(label_events.c.revision == songs.c.label_revision - 1)
# Two lookups by primary key. PostgreSQL would join the events by their labels, in quadratic time.
_IS_CONFIRMED = _LAST_CORRECTION.scalar_subquery() == _PREVIOUS_LABELS.scalar_subquery()


class LabelledSong(NamedTuple):
    """A labelled song, with the raw scores of its stored result."""

    number: int
    song: Song
    result: Result
    is_unselected: bool
    """Whether its label was imported, without the `uncertain` queue having listed it."""
    is_confirmed: bool
    """Whether an editor's last save repeated the labels of the event before it."""


def list_uncertain_songs(catalog: Catalog, limit: int) -> list[int]:
    """Return up to `limit` unlabelled songs, by descending review priority."""
    # A lookup for each row. With outdated statistics, an anti-join would scan all songs.
    labels = select(songs.c.labels).where(songs.c.number == results.c.song).scalar_subquery()
    query = select(results.c.song).where(results.c.review_priority.is_not(None), IS_SCORED)
    query = query.where(labels.is_(None)).order_by(results.c.review_priority.desc(), results.c.song)
    return catalog.fetch_column(query.limit(limit))


def record_listed_songs(catalog: Catalog, numbers: Sequence[int]) -> None:
    """Record that the songs `numbers` were selected for being uncertain."""
    statement = catalog.dialect.build_insert(listed_songs).on_conflict_do_nothing()

    def insert_rows(connection: Connection) -> None:
        connection.execute(statement, [{"song": number} for number in sorted(numbers)])

    if numbers:
        catalog.run_transaction(insert_rows)


def list_audit_songs(catalog: Catalog, limit: int) -> list[int]:
    """Return the first `limit` unlabelled songs of the catalog's fixed random order."""
    return _read_audit_order(catalog, limit, unlabelled_only=True)[0]


def list_audited_songs(catalog: Catalog) -> list[int]:
    """Return the labelled songs of the longest prefix of that order that editors have covered."""
    numbers, labelled_flags = _read_audit_order(catalog, MAX_AUDITED_SONGS, unlabelled_only=False)
    audited: list[int] = []
    audited_count = 0
    for position, (number, is_labelled) in enumerate(zip(numbers, labelled_flags, strict=True), 1):
        if is_labelled:
            audited.append(number)
            if len(audited) >= MIN_AUDITED_FRACTION * position:
                audited_count = len(audited)
    return audited[:audited_count]


def sample_embeddings(catalog: Catalog, size: int) -> dict[int, bytes]:
    """Return up to `size` unlabelled songs' embeddings, all from the same encoders."""
    last_number = catalog.fetch_scalar(select(func.max(results.c.song))) or 0
    numbers = random.Random(0).sample(range(1, last_number + 1), min(size, last_number))
    query = select(embeddings).select_from(SONGS_WITH_RESULTS)
    query = query.join(embeddings, embeddings.c.song == songs.c.number)
    query = query.where(catalog.dialect.build_in_clause(songs.c.number, numbers), ~IS_LABELLED)
    rows = catalog.fetch_rows(query.where(IS_SCORED, results.c.scores.is_not(None)))
    key_counts = Counter(row.key for row in rows)
    key = max(sorted(key_counts), key=key_counts.__getitem__, default=None)
    return {row.song: row.data for row in rows if row.key == key}


def count_songs_with_events(catalog: Catalog, limit: int) -> int:
    """Count the songs that have had a label, up to `limit`."""
    return len(catalog.fetch_column(select(label_events.c.song).distinct().limit(limit)))


def iter_labelled_batches(
    catalog: Catalog, song_limit: int | None = None
) -> Iterator[list[LabelledSong]]:
    """Yield the labelled songs, in batches that keep each artist's songs together.

    With `song_limit`, yield about that many: all labelled songs of pseudorandom artists.
    """
    query = select(songs.c.artist_key, songs.c.number).where(IS_LABELLED)
    numbers_by_artist: defaultdict[str | int, list[int]] = defaultdict(list)
    has_events = songs.c.number.in_(select(label_events.c.song))  # avoids a scan of all songs
    for key, number in catalog.fetch_rows(query.where(has_events)):
        numbers_by_artist[number if (key or "") in PLACEHOLDER_KEYS else key].append(number)
    groups = sorted(numbers_by_artist.values(), key=min)
    random.Random(0).shuffle(groups)
    numbers: list[int] = []
    song_count = 0
    for group in groups:
        if song_limit and song_count >= song_limit:
            break
        numbers += group
        song_count += len(group)
        if len(numbers) >= LABELLED_BATCH_SIZE:
            yield _read_labelled_songs(catalog, numbers)
            numbers = []
    if numbers:
        yield _read_labelled_songs(catalog, numbers)


def _read_audit_order(
    catalog: Catalog, limit: int, *, unlabelled_only: bool
) -> tuple[list[int], list[bool]]:
    """Return scored songs in the audit's order, without unselected ones, and which have labels."""
    query = select(songs.c.number, IS_LABELLED).select_from(SONGS_WITH_RESULTS)
    query = query.where(IS_SCORED, ~IS_LABELLED if unlabelled_only else ~_IS_UNSELECTED)
    prefix = _list_sample_prefix(read_max_song_number(catalog), 4 * limit)
    query = query.order_by(SAMPLE_ORDER).limit(limit)
    rows = catalog.fetch_rows(query.where(catalog.dialect.build_in_clause(songs.c.number, prefix)))
    if len(rows) < limit and len(prefix) == 4 * limit:
        rows = catalog.fetch_rows(query)
    return [row[0] for row in rows], [bool(row[1]) for row in rows]


def _list_sample_prefix(last_number: int, count: int) -> list[int]:
    """Return the first `count` song numbers in `SAMPLE_ORDER`, ten times faster than SQL does."""
    import numpy as np  # slow to import

    keys = np.arange(1, last_number + 1) * SAMPLE_MULTIPLIER % SAMPLE_MODULUS
    indices = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return [*map(int, indices + 1)]


def _read_labelled_songs(catalog: Catalog, numbers: Sequence[int]) -> list[LabelledSong]:
    query = select(
        *songs.c["number", "id", "artist", "title", "album", "labels"],
        *results.c["model", "used", "status"],
        func.coalesce(songs.c.language, results.c.language).label("language"),
        func.coalesce(results.c.raw_scores, results.c.scores).label("raw_scores"),
        _IS_UNSELECTED.label("is_unselected"),
        _IS_CONFIRMED.label("is_confirmed"),
    ).where(catalog.dialect.build_in_clause(songs.c.number, numbers))
    batch = []
    for row in catalog.fetch_rows(query.select_from(SONGS_WITH_RESULTS)):
        labels = decode_list(row.labels)
        song = Song(row.id, labels=labels, artist=row.artist, title=row.title, album=row.album)
        result = Result(row.id, "pending", labels=labels, language=row.language, model=row.model)
        if row.raw_scores and row.status in SCORED_STATUSES:
            result.raw_scores, result.used = decode_scores(row.raw_scores), decode_list(row.used)
        flags = bool(row.is_unselected), bool(row.is_confirmed)
        batch.append(LabelledSong(row.number, song, result, *flags))
    return batch
