"""A callback that runs repeatedly on a background thread."""

import logging
import threading
import time
from collections.abc import Callable

from genretag.shared.errors import GenretagError

log = logging.getLogger(__name__)

MAX_THROTTLE_SECONDS = 30


class PeriodicTask:
    """Calls a callback until stopped. An exception is logged once, until its message changes."""

    def __init__(
        self, callback: Callable[[], object], interval_seconds: float, *, idle_ratio: float = 0
    ) -> None:
        """Start calling `callback` immediately.

        The pause between calls is `interval_seconds`, or `idle_ratio` times the duration of the
        last call if that is longer. The ratio limits the database load of a slow callback.
        """
        self.last_error: str | None = None
        """The error message of the last call, or None if it succeeded."""
        self._callback = callback
        self._interval_seconds, self._idle_ratio = interval_seconds, idle_ratio
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, name="periodic-task", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop the loop, and wait up to 5 s for a call in progress."""
        self._stop_event.set()
        self._thread.join(5)

    def _run_loop(self) -> None:
        while not self._stop_event.is_set():
            started_at = time.monotonic()
            try:
                self._callback()
                self.last_error = None
            except Exception as error:
                if str(error) != self.last_error:
                    unexpected = not isinstance(error, GenretagError)
                    log.warning("%s", error, exc_info=unexpected, extra={"event": "chore_failed"})
                self.last_error = str(error)
            duration = 0 if self.last_error else time.monotonic() - started_at
            throttle_seconds = min(self._idle_ratio * duration, MAX_THROTTLE_SECONDS)
            self._stop_event.wait(max(self._interval_seconds, throttle_seconds))
