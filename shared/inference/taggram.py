"""Computes a song's scores over time, from its audio only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from genretag.shared.encoders.embeddings import compute_embeddings
from genretag.shared.errors import SongError
from genretag.shared.inference.model import Model
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.shared.result import FailureCode, Reason


@dataclass
class Taggram:
    """The scores of each time window of a track."""

    starts: list[float]
    """The start time of each window, in seconds. Silent windows are omitted."""
    scores: dict[str, list[float]]
    """For each genre, a score per window."""


@torch.inference_mode()
def compute_taggrams(model: Model, batch: Sequence[PreprocessedSong]) -> list[Taggram]:
    """Return the taggram of each song in `batch`, whose inputs must be `Timeline` objects."""
    return [_compute_taggram(model, song) for song in batch]


def _compute_taggram(model: Model, song: PreprocessedSong) -> Taggram:
    encoders = {n: e for n, e in model.get_expert(song).encoders.items() if e.input == "audio"}
    if not encoders or not encoders.keys() <= song.inputs.keys():
        default_reason = Reason("the model has no audio encoder", FailureCode.NO_INPUT)
        raise SongError(*(song.audio_error or next(iter(song.rejections), default_reason)))
    starts = max((song.inputs[name].starts for name in encoders), key=len)
    windows = [PreprocessedSong(language=song.language) for _ in starts]
    for name, encoder in encoders.items():
        timeline = song.inputs[name]
        excerpts = [PreprocessedSong({name: excerpt[None]}) for excerpt in timeline.excerpts]
        compute_embeddings(name, encoder, excerpts)
        # For an encoder with longer excerpts, a window uses the excerpt in which it starts.
        indices = (np.searchsorted(timeline.starts, starts, "right") - 1).clip(min=0)
        for window, index in zip(windows, indices, strict=True):
            window.embeddings[name] = excerpts[index].embeddings[name]
    # Music is detected for the whole track, so that a spoken passage keeps its windows.
    track = PreprocessedSong()
    for name in encoders:
        vectors = [window.embeddings[name] for window in windows]
        track.embeddings[name] = np.mean(vectors, axis=0, dtype=np.float32)
    model.reject_non_music([track])
    if track.rejections:
        raise SongError(*track.rejections[0])
    scored_windows = model.score_with_experts(windows)
    scores_by_genre = zip(*(window.scores for window in scored_windows), strict=True)
    return Taggram(
        [round(start, 2) for start in starts],
        dict(zip(model.manifest.genres, map(list, scores_by_genre), strict=True)),
    )
