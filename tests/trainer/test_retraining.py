"""Training from the catalog: stored embeddings, mistyped genres and `--min-new-labels`."""

from dataclasses import replace

import numpy as np
import pytest

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.new_labels import read_label_watermark
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio
from genretag.shared.models import Registry
from genretag.shared.settings import Settings
from genretag.trainer import train
from genretag.trainer.data.deduplication import compute_embedding_fingerprints
from genretag.trainer.data.loading import load_labelled_songs
from genretag.trainer.data.targets import find_single_label_outliers
from genretag.trainer.options import TrainingOptions
from genretag.trainer.retraining import find_skip_reason
from harness.deployment import write_table
from harness.embedded_catalog import generate_embedded_songs, import_with_embeddings
from tests.shared.catalog.editing import save_correction
from tests.trainer.synthetic_songs import train_version


@pytest.fixture(scope="module")
def songs():
    return generate_embedded_songs(Settings(), 60, 3, noise=2)


def test_songs_with_stored_embeddings_are_not_accessed(songs, tmp_path, monkeypatch):
    """The tests' S3 endpoint is a closed loopback port, so any request fails the training."""
    local_paths = []
    for module in ("shared.audio.files", "trainer.data.deduplication"):
        monkeypatch.setattr(f"genretag.{module}.find_file", local_paths.append)
    remote_songs = [replace(song, audio=Audio("s3://music", song.id)) for song in songs[:30]]
    manifest = train_version([*remote_songs, *songs[30:]]).manifest
    assert (manifest.data["songs"], manifest.data["failed"], local_paths) == (60, 0, [])
    assert manifest.scores["top1"] > 0.9


def test_copies_with_stored_embeddings_share_a_group(songs, monkeypatch):
    group_ids, assign_folds = [], train.assign_folds
    monkeypatch.setattr(
        train, "assign_folds", lambda ids, *rest: group_ids.extend(ids) or assign_folds(ids, *rest)
    )
    copy = replace(songs[0], id="copy", artist="Other", audio=Audio("/elsewhere", "copy.mp3"))
    train_version([*songs, copy])
    assert group_ids[0] == group_ids[-1]
    assert len(set(group_ids)) == 9


def test_embedding_fingerprints_tolerate_rounding_only():
    rng = np.random.default_rng(0)
    vectors = (5 + rng.normal(size=(300, 200))).astype(np.float32)
    rounded = vectors * (1 + 0.001 * rng.normal(size=vectors.shape)).astype(np.float32)
    fingerprints = compute_embedding_fingerprints(np.vstack([vectors, rounded]))
    assert fingerprints[:300] == fingerprints[300:]
    assert len(set(fingerprints)) == 300
    assert compute_embedding_fingerprints(np.zeros((3, 200), np.float32)) == [0, 0, 0]


@pytest.mark.parametrize(
    ("labels", "song_count"),
    [
        (("Gnere 0",), 59),
        (("Gen", "re 0"), 59),
        (("Genre 0", "Genre 1"), 59),
        (("Genre 0", "Gnere 1"), 60),
    ],
)
def test_one_mistyped_label_keeps_the_model_single_label(songs, caplog, labels, song_count):
    manifest = train_version([replace(songs[0], labels=labels), *songs[1:]]).manifest
    assert manifest.decision.exclusive
    assert (manifest.genres, manifest.data["songs"]) == (
        ["Genre 0", "Genre 1", "Genre 2"],
        song_count,
    )
    assert labels[-1] in caplog.text


def test_songs_are_not_outliers_if_they_are_many_or_a_genre_needs_them():
    targets = np.eye(3, dtype=bool)[np.arange(400) % 2]
    targets[:3, 2] = True  # a genre that only occurs with another
    assert not find_single_label_outliers(targets).any()
    targets = np.eye(2, dtype=bool)[np.arange(400) % 2]
    for value, limit in ((False, 20), (True, 4)):
        for count, expected_count in ((limit, limit), (limit + 1, 0)):
            edited = np.where(np.arange(400)[:, None] < count, value, targets)
            assert find_single_label_outliers(edited).sum() == expected_count
    assert not find_single_label_outliers(np.arange(100)[:, None] > 2).any()  # one-vs-rest


def test_unpromoted_version_is_not_trained_again_until_a_label_changes(songs, tmp_path):
    registry, version = Registry(str(tmp_path / "models")), train_version(songs)
    with Catalog(f"sqlite:///{tmp_path}/catalog.db") as catalog:
        import_with_embeddings(catalog, songs)
        assert "Labels: 60, and" in find_skip_reason(catalog, registry, TrainingOptions(), 61)
        assert find_skip_reason(catalog, registry, TrainingOptions(), 60) is None
        manifest = replace(version.manifest, data=read_label_watermark(catalog))
        registry.publish_version(manifest, version.files)
        assert "newer than v1" in find_skip_reason(catalog, registry, TrainingOptions(), 60)
        assert find_skip_reason(catalog, registry, TrainingOptions(precision=0.9), 60) is None
        save_correction(catalog, 1, ["Genre 1"])
        assert find_skip_reason(catalog, registry, TrainingOptions(), 60) is None


def test_min_new_labels_trains_once_for_each_batch_of_labels(empty_deployment, songs):
    settings, command = empty_deployment.settings, ("train", "--min-new-labels", 2, "--promote")
    with Catalog(settings.catalog_url) as catalog:
        import_with_embeddings(catalog, songs)
        assert "v1 is in production" in empty_deployment.run(*command).stdout
        save_correction(catalog, 1, ["Genre 1"])
        assert empty_deployment.run(*command).stdout == (
            "Not training. Labels newer than v1: 1, and --min-new-labels is 2.\n"
        )
        save_correction(catalog, 2, ["Genre 0"])
        registry = Registry(settings.models_url)
        assert find_skip_reason(catalog, registry, TrainingOptions(), 2) is None
    assert "labels_read_at" in registry.read_metadata("v1").manifest.data
    assert "omit SOURCE" in empty_deployment.run(*command, "t.csv", expected_status=2).stderr


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": "a", "genres": "Pop", "source": "people", "predicted": "Rock", "labels": "Pop"}],
        [{"id": "a", "genres": "Pop", "source": "model", "predicted": "Pop", "labels": ""}],
        [{"id": "a", "genres": "Pop", "lyrics": ""}, {"id": "b", "genres": "", "lyrics": "la"}],
    ],
)
def test_table_without_inputs_is_refused(tmp_path, rows):
    table = str(write_table(tmp_path / "export.csv", rows))
    with (
        Catalog(f"sqlite:///{tmp_path}/catalog.db") as catalog,
        pytest.raises(GenretagError, match=r"export\.csv ha(s|ve) no audio or lyrics"),
    ):
        load_labelled_songs(table, catalog, pytest.fail)
