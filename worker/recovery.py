"""Republishes jobs after an expired lease, an elapsed backoff or a loss of messages in Redis."""

import logging
import time

from genretag.shared.catalog import JobState, Priority, jobs
from genretag.shared.catalog.statistics import Backlog, read_backlog
from genretag.shared.errors import UnavailableError
from genretag.worker.client import Client

log = logging.getLogger(__name__)

GRACE_PERIOD_SECONDS = 5
"""The time allowed to publish a queued job, and to renew a lease after a catalog outage."""


class JobRecovery:
    """Recovers jobs. Instances may run concurrently: a duplicate message finds no job to claim."""

    def __init__(self, client: Client) -> None:
        self._registry, self._catalog, self._broker = client.registry, client.catalog, client.broker
        self._expire_leases_after = 0.0

    def requeue_expired_jobs(self) -> int:
        """Republish the jobs whose lease or backoff has expired, and return their count.

        If there are none, this costs one indexed query, so every worker calls it.
        """
        expire_leases = time.monotonic() > self._expire_leases_after
        try:
            batches = list(jobs.requeue_expired_jobs(self._catalog, expire_leases=expire_leases))
        except UnavailableError:
            self._expire_leases_after = time.monotonic() + GRACE_PERIOD_SECONDS
            raise
        song_count = self._broker.publish_batches(batches)
        _log_republished(song_count, event="songs_revived")
        return song_count

    def republish_lost_jobs(self, backlog: Backlog) -> int:
        """Republish the queued jobs whose Redis queue is empty, and return their count."""
        depths = self._broker.read_queue_depths()
        if not backlog.jobs[JobState.QUEUED]:
            return 0
        song_count = sum(
            self._broker.publish_batches(
                jobs.read_queued_jobs(self._catalog, priority, GRACE_PERIOD_SECONDS)
            )
            for priority in Priority
            if not depths[priority] and backlog.active[priority.name.lower()]
        )
        _log_republished(song_count, event="songs_resent")
        return song_count

    def retarget_retag_jobs(self) -> str | None:
        """Retarget retag jobs to production, which workers serve, and return its digest."""
        if production_digest := self._registry.get_production_digest():
            jobs.retarget_jobs(self._catalog, production_digest)
        return production_digest

    def recover_jobs(self) -> None:
        """Republish both expired and lost jobs."""
        self.requeue_expired_jobs()
        self.republish_lost_jobs(read_backlog(self._catalog))


def _log_republished(song_count: int, *, event: str) -> None:
    if song_count:
        log.info("Republished %d songs", song_count, extra={"event": event, "songs": song_count})
