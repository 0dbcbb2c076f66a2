"""A stale-while-revalidate cache, for aggregates that are slow on a large catalog."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Lock

REFRESH_TIMEOUT_SECONDS = 0.1
SLOW_REFRESH_SECONDS = 1  # after a refresh this long, the next one is not waited for
IDLE_RATIO = 5  # the pause after a slow refresh, as a multiple of its duration


class BackgroundCache[T]:
    """Caches the result of `compute_value`, which runs on a background thread, only on demand."""

    def __init__(self, compute_value: Callable[[], T]) -> None:
        self._compute_value = compute_value
        self._lock, self._executor = Lock(), ThreadPoolExecutor(1)
        self._previous: Future[T] | None = None
        self._latest: Future[T] | None = None
        self._next_refresh_at = 0.0
        self._timeout_seconds = REFRESH_TIMEOUT_SECONDS

    def get_value(self) -> T:
        """Return a fresh value if it is ready within the timeout, otherwise the previous one.

        The first call blocks. If the computation raised an exception, so does this.
        """
        latest = self.refresh()
        if wait([latest], self._timeout_seconds if self._previous else None).done:
            return latest.result()
        assert self._previous
        return self._previous.result()

    def get_value_or_none(self) -> T | None:
        """Like `get_value`, but return None instead of blocking or raising."""
        latest = self.refresh()
        wait([latest], self._timeout_seconds)
        future = latest if latest.done() else self._previous
        return future.result() if future and not future.exception() else None

    def refresh(self) -> Future[T]:
        """Start a computation unless one is running or throttled, and return the latest one."""
        with self._lock:
            if not self._latest or (
                self._latest.done() and time.monotonic() > self._next_refresh_at
            ):
                self._previous = self._latest
                self._latest = self._executor.submit(self._compute_and_throttle)
            return self._latest

    def _compute_and_throttle(self) -> T:
        started_at = time.monotonic()
        value = self._compute_value()
        duration = time.monotonic() - started_at
        pause_seconds = IDLE_RATIO * duration if duration > REFRESH_TIMEOUT_SECONDS else 0
        self._next_refresh_at = time.monotonic() + pause_seconds
        self._timeout_seconds = 0 if duration > SLOW_REFRESH_SECONDS else REFRESH_TIMEOUT_SECONDS
        return value
