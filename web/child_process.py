"""A child process for work that would hold the server's GIL."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from genretag.shared.errors import UnavailableError


class ChildProcess:
    """Runs one call at a time. It starts on first use, and restarts after a crash."""

    def __init__(self, name: str) -> None:
        self._name, self._executor = name, _create_executor()

    def submit_call[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Queue `function(*arguments)`, without blocking."""
        try:
            return self._executor.submit(function, *arguments)
        except BrokenProcessPool:
            self._executor = _create_executor()
            return self._executor.submit(function, *arguments)

    def run_call[T](self, function: Callable[..., T], *arguments: object) -> T:
        """Return `function(*arguments)`. Raise `UnavailableError` if the process dies."""
        try:
            return self.submit_call(function, *arguments).result()
        except BrokenProcessPool:
            message = f"The {self._name} process died, possibly out of memory."
            raise UnavailableError(message) from None

    def close(self) -> None:
        """Cancel pending calls, and stop the process."""
        self._executor.shutdown(cancel_futures=True)


def _create_executor() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialize_child)


def _initialize_child() -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
