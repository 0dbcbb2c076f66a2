"""Training with the default recipe: data selection, calibration, thresholds and specialists."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.importer import import_songs
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio
from genretag.shared.models import Registry
from genretag.shared.networks.head import Calibration
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data import features
from genretag.trainer.data.loading import exclude_held_out, load_labelled_songs
from genretag.trainer.data.splits import hash_song_artist, is_held_out
from genretag.trainer.data.targets import select_learnable_genres
from genretag.trainer.evaluation.bootstrap import compute_auc_samples, resample_artists
from genretag.trainer.evaluation.evaluator import evaluate_version, tag_songs
from genretag.trainer.training import probes, vocabulary
from genretag.trainer.training.calibration import fit_calibrations
from tests.trainer.synthetic_songs import generate_songs, remove_audio, train_version


def test_manifest_records_genres_data_and_scores(trained_settings):
    version = Registry(trained_settings.models_url).fetch_version("v1")
    manifest = version.manifest
    assert manifest.genres == ["Lukthung", "Metal", "Samba", "Sertanejo", "Techno", "Thai Rock"]
    assert (manifest.data["songs"], manifest.data["artists"]) == (36, 18)
    assert manifest.scores["top1"] > 0.9
    assert {len(thresholds) for thresholds in manifest.decision.thresholds.values()} == {6}
    assert {name.rpartition(".")[2] for name in version.files} == {"safetensors", "json"}


def test_training_is_deterministic(labelled_songs):
    assert (
        train_version(remove_audio(labelled_songs)).files
        == train_version(remove_audio(labelled_songs)).files
    )


def test_single_input_songs_train_a_bimodal_model(labelled_songs):
    single_input_songs = [
        replace(song, audio=None) if i % 2 else replace(song, lyrics=None)
        for i, song in enumerate(labelled_songs)
    ]
    results = tag_songs(Settings(), train_version(single_input_songs), labelled_songs)
    assert {result.used for result in results} == {("audio", "lyrics")}
    assert [result.predicted for result in results] == [song.labels for song in labelled_songs]


def test_multi_label_songs_train_a_multi_label_model(labelled_songs):
    songs = [
        replace(song, labels=(*song.labels, song.language)) for song in remove_audio(labelled_songs)
    ]
    results = tag_songs(Settings(), train_version(songs), songs)
    assert [set(result.predicted) for result in results] == [set(song.labels) for song in songs]


def test_single_artist_genres_train_with_a_warning(labelled_songs, caplog):
    songs = [replace(song, artist=song.labels[0]) for song in remove_audio(labelled_songs)]
    assert train_version(songs).manifest.scores["top1"] > 0.9
    assert "single artist" in caplog.text


def test_evaluation_counts_undecided_and_failed_songs(trained_settings, labelled_songs, caplog):
    songs = [
        *labelled_songs,
        Song("blank", labels=("metal",)),
        replace(labelled_songs[0], id="x", lyrics="x" * 200_000),
    ]
    metrics = evaluate_version(
        trained_settings, Registry(trained_settings.models_url).fetch_version("v1"), songs
    )
    assert (metrics["songs"], metrics["undecided"], metrics["failed"]) == (37, 1, 1)
    assert metrics["top1"] == pytest.approx(36 / 37, abs=1e-4)
    assert metrics["genres"]["Metal"]["recall"] == pytest.approx(6 / 7, abs=1e-4)
    assert "trained on" in caplog.text


def test_genre_selection_excludes_rare_genres_and_rejects_too_few_labels(caplog):
    songs = [
        Song("x", labels=(genre,)) for genre in ["Pop", "pop", "Pop", "Jazz", "JAZZ", "Jazz", "Axé"]
    ]
    assert select_learnable_genres(songs) == ["Jazz", "Pop"]
    assert "Axé" in caplog.text
    with pytest.raises(GenretagError, match="Label more"):
        select_learnable_genres(songs[:3])


def test_held_out_artists_are_excluded_from_training(tmp_path):
    songs = [
        Song(str(i), artist=f"artist {i // 2}" if i < 1500 else None, labels=("Pop",))
        for i in range(2000)
    ]
    with Catalog(f"sqlite:///{tmp_path}/c.db") as catalog:
        assert exclude_held_out(songs, catalog) == songs
        with pytest.raises(GenretagError, match="No song has a label"):
            load_labelled_songs(None, catalog, pytest.fail)
        import_songs(catalog, songs)
        training_songs = exclude_held_out(load_labelled_songs(None, catalog, pytest.fail), catalog)
    assert len(training_songs) / len(songs) == pytest.approx(0.9, abs=0.03)
    assert not any(is_held_out(hash_song_artist(song)) for song in training_songs)


def test_calibration_recovers_true_probabilities_for_each_modality():
    torch.manual_seed(0)
    rates = torch.tensor([0.05, 0.3, 0.5])
    targets = torch.rand(8000, 3) < rates
    # With unit-variance noise, each value equals its log-likelihood ratio.
    evidence = targets[:, None].float() - 0.5 + torch.randn(8000, 2, 3)
    distorted = evidence * torch.tensor([[3.0], [0.5]]) + 1
    train_mask = torch.ones(8000, dtype=bool)
    calibrations = fit_calibrations(
        distorted, [{"audio"}, {"lyrics"}], targets, train_mask, exclusive=False
    )
    for modality, probe_indices in {"audio": [0], "lyrics": [1], "both": [0, 1]}.items():
        expected = (evidence[:, probe_indices].sum(1) + rates.logit()).sigmoid()
        assert (
            calibrations[modality][0].compute_log_odds(distorted).sigmoid() - expected
        ).abs().mean() < 0.015


def test_calibration_with_full_competition_equals_softmax():
    logits, zeros = torch.randn(5, 1, 4) * 10, torch.zeros(4)
    scores = (
        Calibration(torch.ones(1, 4), zeros, torch.ones(1), zeros)
        .compute_log_odds(logits)
        .sigmoid()
    )
    np.testing.assert_allclose(scores, logits[:, 0].softmax(1), atol=1e-5)


def test_genre_option_trains_a_binary_classifier(labelled_songs):
    songs = remove_audio(labelled_songs)
    version = train_version(songs, genre="luk thung")
    results = tag_songs(Settings(), version, songs)
    assert version.manifest.genres == ["Lukthung"]
    assert {result.status for result in results} == {"tagged"}
    assert [result.predicted for result in results] == [
        song.labels * ("Lukthung" in song.labels) for song in songs
    ]
    with pytest.raises(GenretagError, match=r"No usable song is labelled 'Mor Lam'.*Samba"):
        train_version(songs, genre="Mor Lam")


@pytest.mark.parametrize(
    ("genre", "context", "signal_rate"),
    [(None, False, 0.04), ("A", False, 0.04), (None, True, 0.033)],
)
def test_requested_precision_holds_on_unseen_artists(genre, context, signal_rate):
    songs, test_songs = (
        generate_songs(900, signal_rate=signal_rate),
        generate_songs(600, signal_rate=signal_rate, seed=1),
    )
    versions = [
        train_version(songs, genre=genre, context=context, precision=precision)
        for precision in (None, 0.9)
    ]
    default_metrics, strict_metrics = (
        evaluate_version(Settings(), version, test_songs) for version in versions
    )
    assert default_metrics["tag_precision"] < 0.85 < strict_metrics["tag_precision"]
    assert strict_metrics["undecided"] > default_metrics["undecided"] + 60
    expected_undecided_rate = versions[1].manifest.scores["undecided"]
    assert strict_metrics["undecided"] / 600 == pytest.approx(expected_undecided_rate, abs=0.1)


def test_unreachable_precision_raises_an_error():
    with pytest.raises(GenretagError, match="No genre reaches a precision of 99%"):
        train_version(generate_songs(90, signal_rate=0), precision=0.99)


def test_specialist_is_kept_only_if_better_and_serves_its_language():
    """Keywords map to other genres in `pt`; `de` has too few songs to outperform the generalist."""
    english, german = generate_songs(400, language="en"), generate_songs(50, language="de", seed=1)
    portuguese = generate_songs(150, language="pt", seed=2, genre_shift=1)
    version = train_version([*english, *german, *portuguese], by_language=True, repeats=2)
    assert "pt" in version.manifest.specialists
    assert "de" not in version.manifest.specialists
    table = json.loads(version.files["training.json"])["languages"]
    metrics_by_key = {(row["model"], row["language"]): row for row in table}
    assert len(metrics_by_key) == 16
    assert metrics_by_key["pt", "pt"]["pr_auc"] > 0.8 > 0.5 > metrics_by_key["pt", "en"]["pr_auc"]
    assert metrics_by_key["de", "de"]["pr_auc_deviation"] > 0
    assert not metrics_by_key["de", "de"]["kept"]

    test_songs = generate_songs(60, seed=3)
    for language, is_accurate in {"pt": False, "de": True, "th": True}.items():
        songs = [replace(song, language=language) for song in test_songs]
        assert (evaluate_version(Settings(), version, songs)["top1"] > 0.5) is is_accurate


def test_features_are_cached_until_a_song_changes(labelled_songs, tmp_path, monkeypatch):
    songs, extraction_calls, fill_cache = (
        [replace(song) for song in labelled_songs],
        [],
        features._fill_cache,
    )
    monkeypatch.setattr(
        features, "_fill_cache", lambda *args: extraction_calls.append(args[2]) or fill_cache(*args)
    )
    copy_path = Path(shutil.copy(songs[0].audio.location, tmp_path))
    songs[0].audio = Audio.at(copy_path)
    assert train_version(songs).files == train_version(songs).files
    assert len(extraction_calls) == 1
    copy_path.write_bytes(Path(songs[1].audio.location).read_bytes())
    songs[2].lyrics += " again"
    train_version(songs)
    assert [(song.id, set(keys)) for song, keys in extraction_calls[1]] == [
        (songs[0].id, {"musicnn"}),
        (songs[2].id, {"ngrams", "repetition"}),
    ]


def test_sharded_fit_matches_the_accuracy_of_a_single_fit(monkeypatch):
    songs, test_songs = (
        generate_songs(900, signal_rate=0.04),
        generate_songs(600, signal_rate=0.04, seed=1),
    )
    unsharded_pr_auc = evaluate_version(Settings(), train_version(songs), test_songs)["pr_auc"]
    monkeypatch.setattr(probes, "SHARD_SIZE", 300)
    monkeypatch.setattr(vocabulary, "SONG_BATCH_SIZE", 100)
    monkeypatch.setattr(vocabulary, "MAX_CANDIDATES", 10_000)
    assert (
        evaluate_version(Settings(), train_version(songs), test_songs)["pr_auc"]
        > unsharded_pr_auc - 0.02
        > 0.6
    )


def test_bootstrap_aucs_match_scikit_learn():
    rng = np.random.default_rng(0)
    targets = rng.random((80, 2)) < 0.3
    scores = (targets + 2 * rng.random((80, 2))).round(1)  # with ties
    weights = resample_artists([str(i // 4) for i in range(80)])[:5]
    samples = compute_auc_samples(targets, scores, weights)
    for name, compute_metric in {
        "roc_auc": roc_auc_score,
        "pr_auc": average_precision_score,
    }.items():
        expected = [
            compute_metric(targets, scores, sample_weight=sample_weights, average=None)
            for sample_weights in weights
        ]
        np.testing.assert_allclose(samples[name], expected, atol=1e-5)


def test_lyrics_in_an_unseen_language_do_not_change_audio_scores(trained_settings, labelled_songs):
    """This holds even at high vocabulary coverage, as of Spanish in a Portuguese model."""
    song = next(song for song in labelled_songs if song.language == "pt")
    mixed_lyrics = song.lyrics + " " + " ".join(f"palabra{i}" for i in range(12))
    cases = [(None, "pt"), (mixed_lyrics, "es"), (mixed_lyrics, "pt"), (song.lyrics, "es")]
    songs = [replace(song, lyrics=lyrics, language=language) for lyrics, language in cases]
    results = tag_songs(
        trained_settings, Registry(trained_settings.models_url).fetch_version("v1"), songs
    )
    assert [len(result.used) for result in results] == [1, 1, 2, 2]
    assert results[1].scores == results[0].scores
