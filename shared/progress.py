"""The callback through which long-running operations report their progress."""

from collections.abc import Callable

ProgressCallback = Callable[[str, int, int | None], None]
"""Receives the task's description, the completed count, and the total count or None."""


def ignore_progress(task: str, completed: int, total: int | None) -> None:
    """Discard the report. This is the default `ProgressCallback`."""
