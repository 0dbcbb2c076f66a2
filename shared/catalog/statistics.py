"""Aggregates over the catalog: status, backlog, throughput and genre counts.

The field names of `Backlog` and `CatalogStatus` are keys of `status --json` and of the HTTP API.
"""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Integer, cast, func, select

from genretag.shared.catalog.conflicts import count_conflicts
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import IS_LABELLED, SCORED_STATUSES
from genretag.shared.catalog.job_types import ACTIVE_STATES, JobState, Priority
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.pagination import SONGS_WITH_RESULTS
from genretag.shared.catalog.schema import (
    Condition,
    jobs,
    results,
    songs,
    sources,
)
from genretag.shared.catalog.songs import count_songs
from genretag.shared.catalog.workers import list_live_workers
from genretag.shared.labels import resolve_genres
from genretag.shared.taxonomy import compute_genre_key

MAX_REASONS = 20
BUCKET_COUNT, BUCKET_SECONDS = 90, 10
RATE_WINDOW_SECONDS = 60


@dataclass
class Backlog:
    """Job counts, and the age of the oldest active job."""

    jobs: dict[str, int]
    """By state."""
    active: dict[str, int]
    """Queued, running or deferred jobs, by priority."""
    oldest_seconds: float


@dataclass
class CatalogStatus:
    """Song counts by status, with the backlog, errors, workers and connected sources."""

    songs: int
    tagged: int
    undecided: int
    failed: int
    pending: int
    stale: int
    """Tagged or left undecided by a version other than production."""
    backlog: Backlog
    failures: dict[str, int]
    """Failed songs, by reason."""
    deferrals: dict[str, int]
    """Deferred jobs, by reason."""
    workers: list[dict[str, str]]
    sources: dict[str, str | None]
    """The error of each connected source's last sync, or None."""
    conflicts: int
    """Songs whose labels disagree with their connected source."""


def read_status(catalog: Catalog, production_digest: str | None) -> CatalogStatus:
    """Aggregate the catalog's status. Without `production_digest`, no result counts as stale."""
    group_columns = results.c.status, results.c.model_digest
    query = select(*group_columns, func.count().label("result_count")).group_by(*group_columns)
    by_status: Counter[str] = Counter()
    stale_count = 0
    for row in catalog.fetch_rows(query):
        by_status[row.status] += row.result_count
        if row.status in SCORED_STATUSES and production_digest not in (None, row.model_digest):
            stale_count += row.result_count
    song_count, is_failed = count_songs(catalog), results.c.status == "failed"
    tagged, undecided, failed = by_status["tagged"], by_status["undecided"], by_status["failed"]
    return CatalogStatus(
        songs=song_count,
        tagged=tagged,
        undecided=undecided,
        failed=failed,
        pending=song_count - tagged - undecided - failed,
        stale=stale_count,
        backlog=read_backlog(catalog),
        failures=_count_reasons(catalog, results.c.reason, is_failed) if failed else {},
        deferrals=count_deferral_reasons(catalog),
        workers=list_live_workers(catalog),
        sources=catalog.fetch_mapping(select(sources.c.name, sources.c.problem)),
        conflicts=count_conflicts(catalog),
    )


def read_backlog(catalog: Catalog) -> Backlog:
    """Count jobs in one scan with filtered aggregates; GROUP BY would sort, at twice the cost."""
    is_active = jobs.c.state.in_(ACTIVE_STATES)
    age = (catalog.dialect.now - func.min(jobs.c.queued_at).filter(is_active)).label("age")
    by_state = {state.value: func.count().filter(jobs.c.state == state) for state in JobState}
    by_priority = {
        priority.name.lower(): func.count().filter(jobs.c.priority == priority, is_active)
        for priority in Priority
    }
    (row,) = catalog.fetch_rows(select(age, *by_state.values(), *by_priority.values()))
    return Backlog(
        jobs={name: row._mapping[column] for name, column in by_state.items()},
        active={name: row._mapping[column] for name, column in by_priority.items()},
        oldest_seconds=round(row.age or 0, 1),
    )


def count_deferral_reasons(catalog: Catalog) -> dict[str, int]:
    """Count deferred jobs by reason, for the `MAX_REASONS` most frequent reasons."""
    is_deferred = jobs.c.due_at.is_not(None) & (jobs.c.state == JobState.DEFERRED)
    return _count_reasons(catalog, jobs.c.reason, is_deferred & jobs.c.reason.is_not(None))


def count_expired_leases(catalog: Catalog) -> int:
    """Count the running jobs whose lease has expired."""
    is_expired = (jobs.c.due_at <= catalog.dialect.now) & (jobs.c.state == JobState.RUNNING)
    return int(catalog.fetch_scalar(select(func.count()).where(is_expired)))


def read_throughput(catalog: Catalog, *, is_finished: bool) -> tuple[list[float], float]:
    """Return results per second in `BUCKET_COUNT` buckets, oldest first, and when they end.

    Buckets are aligned to the clock, so a result stays in one bucket. They end with the last
    result if `is_finished`, and otherwise with the last complete bucket.
    """
    last_result_at = is_finished and catalog.fetch_scalar(select(func.max(results.c.tagged_at)))
    end = last_result_at + BUCKET_SECONDS if last_result_at else catalog.read_clock()
    end -= end % BUCKET_SECONDS
    start = end - BUCKET_COUNT * BUCKET_SECONDS
    bucket = cast(func.floor((results.c.tagged_at - start) / BUCKET_SECONDS), Integer)
    query = select(bucket.label("bucket"), func.count()).where(results.c.tagged_at >= start)
    counts = catalog.fetch_mapping(query.group_by("bucket"))
    return [counts.get(index, 0) / BUCKET_SECONDS for index in range(BUCKET_COUNT)], end


def read_recent_rate(catalog: Catalog) -> float:
    """Return results per second since the first result of the last `RATE_WINDOW_SECONDS`."""
    now = catalog.read_clock()
    query = select(func.count(), func.min(results.c.tagged_at))
    ((count, first_at),) = catalog.fetch_rows(
        query.where(results.c.tagged_at > now - RATE_WINDOW_SECONDS)
    )
    return float(count / max(now - first_at, BUCKET_SECONDS)) if count else 0.0


def count_labelled_songs(catalog: Catalog) -> int:
    """Count the songs that have labels."""
    return int(catalog.fetch_scalar(select(func.count()).select_from(songs).where(IS_LABELLED)))


def count_genres(catalog: Catalog) -> dict[str, int]:
    """Count songs by reported genre, labelled or predicted, most frequent first."""
    group_columns = songs.c.labels, results.c.predicted
    query = select(*group_columns, func.count()).select_from(SONGS_WITH_RESULTS)
    counts: Counter[str] = Counter()
    for labels, predicted, song_count in catalog.fetch_rows(query.group_by(*group_columns)):
        for genre in resolve_genres(decode_list(labels), decode_list(predicted)):
            counts[genre] += song_count
    names = {compute_genre_key(name): name for name, _ in reversed(counts.most_common())}
    merged_counts: Counter[str] = Counter()  # a model and the labels can spell a genre differently
    for name, song_count in counts.items():
        merged_counts[names[compute_genre_key(name)]] += song_count
    return dict(merged_counts.most_common())


def _count_reasons(
    catalog: Catalog, reason_column: ColumnElement[str], condition: Condition
) -> dict[str, int]:
    query = select(reason_column, func.count()).where(condition).group_by(reason_column)
    return catalog.fetch_mapping(query.order_by(func.count().desc()).limit(MAX_REASONS))
