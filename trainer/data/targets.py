"""Converts labels to target matrices of songs by genres."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genretag.shared.errors import GenretagError
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_spelling_key, find_common_spellings

log = logging.getLogger(__name__)

MIN_SONGS_PER_GENRE = 3
# The fractions of songs with no learnable genre, and with several, that single-label data may have.
MAX_GENRELESS_FRACTION, MAX_MULTI_GENRE_FRACTION = 0.05, 0.01


def select_learnable_genres(
    songs: Sequence[Song], requested_genre: str | None = None, *, log_excluded: bool = True
) -> list[str]:
    """Return the genres with `MIN_SONGS_PER_GENRE` positive and negative songs, sorted by name.

    Each has its most frequent spelling. `requested_genre` restricts the result to that genre. Raise
    `GenretagError` if the result would be empty.
    """
    labels = [label for song in songs for label in song.labels]
    spellings = {compute_spelling_key(n): n for n in find_common_spellings(labels).values()}
    counts = Counter(map(compute_spelling_key, labels))
    if requested_genre is not None:
        if (key := compute_spelling_key(requested_genre)) not in counts:
            common_genres = ", ".join(spellings[key] for key, _ in counts.most_common(20))
            raise GenretagError(
                f"No usable song is labelled {requested_genre!r}. The labels are: {common_genres}."
            )
        counts = Counter({key: counts[key]})
    learnable_keys = {
        key
        for key, count in counts.items()
        if MIN_SONGS_PER_GENRE <= count <= len(songs) - MIN_SONGS_PER_GENRE
    }
    if not learnable_keys:
        raise GenretagError(
            f"Too few usable labelled songs ({len(songs)}): a genre requires "
            f"{MIN_SONGS_PER_GENRE} positive and {MIN_SONGS_PER_GENRE} negative songs. "
            "Label more songs, in at least two genres."
        )
    if log_excluded and (
        excluded_genres := sorted(spellings[key] for key in counts.keys() - learnable_keys)
    ):
        log.warning(
            "Excluding genres with fewer than %d positive or negative songs: %s",
            MIN_SONGS_PER_GENRE,
            ", ".join(excluded_genres),
        )
    return sorted(spellings[key] for key in learnable_keys)


def build_label_matrix(labels: Sequence[Sequence[str]], genres: Sequence[str]) -> NDArray[np.bool_]:
    """Return the (songs, genres) indicator matrix of `labels`, ignoring those not in `genres`."""
    column_by_key = {compute_spelling_key(genre): column for column, genre in enumerate(genres)}
    matrix = np.zeros((len(labels), len(genres)), bool)
    for row, song_labels in enumerate(labels):
        keys = map(compute_spelling_key, song_labels)
        matrix[row, [column_by_key[key] for key in keys if key in column_by_key]] = True
    return matrix


def find_single_label_outliers(targets: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the mask of the few songs that alone make `targets` multi-label, such as by a typo.

    It is all False if such songs are too many to be mistakes, or if a genre needs them.
    """
    genre_counts, song_count = targets.sum(axis=1), len(targets)
    outlier_mask: NDArray[np.bool_] = genre_counts != 1
    is_single_label = (
        targets.shape[1] > 1
        and (genre_counts == 0).sum()
        <= max(MIN_SONGS_PER_GENRE, MAX_GENRELESS_FRACTION * song_count)
        and (genre_counts > 1).sum() <= max(1, MAX_MULTI_GENRE_FRACTION * song_count)
        and targets[~outlier_mask].sum(axis=0).min() >= MIN_SONGS_PER_GENRE
    )
    return outlier_mask if is_single_label else np.zeros_like(outlier_mask)


def get_top_label_indices(
    labels: Sequence[Sequence[str]], genres: Sequence[str]
) -> NDArray[np.intp]:
    """Return the indices in `genres` of each song's first two known labels, padded with -1."""
    column_by_key = {compute_spelling_key(genre): column for column, genre in enumerate(genres)}
    label_indices = (
        [
            column_by_key[key]
            for key in map(compute_spelling_key, song_labels)
            if key in column_by_key
        ]
        for song_labels in labels
    )
    return np.array([[*indices, -1, -1][:2] for indices in label_indices], np.intp).reshape(-1, 2)
