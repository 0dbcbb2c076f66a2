"""The scheduler: queues new jobs, recovers lost ones, syncs sources and exports backlog metrics."""

import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import GaugeMetricFamily

from genretag.shared.catalog import JobState
from genretag.shared.catalog.expiring_keys import (
    SCHEDULER_HEARTBEAT_SECONDS,
    record_scheduler_heartbeat,
)
from genretag.shared.catalog.jobs import queue_waiting_jobs
from genretag.shared.catalog.statistics import CatalogStatus, read_status
from genretag.shared.result import STATUSES
from genretag.shared.settings import Settings
from genretag.worker.connectors.sync import SourceSynchronizer
from genretag.worker.connectors.write_back import write_back_recent
from genretag.worker.context_task import start_context_task
from genretag.worker.health_server import start_health_server
from genretag.worker.periodic_task import PeriodicTask
from genretag.worker.recovery import JobRecovery
from genretag.worker.startup import ClientConnector

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 2
STALL_TIMEOUT_SECONDS = 600


class Scheduler:
    """Runs the periodic tasks. All state is in the catalog, so several schedulers may run."""

    def __init__(self, settings: Settings) -> None:
        """Start the health server, and block until the catalog is available."""
        self._production_digest: str | None = None
        self._status: CatalogStatus | None = None
        self._cycle_task: PeriodicTask | None = None
        self._cycle_started_at = math.inf  # waiting for the catalog is not a stall
        self._connector = ClientConnector(settings)
        registry = CollectorRegistry()
        registry.register(self)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until `run` installs its own
        start_health_server(
            settings,
            registry,
            check_liveness=self._check_liveness,
            check_readiness=self._check_readiness,
        )
        self._client = client = self._connector.wait_for_client()
        self._recovery = JobRecovery(client)
        self._synchronizer = SourceSynchronizer(settings, client.catalog, scheduled=True)

    def run(self) -> None:
        """Run until SIGTERM or SIGINT, then close the connections."""
        stop_event = threading.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: stop_event.set())
        # Separate threads, so that an unavailable registry or a slow query cannot delay recovery.
        tasks = [
            PeriodicTask(self._recovery.requeue_expired_jobs, INTERVAL_SECONDS),
            PeriodicTask(self._track_production, INTERVAL_SECONDS, idle_ratio=20),
            PeriodicTask(self._synchronizer.sync_due_sources, INTERVAL_SECONDS),
            PeriodicTask(self._write_back_recent, INTERVAL_SECONDS, idle_ratio=3),
            PeriodicTask(self._record_heartbeat, SCHEDULER_HEARTBEAT_SECONDS),
            start_context_task(self._client.catalog),
        ]
        self._cycle_task = PeriodicTask(self._run_cycle, INTERVAL_SECONDS, idle_ratio=10)
        log.info("Scheduler is ready", extra={"event": "scheduler_ready"})
        stop_event.wait()
        for task in (*tasks, self._cycle_task):
            task.stop()
        self._client.close()

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics of the last cycle; none if it failed, rather than outdated values."""
        if not (status := self._status):
            return
        current_count = status.tagged + status.undecided - status.stale
        by_status: dict[str, int] = {name: getattr(status, name) for name in STATUSES}
        yield _build_gauge("genretag_catalog_songs", "Songs in the catalog.", "status", by_status)
        yield _build_gauge(
            "genretag_backlog_songs",
            "Songs queued, running or deferred.",
            "priority",
            status.backlog.active,
        )
        for name, description, value in (
            (
                "oldest_job_age_seconds",
                "The age of the oldest active job.",
                status.backlog.oldest_seconds,
            ),
            (
                "coverage_ratio",
                "The fraction of songs with a current result from production.",
                current_count / max(status.songs, 1),
            ),
            ("stale_songs", "Songs whose result is from another version.", status.stale),
            ("workers", "Workers with a recent heartbeat.", len(status.workers)),
        ):
            yield GaugeMetricFamily(f"genretag_{name}", description, value)

    def _record_heartbeat(self) -> None:
        record_scheduler_heartbeat(self._client.catalog)

    def _track_production(self) -> None:
        self._production_digest = self._recovery.retarget_retag_jobs()

    def _write_back_recent(self) -> None:
        write_back_recent(self._client.settings, self._client.catalog, wait_for_lease=False)

    def _run_cycle(self) -> None:
        self._cycle_started_at = time.monotonic()
        catalog = self._client.catalog
        try:
            self._status = status = read_status(catalog, self._production_digest)
        except Exception:
            self._status = None
            raise
        self._recovery.republish_lost_jobs(status.backlog)
        if status.backlog.jobs[JobState.NEW]:
            count = self._client.broker.publish_batches(queue_waiting_jobs(catalog))
            log.info("Queued %d songs", count, extra={"event": "songs_queued", "songs": count})

    def _check_readiness(self) -> str | None:
        error = self._cycle_task.last_error if self._cycle_task else self._connector.last_error
        return error or (None if self._status else "The scheduler is starting.")

    def _check_liveness(self) -> str | None:
        if time.monotonic() - self._cycle_started_at > STALL_TIMEOUT_SECONDS:
            return f"A scheduler cycle has been running for over {STALL_TIMEOUT_SECONDS} s."
        return None


def _build_gauge(name: str, description: str, label: str, counts: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(name, description, labels=[label])
    for label_value, count in counts.items():
        family.add_metric([label_value], count)
    return family
