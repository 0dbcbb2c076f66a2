"""Evaluates a version against labelled songs."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from genretag.shared.errors import GenretagError
from genretag.shared.inference.tagger import Tagger
from genretag.shared.manifest import ModelVersion
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from genretag.shared.progress import ProgressCallback, ignore_progress
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.splits import hash_song_artist, read_training_artists
from genretag.trainer.data.targets import build_label_matrix
from genretag.trainer.evaluation.prediction_arrays import Predictions

log = logging.getLogger(__name__)


def tag_songs(
    settings: Settings,
    version: ModelVersion,
    songs: Sequence[Song],
    progress: ProgressCallback = ignore_progress,
    *,
    store_embeddings: bool = False,
) -> list[Result]:
    """Return the results of `version` for `songs`, in order. No label counts as context.

    `store_embeddings` adds to each `song.embeddings`, so that another version with the same audio
    encoders does not decode the song again.
    """
    results = []
    with Tagger(version, settings=settings) as tagger:
        for song, _, output in tagger.iterate_tagged_songs(songs):
            if store_embeddings and output.embedding:
                song.embeddings[output.embedding.key] = output.embedding.data
            results.append(output.result)
            progress(f"Tagging with {version.name}", len(results), len(songs))
    apply_unlabelled_context(version, songs, results)
    return results


def apply_unlabelled_context(
    version: ModelVersion, songs: Sequence[Song], results: Sequence[Result]
) -> None:
    """Update `results` by their siblings' scores, without the labels that they are judged by."""
    pairs = zip(songs, results, strict=True)
    apply_context([Sibling.from_song(*pair, use_labels=False) for pair in pairs], version.manifest)


def select_evaluable_songs(version: ModelVersion, songs: Sequence[Song]) -> list[Song]:
    """Return the labelled `songs`. Raise `GenretagError` if none has a genre of `version`."""
    genres, songs = version.manifest.genres, [song for song in songs if song.labels]
    if not build_label_matrix([song.labels for song in songs], genres).any():
        raise GenretagError(
            f"No song is labelled with a genre of {version.name}: {', '.join(genres)}."
        )
    return songs


def evaluate_version(
    settings: Settings,
    version: ModelVersion,
    songs: Sequence[Song],
    progress: ProgressCallback = ignore_progress,
) -> dict[str, Any]:
    """Tag the labelled `songs`, and return the document of `evaluate --json`."""
    songs = select_evaluable_songs(version, songs)
    return summarize_results(version, songs, tag_songs(settings, version, songs, progress))


def summarize_results(
    version: ModelVersion, songs: Sequence[Song], results: list[Result]
) -> dict[str, Any]:
    """Return the document of `evaluate --json`. Failed songs are excluded from the metrics."""
    training_artists, genres = read_training_artists(version), version.manifest.genres
    if overlap_count := sum(hash_song_artist(song) in training_artists for song in songs):
        log.warning(
            "%d of the songs are by artists that the model was trained on, so the metrics are "
            "optimistic.",
            overlap_count,
        )
    if not (scored_results := [result for result in results if result.status != "failed"]):
        raise GenretagError(f"Every song failed. The first error: {results[0].reason}.")
    predictions = Predictions.from_results(scored_results, genres)
    genre_indices = np.flatnonzero(predictions.targets.any(axis=0)).tolist()
    return {
        "model": version.name,
        "songs": len(scored_results),
        "undecided": int(predictions.undecided_mask.sum()),
        "failed": len(results) - len(scored_results),
        "trained_on": overlap_count,
        **predictions.compute_metrics(),
        "genres": {
            genres[index]: predictions.compute_genre_metrics(index) for index in genre_indices
        },
    }
