"""The periodic recomputation of context, which workers and schedulers share."""

import functools

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.context import refresh_context
from genretag.worker.periodic_task import PeriodicTask

INTERVAL_SECONDS = 2
IDLE_RATIO = 20  # during a backfill the same artists change again and again


def start_context_task(catalog: Catalog) -> PeriodicTask:
    """Start recomputing outdated artists, whenever no other process is doing so."""
    refresh = functools.partial(refresh_context, catalog, wait_for_lock=False)
    return PeriodicTask(refresh, INTERVAL_SECONDS, idle_ratio=IDLE_RATIO)
