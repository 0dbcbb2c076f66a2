"""Measures a version on the catalog's own labels, for `evaluate` without a source."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.stats import binomtest

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.genres import count_labels
from genretag.shared.errors import GenretagError
from genretag.shared.postprocessing.context import Floats, Indices, index_groups
from genretag.shared.review.accuracy import select_evaluation_sample
from genretag.shared.review.held_out import HeldOutScorer
from genretag.shared.taxonomy import compute_genre_key
from genretag.trainer.data.splits import hash_song_artist
from genretag.trainer.evaluation.prediction_arrays import Predictions

RESAMPLE_COUNT = 200
MAX_INTERVAL_WIDTH = 0.3  # a genre with a wider interval needs more labels


def evaluate_catalog(catalog: Catalog, scorer: HeldOutScorer) -> dict[str, Any]:
    """Return the document of `evaluate --json`, from imported labels and audited songs."""
    version, genres = scorer.version, scorer.version.manifest.genres
    entries, audited_count = select_evaluation_sample(catalog, scorer)
    predictions = entries and Predictions.from_results([e.result for e in entries], genres)
    if not (predictions and predictions.targets.any()):
        raise GenretagError(
            f"No imported or audited label has a genre of {version.name} and a held-out score. "
            "Tag the catalog, then label the songs of `genretag review --queue audit`."
        )
    artists = index_groups(hash_song_artist(entry.song) for entry in entries)
    hits = predictions.targets & predictions.predicted
    precision_intervals = _compute_intervals(hits, predictions.predicted, artists)
    coverage_intervals = _compute_intervals(hits, predictions.targets, artists)
    by_genre: dict[str, dict[str, Any]] = {}
    needs_labels = []
    for index, genre in enumerate(genres):
        metrics = predictions.compute_genre_metrics(index)
        intervals = precision_intervals[index], coverage_intervals[index]
        by_genre[genre] = metrics | {
            "coverage": metrics["recall"],
            "precision_interval": intervals[0],
            "coverage_interval": intervals[1],
        }
        if max(high - low for low, high in intervals) > MAX_INTERVAL_WIDTH:
            needs_labels.append(genre)
    if len(genres) > 1:
        known_keys = {*map(compute_genre_key, genres)}
        needs_labels += (g for g in count_labels(catalog) if compute_genre_key(g) not in known_keys)
    return {
        "model": version.name,
        "songs": len(entries),
        "audited": audited_count,
        "undecided": int(predictions.undecided_mask.sum()),
        "failed": 0,
        **predictions.compute_metrics(),
        "genres": by_genre,
        "needs_labels": sorted(needs_labels),
    }


def _compute_intervals(
    successes: NDArray[np.bool_], trials: NDArray[np.bool_], artists: Indices
) -> list[list[float]]:
    """Return each genre's 95% interval: the hull of Wilson's and of a bootstrap over artists."""
    membership = csr_array((np.ones(len(artists)), (artists, np.arange(len(artists)))))
    weights = np.random.default_rng(0).poisson(size=(RESAMPLE_COUNT, membership.shape[0]))
    success_counts, trial_counts = (weights @ (membership @ x) for x in (successes, trials))
    intervals = []
    for genre, trial_count in enumerate(trials.sum(axis=0).tolist()):
        if not trial_count:
            intervals.append([0.0, 1.0])
            continue
        wilson = binomtest(int(successes[:, genre].sum()), trial_count).proportion_ci(
            0.95, "wilson"
        )
        is_defined = trial_counts[:, genre] > 0
        rates: Floats = success_counts[is_defined, genre] / trial_counts[is_defined, genre]
        low, high = np.quantile(rates, [0.025, 0.975])
        intervals.append([round(float(x), 4) for x in (min(low, wilson[0]), max(high, wilson[1]))])
    return intervals
