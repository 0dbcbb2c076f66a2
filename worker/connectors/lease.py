"""Mutual exclusion on a connected source, across processes.

Without it, a sync that read the external table during another process's write-back would import
the new values as edits.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_never, wait_fixed

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.sources import release_lease, try_acquire_lease, try_renew_lease
from genretag.shared.errors import UnavailableError
from genretag.worker.connectors.config import ConnectedSource, get_source
from genretag.worker.periodic_task import PeriodicTask

LEASE_SECONDS = 20
POLL_INTERVAL_SECONDS = 0.2


class SourceBusyError(UnavailableError):
    """Another process holds the lease on a source."""


class SourceLease(NamedTuple):
    """A held lease."""

    source: ConnectedSource
    """The source, as read after the lease was acquired."""
    renew: Callable[[], None]
    """Extends the lease, or raises `SourceBusyError` if it has been lost."""


@contextmanager
def acquire_source_lease(catalog: Catalog, name: str, *, wait: bool) -> Iterator[SourceLease]:
    """Hold the lease on the source `name`, renewing it in the background.

    If another process holds it, block if `wait` is set; otherwise raise `SourceBusyError`.
    """
    token = uuid.uuid4().hex

    def acquire_lease() -> None:
        if not try_acquire_lease(catalog, name, token, LEASE_SECONDS):
            get_source(catalog, name)  # raises if the source does not exist
            raise SourceBusyError(f"Another process holds the lease on source {name}.")

    def renew_lease() -> None:
        if not try_renew_lease(catalog, name, token, LEASE_SECONDS):
            raise SourceBusyError(f"Another process took the lease on source {name}. Try again.")

    Retrying(
        retry=retry_if_exception_type(SourceBusyError),
        wait=wait_fixed(POLL_INTERVAL_SECONDS),
        stop=stop_never if wait else stop_after_attempt(1),
        reraise=True,
    )(acquire_lease)
    renewal_task = PeriodicTask(renew_lease, LEASE_SECONDS / 4)
    try:
        yield SourceLease(get_source(catalog, name), renew_lease)
    finally:
        renewal_task.stop()
        with suppress(UnavailableError):  # the lease then expires
            release_lease(catalog, name, token)
