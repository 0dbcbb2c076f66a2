"""The reference classifier for the recipes: untuned scikit-learn logistic regression.

Audio: musicnn's embedding over ten patches of 3 s, standardized, with alpha = 100. Lyrics:
sublinear TF-IDF of 60,000 character 2- to 4-grams, with alpha = 1/3 and balanced classes. With
both modalities, the lyrics' logits have weight 0.5.
"""

import io
import re

import numpy as np
import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from genretag.shared.audio.decoder import AudioDecoder
from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.encoders.musicnn import MEL_OPTIONS
from genretag.shared.lyrics.tokenization import split_words
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn

PATCH_FRAME_COUNT, PATCH_COUNT, MAX_NGRAM_COUNT = 187, 10, 60_000


class ReferenceClassifier:
    def __init__(self, songs):
        self._embeddings = _compute_embeddings(songs) if songs[0].audio else None
        self._counts = None
        if songs[0].lyrics:
            texts = (
                " ".join(split_words(re.sub(r"\[.*?\]", "", song.lyrics or ""))) for song in songs
            )
            self._counts = CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)).fit_transform(
                texts
            )

    def compute_logits(self, targets, train_indices, test_indices):
        """Fit on the songs at `train_indices`, and return the logits at `test_indices`."""
        modality_logits = []
        if self._embeddings is not None:
            features = (
                StandardScaler().fit(self._embeddings[train_indices]).transform(self._embeddings)
            )
            modality_logits.append(
                _fit_and_predict(features, targets, train_indices, test_indices, alpha=100)
            )
        if self._counts is not None:
            totals = np.asarray(self._counts[train_indices].sum(axis=0)).ravel()
            counts = self._counts[
                :, np.argsort(-totals)[: min(MAX_NGRAM_COUNT, np.count_nonzero(totals))]
            ]
            features = (
                TfidfTransformer(sublinear_tf=True).fit(counts[train_indices]).transform(counts)
            )
            # `tol` bounds the largest entry of the mean gradient, which is small for TF-IDF.
            options = {"class_weight": "balanced", "solver": "newton-cg", "tol": 1e-5}
            modality_logits.append(
                _fit_and_predict(
                    features, targets, train_indices, test_indices, alpha=1 / 3, **options
                )
            )
        return modality_logits[0] + 0.5 * sum(modality_logits[1:])


def _fit_and_predict(features, targets, train_indices, test_indices, **options):
    classifiers = (
        LogisticRegression(**options).fit(features[train_indices], genre_targets)
        for genre_targets in targets[train_indices].T
    )
    return np.stack(
        [classifier.decision_function(features[test_indices]) for classifier in classifiers], axis=1
    )


@torch.inference_mode()
def _compute_embeddings(songs):
    log_mel, embeddings = LogMel(**MEL_OPTIONS), []
    network = OptimizedMusicnn(
        load_pretrained_musicnn(), frames=PATCH_FRAME_COUNT, bands=MEL_OPTIONS["n_mels"]
    )
    for song in songs:
        with (
            io.FileIO(song.audio.location) as file,
            AudioDecoder(file, MEL_OPTIONS["sr"], lambda: None) as decoder,
        ):
            (mel,) = log_mel(torch.from_numpy(np.concatenate(list(decoder.iterate_blocks())))[None])
        starts = np.linspace(0, len(mel) - PATCH_FRAME_COUNT, PATCH_COUNT).astype(int)
        embeddings.append(
            network.compute_embedding(
                torch.stack([mel[start : start + PATCH_FRAME_COUNT] for start in starts])
            ).mean(dim=0)
        )
    return torch.stack(embeddings).numpy()
