"""Finds the words that are over-represented in each genre's lyrics."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from genretag.shared.hashing import compute_digest
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.lyrics.tokenization import split_words
from genretag.shared.song import Song
from genretag.trainer.data.splits import hash_song_artist
from genretag.trainer.data.targets import build_label_matrix

MAX_SONGS, MAX_KEYWORDS, MIN_ARTISTS = 10_000, 15, 2


def find_genre_keywords(songs: Sequence[Song], genres: Sequence[str]) -> dict[str, list[str]]:
    """Return each genre's keywords, ranked by the z-score of their log odds ratio.

    A keyword must occur in the genre's songs by `MIN_ARTISTS` artists, or it would only identify an
    artist.
    """
    with_lyrics = (song for song in songs if song.lyrics)
    songs = sorted(with_lyrics, key=lambda song: compute_digest(song.id))[:MAX_SONGS]
    word_sets = [
        {word.strip(".,;:!?\"()*…'-") for word in split_words(normalize_lyrics(song.lyrics or ""))}
        - {""}
        for song in songs
    ]
    if not any(word_sets):
        return {}
    vectorizer = CountVectorizer(analyzer=list)
    matrix, words = vectorizer.fit_transform(word_sets).tocsr(), vectorizer.get_feature_names_out()
    total_counts, keywords = np.asarray(matrix.sum(axis=0)).ravel(), {}
    targets = build_label_matrix([song.labels for song in songs], genres)
    for genre, genre_mask in zip(genres, targets.T, strict=True):
        genre_counts = np.asarray(matrix[genre_mask].sum(axis=0)).ravel()
        # The diagonals of each word's smoothed 2x2 contingency table.
        concordant = (
            np.stack([genre_counts, (~genre_mask).sum() - (total_counts - genre_counts)]) + 0.5
        )
        discordant = np.stack([genre_mask.sum() - genre_counts, total_counts - genre_counts]) + 0.5
        standard_errors = np.sqrt((1 / concordant + 1 / discordant).sum(axis=0))
        z_scores = np.log(concordant / discordant).sum(axis=0) / standard_errors
        artists_by_word = defaultdict(set)
        for row in np.flatnonzero(genre_mask):
            artist = hash_song_artist(songs[row])
            for index in matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]:
                artists_by_word[index].add(artist)
        word_indices = [
            index
            for index, artists in artists_by_word.items()
            if len(artists) >= MIN_ARTISTS and z_scores[index] > 1
        ]
        if word_indices:
            word_indices.sort(key=lambda index: -z_scores[index])
            keywords[genre] = [words[index] for index in word_indices[:MAX_KEYWORDS]]
    return keywords
