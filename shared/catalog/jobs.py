"""Operations that create, queue, retarget and cancel jobs.

The `queue_*` and `requeue_*` functions are lazy: each commits a page and yields its batches, for
the caller to publish or to process.
"""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    case,
    delete,
    exists,
    func,
    literal,
    or_,
    select,
    update,
)

from genretag.shared.catalog import pagination
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import ResultFilter, build_result_conditions
from genretag.shared.catalog.job_types import (
    ACTIVE_STATES,
    RETRY_GROUP_SIZES,
    JobBatch,
    JobState,
    Priority,
    group_by_priority,
)
from genretag.shared.catalog.pagination import iter_page_conditions
from genretag.shared.catalog.schema import Condition, jobs, results, songs


def create_jobs(
    catalog: Catalog, connection: Connection, first_number: int, last_number: int
) -> None:
    """Create jobs for an inclusive range of added songs. Internal to the catalog."""
    statement = _build_job_insert(catalog, songs.c.number.between(first_number, last_number))
    connection.execute(statement.on_conflict_do_nothing())  # a removed song may have left a job


def restart_jobs(catalog: Catalog, connection: Connection, numbers: Sequence[int]) -> None:
    """Create or reset the jobs of changed songs. Internal to the catalog.

    Clearing the token invalidates the claim of a worker that is tagging the previous content.
    """
    is_started = jobs.c.state.in_([JobState.RUNNING, JobState.DEFERRED])
    values = {
        "state": case(
            (is_started, JobState.DEFERRED),
            (jobs.c.state == JobState.QUEUED, JobState.QUEUED),
            else_=JobState.NEW,
        ),
        "due_at": case((is_started, catalog.dialect.now)),
        "priority": case((jobs.c.priority == Priority.URGENT, jobs.c.priority), else_=Priority.NEW),
        "token": None,
        "attempts": 0,
        "deferrals": 0,
        "reason": None,
    }
    statement = _build_job_insert(catalog, catalog.dialect.build_in_clause(songs.c.number, numbers))
    connection.execute(statement.on_conflict_do_update(index_elements=[jobs.c.song], set_=values))


def queue_waiting_jobs(
    catalog: Catalog, states: Sequence[JobState] = (JobState.NEW,), *, urgent: bool = False
) -> Iterator[JobBatch]:
    """Queue the jobs in `states`: by default, those of new and changed songs."""
    is_waiting = jobs.c.state.in_(states)
    values = {"state": JobState.QUEUED, "queued_at": catalog.dialect.now, "due_at": None}
    values |= {"deferrals": 0} | ({"priority": Priority.URGENT} if urgent else {})
    for page in iter_page_conditions(catalog, jobs.c.song, is_waiting):
        statement = update(jobs).where(page, is_waiting).values(values)
        yield from group_by_priority(
            catalog.execute_returning(statement.returning(jobs.c.song, jobs.c.priority))
        )


def queue_songs(catalog: Catalog, numbers: Sequence[int], priority: Priority) -> Iterator[JobBatch]:
    """Queue the songs `numbers`, whether or not they have a result."""
    for page in batched(numbers, pagination.WRITE_PAGE_SIZE):
        is_requested = catalog.dialect.build_in_clause(songs.c.number, page)
        yield from _queue_matching(catalog, songs.c.number, [is_requested], priority)


def queue_pending_songs(
    catalog: Catalog, ids: Sequence[str], priority: Priority
) -> Iterator[JobBatch]:
    """Queue those of the songs `ids` that have no current result."""
    has_result = exists().where(results.c.song == songs.c.number, results.c.status != "pending")
    for page in batched(ids, pagination.WRITE_PAGE_SIZE):
        conditions = [catalog.dialect.build_in_clause(songs.c.id, page), ~has_result]
        yield from _queue_matching(catalog, songs.c.number, conditions, priority)


def queue_all_songs(
    catalog: Catalog, priority: Priority, model_digest: str | None
) -> Iterator[JobBatch]:
    """Queue every song. With `model_digest`, only that version may claim the jobs."""
    for page in iter_page_conditions(catalog, songs.c.number):
        yield from _queue_matching(catalog, songs.c.number, [page], priority, model_digest)


def queue_results(
    catalog: Catalog,
    result_filter: ResultFilter,
    priority: Priority,
    model_digest: str | None = None,
) -> Iterator[JobBatch]:
    """Queue the songs whose result matches `result_filter`, for `model_digest` if given."""
    conditions = build_result_conditions(catalog.dialect, result_filter)
    for page in iter_page_conditions(catalog, results.c.song):
        yield from _queue_matching(
            catalog, results.c.song, [page, *conditions], priority, model_digest
        )


def read_queued_jobs(
    catalog: Catalog, priority: Priority, min_age_seconds: float = 0
) -> Iterator[JobBatch]:
    """Yield the jobs of `priority` that have been queued for longer than `min_age_seconds`."""
    is_queued = (jobs.c.state == JobState.QUEUED) & (jobs.c.priority == priority)
    if min_age_seconds:
        is_queued &= jobs.c.queued_at < catalog.dialect.now - min_age_seconds
    for page in iter_page_conditions(catalog, jobs.c.song, is_queued):
        query = select(jobs.c.song, jobs.c.priority).where(page, is_queued)
        yield from group_by_priority(catalog.fetch_rows(query))


def requeue_expired_jobs(catalog: Catalog, *, expire_leases: bool = True) -> Iterator[JobBatch]:
    """Requeue jobs whose backoff has elapsed and, with `expire_leases`, whose lease has expired.

    Jobs with an expired lease are yielded as urgent; their stored priority is unchanged.
    """
    expired = select(jobs.c.song).where(jobs.c.due_at <= catalog.dialect.now)
    if not catalog.fetch_rows(expired.limit(1)):
        return
    expired = expired.limit(pagination.WRITE_PAGE_SIZE)
    for state in (JobState.RUNNING, JobState.DEFERRED) if expire_leases else (JobState.DEFERRED,):
        locked = expired.where(jobs.c.state == state).with_for_update(skip_locked=True)
        priority = literal(Priority.URGENT.value) if state == JobState.RUNNING else jobs.c.priority
        statement = update(jobs).where(jobs.c.song.in_(locked))
        statement = statement.values(state=JobState.QUEUED, token=None, due_at=None)
        yield from group_by_priority(
            catalog.execute_returning(statement.returning(jobs.c.song, priority))
        )


def select_retry_group(catalog: Catalog, numbers: Sequence[int]) -> list[int]:
    """Return the next of the queued jobs `numbers` to claim together; fewest attempts first."""
    query = select(jobs.c.song, jobs.c.attempts).order_by(jobs.c.attempts, jobs.c.song)
    is_requested = catalog.dialect.build_in_clause(jobs.c.song, numbers)
    if not (rows := catalog.fetch_rows(query.where(is_requested, jobs.c.state == JobState.QUEUED))):
        return []
    attempt_count = rows[0].attempts
    group = [row.song for row in rows if row.attempts == attempt_count]
    return group[: RETRY_GROUP_SIZES.get(max(attempt_count, 1), 1)]


def retarget_jobs(catalog: Catalog, model_digest: str, *, all_active: bool = False) -> None:
    """Make retag jobs require `model_digest`; with `all_active`, every active job instead.

    Claims on the affected jobs are invalidated, because their worker may serve another version.
    """
    is_affected: Condition = jobs.c.model_digest != model_digest
    if all_active:
        is_affected = or_(is_affected, jobs.c.model_digest.is_(None))
        is_affected &= jobs.c.state.in_(ACTIVE_STATES)
    is_running = jobs.c.state == JobState.RUNNING
    values = {
        "model_digest": model_digest,
        "token": None,
        "state": case((is_running, JobState.DEFERRED), else_=jobs.c.state),
        "due_at": case((is_running, catalog.dialect.now), else_=jobs.c.due_at),
        "attempts": case((is_running, jobs.c.attempts - 1), else_=jobs.c.attempts),
    }
    for page in iter_page_conditions(catalog, jobs.c.song, is_affected):
        catalog.execute(update(jobs).where(page, is_affected).values(values))


def cancel_jobs(catalog: Catalog, priorities: Sequence[Priority]) -> int:
    """Cancel the jobs of `priorities`, and return their count.

    Retag jobs are deleted. Others are marked cancelled, so that the scheduler does not queue them.
    """
    is_affected = jobs.c.priority.in_(priorities) & (jobs.c.state != JobState.CANCELLED)
    delete_retags = delete(jobs).where(is_affected, jobs.c.priority == Priority.RETAG)
    mark_cancelled = update(jobs).values(
        state=JobState.CANCELLED, token=None, due_at=None, model_digest=None, attempts=0
    )
    job_count = 0
    for page in iter_page_conditions(catalog, jobs.c.song, is_affected):
        job_count += catalog.execute(delete_retags.where(page))
        job_count += catalog.execute(mark_cancelled.where(page, is_affected))
    return job_count


def count_active_jobs(
    catalog: Catalog,
    numbers: Sequence[int] | None = None,
    *,
    model_digest: str | None = None,
    states: Sequence[JobState] = ACTIVE_STATES,
) -> int:
    """Count the jobs in `states`; only of `numbers` and claimable by `model_digest`, if given."""
    query = select(func.count()).select_from(jobs).where(jobs.c.state.in_(states))
    if numbers is not None:
        query = query.where(catalog.dialect.build_in_clause(jobs.c.song, numbers))
    if model_digest:
        query = query.where(func.coalesce(jobs.c.model_digest, model_digest) == model_digest)
    return int(catalog.fetch_scalar(query))


def _build_job_insert(catalog: Catalog, song_condition: Condition) -> Any:
    rows = select(songs.c.number, literal(JobState.NEW.value), literal(Priority.NEW.value))
    insert = catalog.dialect.build_insert(jobs)
    return insert.from_select(["song", "state", "priority"], rows.where(song_condition))


def _queue_matching(
    catalog: Catalog,
    number_column: ColumnElement[int],
    conditions: Sequence[Condition],
    priority: Priority,
    model_digest: str | None = None,
) -> Iterator[JobBatch]:
    """Upsert queued jobs. A queued or running job changes only if `priority` is higher."""
    values: dict[str, ColumnElement[Any]] = {
        "song": number_column,
        "state": literal(JobState.QUEUED.value),
        "priority": literal(priority.value),
        "model_digest": literal(model_digest, Text),
        "queued_at": catalog.dialect.now,
    }
    is_running, has_lower_priority = jobs.c.state == JobState.RUNNING, jobs.c.priority > priority
    statement = (
        catalog.dialect.build_insert(jobs)
        .from_select(list(values), select(*values.values()).where(*conditions))
        .on_conflict_do_update(
            index_elements=[jobs.c.song],
            set_={
                "state": case((is_running, JobState.RUNNING), else_=JobState.QUEUED),
                "priority": case((has_lower_priority, priority), else_=jobs.c.priority),
                "due_at": case((is_running, jobs.c.due_at)),
                "queued_at": catalog.dialect.now,
            }
            | ({"model_digest": model_digest} if model_digest else {}),
            where=has_lower_priority | jobs.c.state.not_in([JobState.QUEUED, JobState.RUNNING]),
        )
    )
    return group_by_priority(
        catalog.execute_returning(statement.returning(jobs.c.song, jobs.c.priority))
    )
