"""`genretag history`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from genretag.cli.options import JsonFlag, read_settings
from genretag.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from genretag.shared.catalog.history import ChangeRecord, EventRecord


def show_history(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this song's events instead.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="The number of changes.")
    ] = 100,
    as_json: JsonFlag = False,
) -> None:
    """List the changes of labels, newest first."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.history import list_changes, read_song_history
    from genretag.shared.readers.song_columns import normalize_id

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        if id is None:
            changes = list_changes(catalog, limit)
            header = "change", "time", "kind", "author", "events", "subject"
            documents, rows = map(_to_json, changes), [header, *map(_format_change, changes)]
        else:
            events = read_song_history(catalog, normalize_id(id))
            header = "change", "time", "author", "origin", "event", "labels"
            documents, rows = map(_to_json, events), [header, *map(_format_event, events)]
    if as_json:
        print_json([*documents])
    else:
        print_table(rows)


def _to_json(record: "ChangeRecord | EventRecord") -> dict[str, Any]:
    created_at = datetime.fromtimestamp(record.created_at, UTC)
    return record._asdict() | {"created_at": created_at.isoformat(timespec="seconds")}


def _format_change(change: "ChangeRecord") -> tuple[object, ...]:
    subject = f"{change.subject} (undone by {change.undone_by})" if change.undone_by else None
    time_text = _format_time(change.created_at)
    return (
        change.change,
        time_text,
        change.kind,
        change.author,
        change.event_count,
        subject or change.subject,
    )


def _format_event(event: "EventRecord") -> tuple[object, ...]:
    if event.reverts:
        action = f"undo of {event.subject}"
    else:
        action = "withdrawn" if event.genres is None else "; ".join(event.genres) or "cleared"
    time_text, labels = _format_time(event.created_at), "; ".join(event.labels)
    return event.change, time_text, event.author, event.origin, action, labels


def _format_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"
