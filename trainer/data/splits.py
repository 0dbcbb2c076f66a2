"""Grouped splits, which keep an artist's songs and all duplicates of a song on the same side."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from genretag.shared.artists import hash_artist
from genretag.shared.hashing import compute_digest
from genretag.shared.manifest import ModelVersion
from genretag.shared.song import Song

FOLD_COUNT = 5
# Cover versions link artists transitively; without a limit, one group could hold most songs.
MAX_GROUP_FRACTION = 0.15
ARTISTS_FILE = "artists.json"


@dataclass
class SongGroups:
    """A partition of songs into groups that no split may divide."""

    group_ids: NDArray[np.intp]
    keep_mask: NDArray[np.bool_]
    """False for a duplicate whose artist's group is too large to merge with its original's."""
    single_artist_genres: NDArray[np.bool_]
    """The mask of the genres with only one group. Their songs are not grouped by artist."""


def hash_song_artist(song: Song) -> str:
    """Return the hash of the song's artist, or of its id if the artist is unknown."""
    return hash_artist(song.artist) or compute_digest(f"song {song.id}")


def is_held_out(artist_hash: str) -> bool:
    """Return whether the artist is in the fixed 10% that is reserved for the promotion check."""
    return int(artist_hash, 16) % 10 == 0


def serialize_artists(songs: Iterable[Song]) -> bytes:
    """Return the content of `ARTISTS_FILE` for a version trained on `songs`."""
    return json.dumps(sorted({hash_song_artist(song) for song in songs})).encode()


def read_training_artists(version: ModelVersion) -> set[str]:
    """Return the hashes of the artists that `version` was trained on; none for the starter."""
    return set(json.loads(version.files.get(ARTISTS_FILE, b"[]")))


def group_songs(
    songs: Sequence[Song], fingerprints: Sequence[Sequence[int]], targets: NDArray[np.bool_]
) -> SongGroups:
    """Group `songs` by artist, and merge the groups that have any of `fingerprints` in common."""
    artist_ids = np.unique([hash_song_artist(song) for song in songs], return_inverse=True)[1]
    group_ids, keep_mask = _merge_duplicates(artist_ids, fingerprints)
    single_artist_genres = np.array(
        [len(set(group_ids[genre_mask & keep_mask])) == 1 for genre_mask in targets.T]
    )
    if single_artist_genres.any():
        ungrouped_mask = targets[:, single_artist_genres].any(axis=1)
        group_ids, keep_mask = _merge_duplicates(
            np.where(ungrouped_mask, -1 - np.arange(len(songs)), artist_ids), fingerprints
        )
    return SongGroups(group_ids, keep_mask, single_artist_genres)


def assign_folds(
    group_ids: NDArray[np.intp], targets: NDArray[np.bool_], seed: int = 0
) -> NDArray[np.intp]:
    """Return each song's fold, stratified by genre. Songs without a genre form one more class."""
    classes = np.column_stack([targets, ~targets.any(axis=1)])
    group_fractions = np.zeros((group_ids.max() + 1, classes.shape[1]))
    np.add.at(group_fractions, group_ids, classes / classes.sum(axis=0).clip(min=1))
    jitter = np.random.default_rng(seed).uniform(1, 3, len(group_fractions))
    fold_fractions, folds = (
        np.zeros((FOLD_COUNT, classes.shape[1])),
        np.zeros(len(group_fractions), np.intp),
    )
    for group in np.argsort(-group_fractions.max(axis=1) * jitter):  # roughly by descending size
        folds[group] = np.argmin(fold_fractions @ (group_fractions[group] + 1e-6))
        fold_fractions[folds[group]] += group_fractions[group]
    return folds[group_ids]


def select_validation_fold(folds: NDArray[np.intp], targets: NDArray[np.bool_]) -> int:
    """Return the fold whose song and genre counts are closest to `1 / FOLD_COUNT` of the totals."""
    targets = targets[:, targets.any(axis=0)]  # a genre without songs has an expected count of zero
    expected_counts = np.append(targets.sum(axis=0), len(targets)) / FOLD_COUNT
    distances = {
        int(fold): np.abs(
            np.append(targets[folds == fold].sum(0), sum(folds == fold)) / expected_counts - 1
        )
        for fold in np.unique(folds)
    }
    return min(distances, key=lambda fold: float(distances[fold].sum()))


def _merge_duplicates(
    artist_ids: NDArray[np.intp], fingerprints: Sequence[Sequence[int]]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the `group_ids` and `keep_mask` of `SongGroups`."""
    disjoint_set, keep_mask = DisjointSet(range(len(artist_ids))), np.ones(len(artist_ids), bool)
    first_row_by_artist: dict[int, int] = {}
    for row, artist_id in enumerate(artist_ids.tolist()):
        disjoint_set.merge(first_row_by_artist.setdefault(artist_id, row), row)
    max_group_size = max(MAX_GROUP_FRACTION * len(artist_ids), 10)
    first_row_by_fingerprint: dict[int, int] = {}
    for row, song_fingerprints in enumerate(fingerprints):
        for original_row in {
            first_row_by_fingerprint.setdefault(fingerprint, row)
            for fingerprint in song_fingerprints
        }:
            if disjoint_set.connected(original_row, row):
                continue
            sizes = disjoint_set.subset_size(original_row), disjoint_set.subset_size(row)
            if sum(sizes) <= max_group_size or min(sizes) == 1:
                disjoint_set.merge(original_row, row)
            else:
                keep_mask[row] = False
    return np.unique([disjoint_set[row] for row in range(len(artist_ids))], return_inverse=True)[
        1
    ], keep_mask
