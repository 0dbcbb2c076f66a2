"""Counting the labels that are newer than a model version."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.label_edits import correct_labels, undo_change
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.new_labels import count_new_labels, read_label_watermark
from genretag.shared.manifest import DecisionRule, Manifest
from genretag.shared.song import Song
from tests.shared.catalog.editing import save_correction

SONGS = [Song(str(index), lyrics="la", labels=("Pop",) * (index < 3)) for index in range(6)]
MANIFEST = Manifest(
    recipe="default",
    created="2999-01-01T00:00:00+00:00",
    genres=["Pop"],
    encoders={},
    decision=DecisionRule({}, 0, False),
)


def build_current_manifest(catalog):
    manifest = replace(MANIFEST, data=read_label_watermark(catalog))
    time.sleep(0.005)  # SQLite's clock has a resolution of 1 ms
    return manifest


def test_each_changed_song_counts_once_and_an_undone_change_does_not(catalog):
    import_songs(catalog, SONGS)
    earlier_change = save_correction(catalog, 1, ["Jazz"])
    manifest = build_current_manifest(catalog)
    import_songs(catalog, SONGS)
    assert count_new_labels(catalog, manifest) == 0
    save_correction(catalog, 4, ["Rock"])
    save_correction(catalog, 4, ["Metal"])
    change = save_correction(catalog, 5, ["Rock"])
    assert count_new_labels(catalog, manifest) == 2
    undo, _ = undo_change(catalog, change, None)
    assert count_new_labels(catalog, manifest) == 1
    undo_change(catalog, undo.number, None)
    assert count_new_labels(catalog, manifest) == 2
    undo_change(catalog, earlier_change, None)
    assert count_new_labels(catalog, manifest) == 3


def test_change_that_spans_the_watermark_counts_its_later_labels(catalog):
    import_songs(catalog, SONGS)
    correct_labels(catalog, [4], ["Rock"], change := Change(ChangeKind.LABEL))
    manifest = build_current_manifest(catalog)
    correct_labels(catalog, [5, 6], ["Rock"], change)
    assert count_new_labels(catalog, manifest) == 2


def test_version_without_a_watermark_is_dated_by_its_creation(catalog):
    import_songs(catalog, SONGS)
    created = datetime.fromtimestamp(catalog.read_clock() - 60, UTC).isoformat()
    assert count_new_labels(catalog, MANIFEST) == 0
    assert count_new_labels(catalog, replace(MANIFEST, created=created)) == 3
    assert count_new_labels(catalog, replace(MANIFEST, recipe="starter")) == 3
    assert count_new_labels(catalog, None) == 3
