"""The promotion check, on catalogs with and without held-out songs."""

from dataclasses import replace

import pytest

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.label_edits import replace_taxonomy
from genretag.shared.location import Audio
from genretag.shared.models.starter import load_starter_version
from genretag.shared.progress import ignore_progress
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.shared.taxonomy import Genre
from genretag.trainer.data.splits import hash_song_artist, is_held_out
from genretag.trainer.promotion import check_promotion
from harness.embedded_catalog import generate_embedded_songs, import_with_embeddings
from tests.trainer.synthetic_songs import train_version


@pytest.fixture(scope="module")
def songs():
    """Four separable genres. Songs with embeddings only are tagged without a decoder process."""
    return generate_embedded_songs(Settings(), 480, 4, noise=2)


@pytest.fixture(scope="module")
def current(songs):
    return train_version(songs[:60])


@pytest.fixture
def catalog(tmp_path):
    with Catalog(f"sqlite:///{tmp_path}/catalog.db") as catalog:
        yield catalog


@pytest.fixture
def unlabelled_catalog(catalog, songs):
    import_with_embeddings(catalog, [replace(song, labels=()) for song in songs[-40:]])
    return catalog


def run_check(catalog, candidate, current):
    candidate = replace(candidate, name="v2", digest="candidate")
    return check_promotion(Settings(decoders=1), catalog, candidate, current, ignore_progress)


def replace_manifest(version, **fields):
    return replace(version, manifest=replace(version.manifest, **fields))


def rename_artists(songs):
    return [replace(song, artist=f"Other {song.artist}") for song in songs]


def test_retraining_on_more_songs_is_accepted(unlabelled_catalog, songs, current):
    check = run_check(unlabelled_catalog, train_version(songs[:120]), current)
    assert not check.is_worse
    assert "v2 has a validation PR-AUC of" in check.explanation
    assert "Of 40 sampled songs, v2 tags 40 and v1 40" in check.explanation


@pytest.mark.parametrize(
    ("genres", "scores", "is_worse"),
    [
        ([], {"pr_auc": 0.57, "roc_auc": 0.9}, True),
        ([], {"pr_auc": 0.72, "roc_auc": 0.9}, False),
        (["Fado"], {"pr_auc": 0.57, "roc_auc": 0.9}, False),
        (["Fado"], {"pr_auc": 0.57, "roc_auc": 0.8}, True),
    ],
)
def test_validation_scores_are_compared_across_training_sets(
    catalog, current, genres, scores, is_worse
):
    current = replace_manifest(current, scores={"pr_auc": 0.78, "roc_auc": 0.9})
    candidate = replace_manifest(
        current, scores=scores, genres=current.manifest.genres + genres, data={"fingerprint": "x"}
    )
    assert run_check(catalog, candidate, current).is_worse is is_worse


def test_starter_does_not_replace_a_trained_version(unlabelled_catalog, current):
    starter = load_starter_version(Settings())
    check = run_check(unlabelled_catalog, starter, current)
    assert check.is_worse
    assert "v2 is the starter, and v1 was trained on your labels" in check.explanation
    assert not run_check(unlabelled_catalog, current, starter).is_worse
    assert not run_check(unlabelled_catalog, starter, starter).is_worse


def test_lost_genre_is_rejected(catalog, songs, current):
    candidate = train_version([song for song in songs[:60] if song.labels != ("Genre 3",)])
    assert not run_check(catalog, candidate, current).is_worse
    import_with_embeddings(catalog, [replace(song, labels=()) for song in songs[-40:]])
    check = run_check(catalog, candidate, current)
    assert check.is_worse
    assert "v2 lacks 1 of v1's 4 genres: Genre 3." in check.explanation
    assert "10 have a genre that v2 lacks" in check.explanation


def test_renamed_genres_are_lost_unless_the_taxonomy_has_the_aliases(catalog, songs, current):
    candidate = replace_manifest(current, genres=["Rap", "Forró", "Genre 2", "Genre 3"])
    assert run_check(catalog, candidate, current).is_worse
    rap, forro = Genre("Rap"), Genre("Forró")
    replace_taxonomy(catalog, {"rap": rap, "genre0": rap, "forro": forro, "genre1": forro})
    import_with_embeddings(catalog, [replace(song, labels=()) for song in songs[-40:]])
    check = run_check(catalog, candidate, current)
    assert not check.is_worse
    assert "0 would lose their top genre" in check.explanation


def test_lower_coverage_is_rejected_unless_a_higher_precision_was_requested(
    unlabelled_catalog, current
):
    decision = replace(current.manifest.decision, floor=1.01, thresholds={"audio": [1.01] * 4})
    candidate = replace_manifest(current, decision=decision)
    check = run_check(unlabelled_catalog, candidate, current)
    assert check.is_worse
    assert "v2 tags 0 and v1 40" in check.explanation
    strict_candidate = replace_manifest(candidate, options={"precision": 0.99})
    assert not run_check(unlabelled_catalog, strict_candidate, current).is_worse


def test_many_changes_are_rejected_only_if_the_scores_are_inconclusive(
    unlabelled_catalog, songs, current
):
    other_artists_version = train_version(rename_artists(songs[60:120]))
    assert not run_check(unlabelled_catalog, other_artists_version, current).is_worse
    reversed_genres = current.manifest.genres[::-1]
    check = run_check(
        unlabelled_catalog, replace_manifest(other_artists_version, genres=reversed_genres), current
    )
    assert check.is_worse
    assert "the scores do not show that v2 is as accurate" in check.explanation
    relabelled_version = replace_manifest(current, genres=reversed_genres)
    assert not run_check(unlabelled_catalog, relabelled_version, current).is_worse


def test_held_out_songs_take_precedence_over_validation_scores(catalog, songs, current):
    candidates = (replace(song, artist=f"Held out {song.id}") for song in songs[60:])
    import_with_embeddings(catalog, [s for s in candidates if is_held_out(hash_song_artist(s))])
    check = run_check(catalog, replace_manifest(current, scores={"pr_auc": 0.3}), current)
    assert not check.is_worse
    assert "held-out songs and 4 shared genres" in check.explanation
    reversed_version = replace_manifest(current, genres=current.manifest.genres[::-1])
    assert run_check(catalog, reversed_version, current).is_worse


def test_unreadable_catalog_requires_conclusive_scores(catalog, current, tmp_path):
    import_songs(catalog, [Song("a", Audio(str(tmp_path / "unmounted"), "a.mp3"))])
    assert not run_check(catalog, current, current).is_worse
    scores = {"pr_auc": current.manifest.scores["pr_auc"] - 0.05}
    check = run_check(catalog, replace_manifest(current, scores=scores), current)
    assert check.is_worse
    assert "This host cannot compare their tags" in check.explanation
