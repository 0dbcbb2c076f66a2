"""Counts the labels that are newer than a model version."""

from datetime import datetime

from sqlalchemy import func, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.label_events import MIGRATION_CHANGE
from genretag.shared.catalog.schema import Condition, changes, label_events, songs
from genretag.shared.catalog.statistics import count_labelled_songs
from genretag.shared.manifest import Manifest


def read_label_watermark(catalog: Catalog) -> dict[str, float]:
    """Return the entries of `Manifest.data` that record the present state of the label log.

    Call it before reading the training songs, so that a label saved during training counts as new.
    """
    read_at = catalog.read_clock()
    event_count = _count_events(catalog, changes.c.created_at <= read_at)
    return {"labels_read_at": read_at, "label_events": event_count}


def count_new_labels(catalog: Catalog, manifest: Manifest | None) -> int:
    """Count the songs whose labels were set, changed or withdrawn since `manifest` was trained.

    A change that was also undone since then is not counted. For the starter, or if `manifest` is
    None, every labelled song is counted. A version without a watermark is dated by `created`.
    """
    if manifest is None or manifest.recipe == "starter":
        return count_labelled_songs(catalog)
    created_at = datetime.fromisoformat(manifest.created).timestamp()
    is_new = changes.c.created_at > manifest.data.get("labels_read_at", created_at)
    song_count = _count_changed_songs(catalog, is_new)
    if (event_count := manifest.data.get("label_events")) is not None:
        # An import spans transactions, so one that was running at the watermark has later events.
        song_count += max(0, _count_events(catalog, ~is_new) - event_count)
    return song_count


def _count_events(catalog: Catalog, condition: Condition) -> int:
    return int(catalog.fetch_scalar(select(func.sum(changes.c.event_count)).where(condition)) or 0)


def _count_changed_songs(catalog: Catalog, is_new: Condition) -> int:
    """Count the live songs that have an event in a change that matches `is_new`."""
    # The migration's time is that of the upgrade, not that of its labels.
    query = select(func.min(changes.c.number)).where(is_new, changes.c.number != MIGRATION_CHANGE)
    if (first_number := catalog.fetch_scalar(query)) is None:
        return 0
    undos = select(changes.c.number, changes.c.undoes).where(changes.c.undoes >= first_number)
    cancelled_numbers: set[int] = set()
    for undo in catalog.fetch_rows(undos.order_by(changes.c.number.desc())):
        if undo.number not in cancelled_numbers:
            cancelled_numbers |= {undo.number, undo.undoes}
    changed_songs = select(label_events.c.song).where(
        label_events.c.change >= first_number,
        ~catalog.dialect.build_in_clause(label_events.c.change, [*cancelled_numbers]),
    )
    is_changed = songs.c.number.in_(changed_songs)
    return int(catalog.fetch_scalar(select(func.count()).select_from(songs).where(is_changed)))
