"""Scores the catalog's labelled songs as if the model had not been trained on them.

A version stores its training songs' cross-validated scores, keyed by a hash of each song. Any other
song's stored scores are already held out.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from genretag.shared.artists import hash_artist
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.review_queues import LabelledSong, iter_labelled_batches
from genretag.shared.errors import GenretagError
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import MODALITIES
from genretag.shared.models import Registry
from genretag.shared.models.resolution import resolve_metadata
from genretag.shared.postprocessing.context import SCORE_DECIMALS, Floats
from genretag.shared.postprocessing.decisions import Sibling, apply_context, decide_genres
from genretag.shared.settings import Settings
from genretag.shared.song import Song

HELD_OUT_FILE = "held_out.safetensors"
NOT_SCORED = -1


def serialize_held_out_scores(
    songs: Sequence[Song], scores: Floats, modality_indices: NDArray[np.int8]
) -> bytes:
    """Serialize raw `scores`. A song's modality index is `NOT_SCORED` if no fold validated it."""
    tensors = {
        "songs": np.array([*map(hash_song, songs)], np.int64),
        "scores": (scores * 10**SCORE_DECIMALS).round().astype(np.int16),
        "modalities": modality_indices,
    }
    return safetensors.numpy.save(tensors)


class HeldOutScorer:
    """The held-out scores of the version `ref`; by default, production."""

    def __init__(self, settings: Settings, ref: str | None = None) -> None:
        self.version = version = resolve_metadata(settings, ref)
        self._rows: dict[int, int] = {}
        if HELD_OUT_FILE in version.manifest.files:
            data = Registry(settings.models_url).read_file(version, HELD_OUT_FILE)
            self._tensors = safetensors.numpy.load(data)
            self._rows = {key: row for row, key in enumerate(self._tensors["songs"].tolist())}
        elif version.manifest.recipe != "starter":
            raise GenretagError(
                f"Model {version.name} has no held-out scores of its training songs. Run "
                "`genretag train --promote`."
            )

    def iter_scored_songs(
        self, catalog: Catalog, *, use_labels: bool, song_limit: int | None = None
    ) -> Iterator[LabelledSong]:
        """Yield the labelled songs that have held-out scores, with their results after context.

        With `use_labels`, the labels of a song's siblings count. `song_limit` samples the artists.
        """
        manifest = self.version.manifest
        for batch in iter_labelled_batches(catalog, song_limit):
            for entry in batch:
                self._set_raw_scores(entry)
            siblings = [Sibling.from_song(e.song, e.result, use_labels=use_labels) for e in batch]
            has_context = apply_context(siblings, manifest) is not None
            for entry in batch:
                if entry.result.raw_scores:
                    if not has_context:
                        entry.result.scores = entry.result.raw_scores
                        decide_genres(entry.result, manifest)
                    yield entry

    def _set_raw_scores(self, entry: LabelledSong) -> None:
        result, genres = entry.result, self.version.manifest.genres
        if (row := self._rows.get(hash_song(entry.song))) is None:
            if result.model != self.version.name or [*(result.raw_scores or ())] != genres:
                result.raw_scores = None
        elif (modality_index := int(self._tensors["modalities"][row])) == NOT_SCORED:
            result.raw_scores = None
        else:
            scores = (self._tensors["scores"][row] / 10**SCORE_DECIMALS).tolist()
            result.raw_scores = dict(zip(genres, scores, strict=True))
            result.used = [*MODALITIES.values()][modality_index]


def hash_song(song: Song) -> int:
    """The artist distinguishes songs of different tables that share an id."""
    return int(compute_sha256(repr((song.id, hash_artist(song.artist))).encode())[:15], 16)
