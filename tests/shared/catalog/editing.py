"""An editor's operations, for tests that use the catalog directly."""

from genretag.shared.catalog.label_edits import correct_labels
from genretag.shared.catalog.label_events import Change, ChangeKind


def save_correction(catalog, song_number, labels):
    """Correct one song's labels. Return the number of the change, or None if nothing changed."""
    change = Change(ChangeKind.API)
    correct_labels(catalog, [song_number], labels, change)
    return change.number
