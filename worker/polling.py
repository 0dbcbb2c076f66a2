"""Polls the catalog until queued songs are tagged, for `enqueue --wait`."""

import logging
import time
from collections.abc import Sequence

from genretag.shared.catalog.context import refresh_context, refresh_siblings
from genretag.shared.catalog.jobs import count_active_jobs
from genretag.shared.catalog.statistics import count_deferral_reasons
from genretag.shared.catalog.workers import list_live_workers
from genretag.shared.progress import ProgressCallback
from genretag.worker.client import Client
from genretag.worker.periodic_task import PeriodicTask
from genretag.worker.recovery import JobRecovery

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.1
RECOVERY_INTERVAL_SECONDS = 2
NO_WORKER_WARNING_SECONDS = 15


def wait_until_tagged(
    client: Client, numbers: Sequence[int] | None, progress: ProgressCallback
) -> None:
    """Block until the songs `numbers`, or all songs if None, have no job and have context.

    Meanwhile, recover lost jobs and log each cause of delay once.
    """
    recovery, started_at = JobRecovery(client), time.monotonic()
    logged_warnings: set[str] = set()
    remaining = total = count_active_jobs(client.catalog, numbers)

    def recover_and_warn() -> None:
        recovery.recover_jobs()
        recovery.retarget_retag_jobs()
        warnings = set(count_deferral_reasons(client.catalog))
        elapsed_seconds = time.monotonic() - started_at
        if elapsed_seconds > NO_WORKER_WARNING_SECONDS and not list_live_workers(client.catalog):
            warnings.add("No worker is ready. Start one with `genretag worker`.")
        for warning in warnings - logged_warnings:
            log.warning("Waiting: %s", warning)
        logged_warnings.update(warnings)

    def update_remaining() -> None:
        nonlocal remaining
        remaining = count_active_jobs(client.catalog, numbers)

    tasks = [
        PeriodicTask(recover_and_warn, RECOVERY_INTERVAL_SECONDS, idle_ratio=10),
        PeriodicTask(update_remaining, POLL_INTERVAL_SECONDS, idle_ratio=20),
    ]
    try:
        while remaining:
            total = max(total, remaining)
            progress("Tagging", total - remaining, total)
            time.sleep(POLL_INTERVAL_SECONDS / 2)
        progress("Tagging", total, total)
        if numbers is None:
            refresh_context(client.catalog)
        else:
            refresh_siblings(client.catalog, numbers)
    finally:
        for task in tasks:
            task.stop()
