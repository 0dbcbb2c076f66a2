"""Label events, and the pure functions that derive a song's labels from them."""

from collections.abc import Sequence
from typing import NamedTuple

type Labels = tuple[str, ...]

CORRECTION_ORIGIN = "correction"
"""The review page, `PUT /api/labels`, `genretag label`, and edited rows of an export."""


class LabelEvent(NamedTuple):
    """One entry of a song's append-only label log."""

    revision: int
    """Its 1-based index in the song's log, and the song's `label_revision` after it."""
    change: int
    origin: str
    labels: Labels | None
    """The origin's new value, as entered. None withdraws it; an empty tuple means no genre."""
    reverts: int | None = None
    """For an undo, the revision of the event that it cancels."""
    precedes: int | None = None
    """For a value that was read late, the revision of the first event that is newer than it."""


def list_active_events(events: Sequence[LabelEvent]) -> list[LabelEvent]:
    """Return `events` without the undos and the events that they cancel. An undo can be undone."""
    reverted_revisions, active_events = set(), []
    for event in reversed(events):
        if event.revision in reverted_revisions:
            continue
        if event.reverts:
            reverted_revisions.add(event.reverts)
        else:
            active_events.append(event)
    return active_events[::-1]


def find_winning_event(events: Sequence[LabelEvent]) -> LabelEvent | None:
    """Return the newest of the origins' current values, or None if no origin has a value."""
    if len(events) == 1:  # nearly every labelled song
        return None if events[0].labels is None else events[0]
    current_by_origin = {event.origin: event for event in list_active_events(events)}
    return max(
        (event for event in current_by_origin.values() if event.labels is not None),
        key=lambda event: (event.precedes or event.revision, not event.precedes, event.revision),
        default=None,
    )


def resolve_labels(events: Sequence[LabelEvent]) -> Labels:
    """Return a song's labels, given all of its `events` in revision order."""
    winner = find_winning_event(events)
    return (winner and winner.labels) or ()


def resolve_genres(labels: Labels, predicted: Labels) -> Labels:
    """Return the genres to report for a song: `labels` take precedence over `predicted`."""
    return labels or predicted
