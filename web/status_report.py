"""The catalog's status, extended with the production model, throughput and what blocks progress."""

import time
from dataclasses import dataclass
from typing import Literal

from genretag.shared.catalog import JobState
from genretag.shared.catalog.expiring_keys import is_scheduler_live
from genretag.shared.catalog.statistics import (
    CatalogStatus,
    count_expired_leases,
    read_recent_rate,
    read_status,
    read_throughput,
)
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.logs import redact_secrets
from genretag.shared.manifest import ModelVersion
from genretag.worker.client import Client
from genretag.worker.recovery import GRACE_PERIOD_SECONDS

Problem = Literal["redis_down", "no_worker", "no_scheduler", "stuck", "not_queued"]


@dataclass
class StatusReport(CatalogStatus):
    """Song and job counts, workers, the production model and throughput."""

    model: str | None
    model_genres: list[str]
    registry_problem: str | None
    problems: list[Problem]
    throughput: list[float]
    """Songs per second in each 10 s interval of the 15 minutes before `throughput_ended_at`."""
    throughput_ended_at: float
    songs_per_second: float
    seconds_left: float | None
    """None unless the backlog can progress."""
    counted_at: float


def read_production(client: Client) -> tuple[ModelVersion | None, str | None]:
    """Return the production version's metadata, if any, and the registry's error, if any."""
    try:
        return client.registry.read_production_metadata(), None
    except GenretagError as error:
        return None, redact_secrets(str(error))


def build_status_report(client: Client) -> StatusReport:
    """Query the catalog, the registry and Redis. Only the catalog's errors are raised."""
    catalog, (production, registry_error) = client.catalog, read_production(client)
    status = read_status(catalog, production.digest if production else None)
    job_counts, message_count = status.backlog.jobs, _count_messages(client)
    expired_count, has_scheduler = count_expired_leases(catalog), is_scheduler_live(catalog)
    is_tagging = job_counts[JobState.RUNNING] > expired_count
    is_local_run = is_tagging and not status.workers
    has_lost_messages = (
        job_counts[JobState.QUEUED] > 0
        and message_count == 0
        and not is_tagging
        and status.backlog.oldest_seconds > GRACE_PERIOD_SECONDS
    )
    is_unqueued = job_counts[JobState.NEW] > 0 and not (has_scheduler or is_local_run)
    problems: dict[Problem, bool] = {
        "redis_down": message_count is None,
        "no_worker": not (status.workers or is_local_run),
        "no_scheduler": not has_scheduler,
        "stuck": has_lost_messages or expired_count > 0,
        "not_queued": is_unqueued,
    }
    active_count, rate = sum(status.backlog.active.values()), read_recent_rate(catalog)
    remaining_count = active_count + (0 if is_unqueued else job_counts[JobState.NEW])
    can_progress = is_tagging or bool(status.workers and message_count)
    throughput, throughput_ended_at = read_throughput(catalog, is_finished=not active_count)
    return StatusReport(
        **vars(status),
        model=production.name if production else None,
        model_genres=production.manifest.genres if production else [],
        registry_problem=registry_error,
        problems=[problem for problem, is_present in problems.items() if is_present],
        throughput=throughput,
        throughput_ended_at=throughput_ended_at,
        songs_per_second=round(rate, 1),
        seconds_left=round(remaining_count / rate) if rate and can_progress else None,
        counted_at=time.time(),
    )


def _count_messages(client: Client) -> int | None:
    """Return the number of messages in Redis, or None if it is unavailable."""
    try:
        return sum(client.broker.read_queue_depths().values())
    except UnavailableError:
        return None
