"""Applies planned updates to the write-back column, and logs every value that it stores."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.write_back_log import LogEntry, save_log_entries
from genretag.shared.readers.tables.cells import format_cell
from genretag.worker.connectors.config import WriteBackTarget
from genretag.worker.connectors.external_database import (
    ExternalDatabase,
    RowKey,
    ValueRejectedError,
)

MAX_CONSECUTIVE_REJECTIONS = 20  # after this many single rows, the value itself is at fault
IGNORED_MESSAGE = "the update had no effect; check row-level security policies and triggers"


class CellUpdate(NamedTuple):
    """A planned change to one cell of the target column."""

    id: str
    key: RowKey
    old_value: Any
    new_value: str | None
    is_prediction: bool
    log_entries: list[LogEntry]
    """The song's entries for this column, before the update."""


@dataclass
class WriteBackResult:
    """The row counts of one write-back."""

    written_count: int = 0
    user_value_count: int = 0
    """Rows skipped because they hold a value that write-back did not store."""
    locked_count: int = 0
    """Rows skipped because another transaction had locked them."""
    rejections: Counter[str] = field(default_factory=Counter)
    """Rows that the database refused to update, by error message."""


def apply_updates(
    catalog: Catalog,
    database: ExternalDatabase,
    target: WriteBackTarget,
    updates: Sequence[CellUpdate],
    result: WriteBackResult,
) -> None:
    """Apply `updates`, and add their outcomes to `result`. A refused row blocks no other."""
    groups: defaultdict[tuple[Any, str | None], list[CellUpdate]] = defaultdict(list)
    for update in updates:
        groups[update.old_value, update.new_value].append(update)
    tentative_entries = [
        LogEntry(update.id, target.column, update.new_value, update.is_prediction, confirmed=False)
        for update in updates
        if update.new_value
    ]
    save_log_entries(catalog, tentative_entries)

    final_entries = []
    for group in groups.values():
        stored_values = _update_group(database, target, group, result)
        result.written_count += len(stored_values)
        for update in group:
            if str(update.key) not in stored_values:
                continue
            final_entries += [
                e._replace(confirmed=False) for e in update.log_entries if e.confirmed
            ]
            final_entries += [
                LogEntry(update.id, target.column, value, update.is_prediction, confirmed=True)
                for value in {update.new_value, format_cell(stored_values[str(update.key)])}
                if value
            ]
    save_log_entries(catalog, final_entries)


def _update_group(
    database: ExternalDatabase,
    target: WriteBackTarget,
    group: list[CellUpdate],
    result: WriteBackResult,
) -> dict[str, Any]:
    """Update rows that share their old and new values. Return the stored values by `str(key)`.

    A refused batch is bisected in random order, so that a run of refused rows hides no others.
    """
    old_value, new_value = group[0].old_value, group[0].new_value
    pending = [random.sample([update.key for update in group], len(group))]
    stored_values: dict[str, Any] = {}
    rejection_count = 0
    while pending:
        keys = pending.pop()
        try:
            outcome = database.compare_and_set(target, keys, old_value, new_value)
        except ValueRejectedError as error:
            if len(keys) > 1:
                pending += keys[: len(keys) // 2], keys[len(keys) // 2 :]
                continue
            result.rejections[str(error)] += 1
            if (rejection_count := rejection_count + 1) == MAX_CONSECUTIVE_REJECTIONS:
                result.rejections[str(error)] += sum(map(len, pending))
                break
            continue
        rejection_count = 0
        stored_values |= outcome.stored_values
        result.locked_count += len(outcome.locked_keys)
        if outcome.ignored_keys:
            result.rejections[IGNORED_MESSAGE] += len(outcome.ignored_keys)
    return stored_values
