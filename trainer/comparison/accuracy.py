"""Compares two versions' accuracy: on held-out artists, or else by their validation scores."""

import heapq

import numpy as np

from genretag.shared.catalog import Catalog, SongFilter
from genretag.shared.catalog.songs import read_songs
from genretag.shared.errors import UnavailableError
from genretag.shared.hashing import compute_digest
from genretag.trainer.comparison.version_pair import Finding, Verdict, VersionPair, is_starter
from genretag.trainer.data.splits import hash_song_artist, is_held_out, read_training_artists
from genretag.trainer.data.targets import build_label_matrix
from genretag.trainer.evaluation.bootstrap import (
    average_over_genres,
    compute_auc_samples,
    resample_artists,
)
from genretag.trainer.evaluation.metrics import compute_pr_auc, find_measurable_genres
from genretag.trainer.evaluation.prediction_arrays import build_score_matrix

MIN_SONGS, MAX_SONGS = 30, 2000
MARGIN = 0.02  # the tolerated decrease in PR-AUC or ROC-AUC
# The fractions of bootstrap samples that make each verdict conclusive.
WORSE_CONFIDENCE, NOT_WORSE_CONFIDENCE = 0.95, 0.8
# Wider than `MARGIN`, because two versions have different validation songs and folds.
MAX_VALIDATION_DECREASES = {"pr_auc": 0.1, "roc_auc": 0.05}
MIN_ARTIST_OVERLAP = 0.8  # below it, validation scores describe different populations
MIN_ROC_AUC_OVER_STARTER = 0.6


def compare_accuracy(pair: VersionPair, catalog: Catalog) -> Finding:
    """Return the held-out comparison, followed by the validation scores if it is inconclusive."""
    held_out = _compare_held_out_scores(pair, catalog)
    if held_out and held_out.verdict is not Verdict.INCONCLUSIVE:
        return held_out
    verdict, text = _compare_validation_scores(pair)
    return Finding(verdict, f"{held_out.text} {text}" if held_out else text)


def _compare_held_out_scores(pair: VersionPair, catalog: Catalog) -> Finding | None:
    """Compare PR-AUC over the shared genres. Return None if under `MIN_SONGS` can be scored."""
    candidate, current = pair.candidate, pair.current
    candidate_genres, current_genres = pair.index_genres(candidate), pair.index_genres(current)
    if not (keys := sorted(candidate_genres.keys() & current_genres.keys())):
        return None
    training_artists = read_training_artists(candidate) | read_training_artists(current)
    held_out_songs = (
        song
        for song in read_songs(catalog, SongFilter(labelled=True))
        if is_held_out(artist := hash_song_artist(song)) and artist not in training_artists
    )
    songs = heapq.nsmallest(MAX_SONGS, held_out_songs, key=lambda song: compute_digest(song.id))
    targets = build_label_matrix([song.labels for song in songs], keys)
    if targets.any(axis=1).sum() < MIN_SONGS or not len(find_measurable_genres(targets)):
        return None
    try:
        candidate_results, current_results = pair.tag_with_both(songs)
    except UnavailableError as error:
        return Finding(Verdict.INCONCLUSIVE, f"The held-out songs are unreadable. {error}")
    scores = (
        build_score_matrix(candidate_results, [candidate_genres[key] for key in keys]),
        build_score_matrix(current_results, [current_genres[key] for key in keys]),
    )
    if np.hstack(scores).any(axis=1).sum() < MIN_SONGS:
        return None

    candidate_pr_auc, current_pr_auc = (compute_pr_auc(targets, matrix) for matrix in scores)
    weights = resample_artists(list(map(hash_song_artist, songs)))
    candidate_samples, current_samples = (
        average_over_genres(compute_auc_samples(targets, matrix, weights)["pr_auc"])
        for matrix in scores
    )
    differences = (candidate_samples - current_samples)[~np.isnan(candidate_samples)]
    verdict = Verdict.INCONCLUSIVE
    if candidate_pr_auc < current_pr_auc - MARGIN:
        if np.mean(differences < 0) >= WORSE_CONFIDENCE:
            verdict = Verdict.WORSE
    elif np.mean(differences >= -MARGIN) >= NOT_WORSE_CONFIDENCE:
        verdict = Verdict.NOT_WORSE
    return Finding(
        verdict,
        f"On {len(songs)} held-out songs and {len(keys)} shared genres, {candidate.name} has a "
        f"PR-AUC of {candidate_pr_auc:.3f} and {current.name} of {current_pr_auc:.3f}.",
    )


def _compare_validation_scores(pair: VersionPair) -> Finding:
    """Compare the scores in the manifests. The starter's are from other data, and are not used."""
    candidate, current = pair.candidate, pair.current
    if pair.replaces_starter:
        roc_auc = candidate.manifest.scores.get("roc_auc", 0.5)
        return Finding(
            Verdict.NOT_WORSE if roc_auc >= MIN_ROC_AUC_OVER_STARTER else Verdict.INCONCLUSIVE,
            f"{candidate.name} has a validation ROC-AUC of {roc_auc:.3f}, and {current.name} is "
            "the starter.",
        )
    if is_starter(candidate):
        if is_starter(current):
            return Finding(Verdict.INCONCLUSIVE, "Both versions are the starter.")
        return Finding(
            Verdict.WORSE,
            f"{candidate.name} is the starter, and {current.name} was trained on your labels.",
        )

    candidate_keys, current_keys = (set(pair.index_genres(v)) for v in (candidate, current))
    if candidate_keys.isdisjoint(current_keys):
        return Finding(Verdict.INCONCLUSIVE, f"{candidate.name} and {current.name} share no genre.")
    # PR-AUC falls with the genres' positive rates, and so with their number. ROC-AUC does not.
    metric = "pr_auc" if candidate_keys == current_keys else "roc_auc"
    candidate_score, current_score = (v.manifest.scores.get(metric) for v in (candidate, current))
    if candidate_score is None or current_score is None:
        return Finding(Verdict.INCONCLUSIVE, "One of the versions has no validation scores.")

    current_artists = read_training_artists(current)
    common_count = len(current_artists & read_training_artists(candidate))
    verdict = Verdict.INCONCLUSIVE
    if current_score - candidate_score > MAX_VALIDATION_DECREASES[metric]:
        verdict = Verdict.WORSE
    elif current_score - candidate_score <= MARGIN and (
        common_count >= MIN_ARTIST_OVERLAP * len(current_artists)
    ):
        verdict = Verdict.NOT_WORSE
    fingerprints = {version.manifest.data.get("fingerprint") for version in (candidate, current)}
    data_text = (
        "Both were trained from the same songs."
        if len(fingerprints) == 1
        else f"They have {common_count:,} of {current.name}'s {len(current_artists):,} training "
        "artists in common."
    )
    return Finding(
        verdict,
        f"{candidate.name} has a validation {metric.upper().replace('_', '-')} of "
        f"{candidate_score:.3f} and {current.name} of {current_score:.3f}. {data_text}",
    )
