"""Terminal output of the commands: log lines, progress bars, tables and JSON."""

import json
import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from genretag.shared.logs import PlainFormatter, replace_control_characters
from genretag.shared.progress import ProgressCallback

log = logging.getLogger("genretag")

PROGRESS_LOG_INTERVAL_SECONDS = 10
MAX_TERMINAL_ERRORS = 50


class TerminalHandler(logging.Handler):
    """Logs plain lines to `sys.stderr`, looked up per record because a progress bar replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(PlainFormatter())

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(f"{prefix}{self.format(record)}", file=sys.stderr, flush=True)


class ErrorReporter:
    """A callback that counts and logs non-fatal errors, such as a skipped row or file."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, message: str) -> None:
        self.count += 1
        if self.count <= MAX_TERMINAL_ERRORS or not sys.stderr.isatty():
            log.warning("%s", replace_control_characters(message))
        elif self.count == MAX_TERMINAL_ERRORS + 1:
            log.warning("Further errors are hidden; redirect standard error to a file to see all.")


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a progress callback: a bar on a terminal, otherwise a periodic log line."""
    if not sys.stderr.isatty():
        yield _ProgressLogger()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = *rich.Progress.get_default_columns(), rich.MofNCompleteColumn()
    console = Console(stderr=True)
    with rich.Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task_ids: dict[str, rich.TaskID] = {}

        def update_bar(task: str, completed: int, total: int | None) -> None:
            if task not in task_ids:
                task_ids[task] = bar.add_task(task, total=total)
            bar.update(task_ids[task], completed=completed, total=total)

        yield update_bar


class _ProgressLogger:
    def __init__(self) -> None:
        self._logged_at = time.monotonic()

    def __call__(self, task: str, completed: int, total: int | None) -> None:
        if time.monotonic() - self._logged_at > PROGRESS_LOG_INTERVAL_SECONDS:
            self._logged_at = time.monotonic()
            log.info("%s: %s", task, f"{completed:,} of {total:,}" if total else f"{completed:,}")


def print_json(value: object) -> None:
    """Print `value` as indented JSON."""
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(rows: Iterable[Sequence[object]], *, indent: int = 0) -> None:
    """Print `rows` without borders or wrapping. A column that has a number is right-aligned."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table.grid(padding=(0, 2))
    for column in zip(*rows, strict=True):
        is_numeric = any(isinstance(value, int | float) for value in column)
        table.add_column(justify="right" if is_numeric else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_format_cell(value)) for value in row))  # Text disables markup
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        print(" " * indent + "".join(segment.text for segment in line).rstrip())


def format_song_count(count: int) -> str:
    """Format `count` as, for example, "1 song" or "1,200 songs"."""
    return f"{count:,} song{'' if count == 1 else 's'}"


def _format_cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return replace_control_characters(str("" if value is None else value))
