"""The features, targets and splits that a recipe is fitted to."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from genretag.shared.errors import GenretagError
from genretag.shared.location import relocate_audio
from genretag.shared.lyrics.language import detect_language
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.progress import ProgressCallback
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.deduplication import compute_embedding_fingerprints, compute_fingerprints
from genretag.trainer.data.extractors import Extractor, ExtractorFactory
from genretag.trainer.data.feature_cache import FeatureCache
from genretag.trainer.data.features import Features, Indices, Mask, extract_features
from genretag.trainer.data.splits import group_songs
from genretag.trainer.data.targets import (
    MIN_SONGS_PER_GENRE,
    build_label_matrix,
    find_single_label_outliers,
    get_top_label_indices,
    select_learnable_genres,
)

log = logging.getLogger(__name__)


@dataclass
class Dataset:
    """The usable labelled songs. Arrays have a row for each song; see `TrainingData`."""

    songs: list[Song]
    genres: list[str]
    features: dict[str, Features]
    targets: Mask
    top_label_indices: Indices
    group_ids: Indices
    languages: NDArray[np.str_]
    failed_count: int
    """The number of songs for which feature extraction raised an error."""


@dataclass(frozen=True)
class TrainingData:
    """A dataset split for one seed: the input of `Recipe.fit`. Arrays have a row for each song."""

    features: dict[str, Features]
    """By extractor name."""
    targets: Mask
    """(songs, genres)."""
    top_label_indices: Indices
    """(songs, 2): the genre indices of the primary and secondary label, or -1 if absent."""
    group_ids: Indices
    """Equal for the songs of one artist and their duplicates."""
    languages: NDArray[np.str_]
    """Language codes; the empty string if unknown."""
    folds: Indices
    train_mask: Mask
    """The songs that may be fitted to. A specialist is only scored on the others."""
    validation_mask: Mask
    """The songs that need held-out logits: one fold, or all songs."""
    seed: int
    device: torch.device
    checkpoint_directory: Path
    progress: ProgressCallback


def build_dataset(
    settings: Settings,
    cache: FeatureCache,
    songs: Sequence[Song],
    extractor_factory: ExtractorFactory,
    *,
    genre: str | None,
    device: torch.device,
    progress: ProgressCallback,
) -> Dataset:
    """Extract the features of `songs`, select the genres, and group artists and duplicates.

    `genre` restricts the targets to that genre. Raise `GenretagError` if too few songs are usable.
    """
    labelled_mask = np.array([bool(song.labels) for song in songs], bool)
    # Raises for too few labels, before the slow feature extraction.
    select_learnable_genres([song for song in songs if song.labels], genre, log_excluded=False)
    extractors: dict[str, Extractor] = {}
    if any(song.audio or song.embeddings for song in songs):
        extractors |= extractor_factory.build_audio_extractors(settings, device)
    if any(song.lyrics for song in songs):
        extractors |= extractor_factory.build_lyrics_extractors(settings, device)
    extraction = extract_features(settings, cache, songs, extractors, progress)
    features = _filter_features_by_coverage(extraction.features, labelled_mask)

    usable_mask = labelled_mask & np.any(
        [feature_set.is_available for feature_set in features.values()], axis=0
    )
    usable_songs = [song for song, is_usable in zip(songs, usable_mask, strict=True) if is_usable]
    genres = select_learnable_genres(usable_songs, genre)
    targets = build_label_matrix([song.labels for song in usable_songs], genres)
    if (outlier_mask := find_single_label_outliers(targets)).any():
        outlier = usable_songs[outlier_mask.argmax()]
        log.warning(
            "Excluding the songs that do not have exactly one of the model's genres, as all others "
            "do: %d, such as %s (%s).",
            outlier_mask.sum(),
            outlier.id,
            "; ".join(outlier.labels),
        )
        usable_mask[usable_mask] = ~outlier_mask
        usable_songs, targets = list(compress(songs, usable_mask)), targets[~outlier_mask]
    embedding_fingerprints, stored_rows = _fingerprint_embeddings(features)
    fingerprints, languages = [], []
    for row, song in zip(np.flatnonzero(usable_mask).tolist(), usable_songs, strict=True):
        lyrics = normalize_lyrics(song.lyrics or "")
        audio = song.audio and relocate_audio(song.audio, settings.root_map)
        fingerprints.append(compute_fingerprints(lyrics, audio, read_audio=row not in stored_rows))
        if row in embedding_fingerprints:
            fingerprints[-1].append(embedding_fingerprints[row])
        languages.append(song.language or detect_language(lyrics) or "")
        progress("Fingerprinting songs", len(fingerprints), len(usable_songs))
    groups = group_songs(usable_songs, fingerprints, targets)
    if groups.single_artist_genres.any():
        log.warning(
            "These genres have a single artist: %s. Their songs are assigned to folds "
            "individually, so their validation scores are optimistic. Label other artists.",
            ", ".join(np.array(genres)[groups.single_artist_genres]),
        )
    if dropped_count := len(usable_songs) - int(groups.keep_mask.sum()):
        log.info("Excluding %d duplicates of other artists' songs.", dropped_count)
    usable_mask[usable_mask] = groups.keep_mask
    usable_songs = [
        song for song, is_kept in zip(usable_songs, groups.keep_mask, strict=True) if is_kept
    ]
    return Dataset(
        songs=usable_songs,
        genres=genres,
        features={
            name: feature_set.select_rows(usable_mask) for name, feature_set in features.items()
        },
        targets=targets[groups.keep_mask],
        top_label_indices=get_top_label_indices([song.labels for song in usable_songs], genres),
        group_ids=groups.group_ids[groups.keep_mask],
        languages=np.array(languages)[groups.keep_mask],
        failed_count=len(extraction.errors),
    )


def _fingerprint_embeddings(features: dict[str, Features]) -> tuple[dict[int, int], set[int]]:
    """Return fingerprints of the audio embeddings by row, and the rows with a stored embedding.

    The files of those rows are not read, so their duplicates are found by embedding. Both results
    are empty if no song has a stored embedding.
    """
    for feature_set in features.values():
        stored_arrays = feature_set.stored_arrays
        if stored_rows := {row for row, key in enumerate(feature_set.keys) if key in stored_arrays}:
            rows = np.flatnonzero(feature_set.is_available).tolist()
            fingerprints = compute_embedding_fingerprints(feature_set.stack_rows(rows).numpy())
            return dict(zip(rows, fingerprints, strict=True)), stored_rows
    return {}, set()


def _filter_features_by_coverage(
    features: dict[str, Features], labelled_mask: Mask
) -> dict[str, Features]:
    """Drop the features of an input that too few labelled songs have to fit a reliable probe."""
    covered_features = {}
    for input_kind in ("audio", "lyrics"):
        input_features = {
            name: feature_set
            for name, feature_set in features.items()
            if feature_set.extractor.spec.input == input_kind
        }
        # As in inference, an input is available only if all of its encoders accept it.
        available_mask = np.all(
            [feature_set.is_available for feature_set in input_features.values()], axis=0
        )
        song_count = int((available_mask & labelled_mask).sum()) if input_features else 0
        if song_count >= max(2 * MIN_SONGS_PER_GENRE, min(50, int(labelled_mask.sum()) // 10)):
            for name, feature_set in input_features.items():
                keys = [
                    key if is_available else None
                    for key, is_available in zip(feature_set.keys, available_mask, strict=True)
                ]
                covered_features[name] = replace(feature_set, keys=keys)
        elif song_count:
            log.warning(
                "Only %d of the songs have usable %s, too few to train on.", song_count, input_kind
            )
    if not covered_features:
        raise GenretagError(
            "Too few labelled songs have audio or lyrics that this recipe can use. Check the "
            "`audio` and `lyrics` columns, or choose a recipe for the input that they have."
        )
    return covered_features
