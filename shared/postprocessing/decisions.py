"""Sets a result's genres from its scores, before or after context."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genretag.shared.artists import compute_group_key
from genretag.shared.manifest import CONTEXT_MODALITY, MODALITIES, DecisionRule, Manifest
from genretag.shared.postprocessing.context import (
    SCORE_DECIMALS,
    Evidence,
    Floats,
    Indices,
    Members,
    adjust_scores,
    collect_evidence,
    index_groups,
)
from genretag.shared.postprocessing.thresholds import select_genres
from genretag.shared.result import ContextCounts, FailureCode, Result
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_genre_key

LOW_SCORE_MESSAGE = "no genre scored high enough"

_MODALITY_BY_INPUTS = {inputs: modality for modality, inputs in MODALITIES.items()}


class Sibling(NamedTuple):
    """A song, as context needs it."""

    artist_key: str | None
    """Its `compute_group_key`."""
    album: str | None
    labels: tuple[str, ...]
    """The labels that may count for other songs."""
    result: Result | None

    @classmethod
    def from_song(cls, song: Song, result: Result, *, use_labels: bool = True) -> "Sibling":
        """Pair `song` with its `result`."""
        labels = song.labels if use_labels else ()
        return cls(compute_group_key(song.artist), song.album, labels, result)


class AppliedContext(NamedTuple):
    """The arrays that `apply_context` computed, with a row for each song."""

    members: Members
    artists: Indices
    evidence: Evidence
    scores: Floats


def decide_genres(result: Result, manifest: Manifest) -> None:
    """Set the `status`, `predicted` and `reason` of `result` from its `scores`."""
    assert result.scores
    decision: DecisionRule
    if result.context and manifest.context:
        decision, modality = manifest.context.decision, CONTEXT_MODALITY
    else:
        decision = manifest.specialists.get(result.language or "", manifest).decision
        modality = _MODALITY_BY_INPUTS[result.used]
    indices = select_genres([*result.scores.values()], modality, decision)
    result.predicted = tuple([manifest.genres[index] for index in indices or ()])
    if result.reason:
        result.reason = result.reason.removesuffix(LOW_SCORE_MESSAGE).removesuffix("; ") or None
    if indices is not None:
        result.status, result.reason_code = "tagged", result.reason_code if result.reason else None
    elif result.reason:
        result.status, result.reason = "undecided", f"{result.reason}; {LOW_SCORE_MESSAGE}"
    else:
        result.status, result.reason = "undecided", LOW_SCORE_MESSAGE
        result.reason_code = FailureCode.LOW_SCORE


def index_artists_and_albums(siblings: Sequence[Sibling]) -> tuple[Indices, Indices]:
    """Return each song's artist and album group. An album is a subgroup of one artist's songs."""
    albums = (
        (song.artist_key, compute_genre_key(song.album)) if song.artist_key and song.album else None
        for song in siblings
    )
    return index_groups(song.artist_key for song in siblings), index_groups(albums)


def apply_context(siblings: Sequence[Sibling], manifest: Manifest) -> AppliedContext | None:
    """Update the results of `siblings` in place, from their `raw_scores` and the others' labels.

    `siblings` must have all of each artist's songs. Return None if the version has no context.
    """
    if not (manifest.context and siblings):
        return None
    members = _build_members(siblings, manifest.genres)
    artists, albums = index_artists_and_albums(siblings)
    evidence = collect_evidence(members, artists, albums)
    adjusted = adjust_scores(evidence, manifest.context.weights, np.array(manifest.context.prior))
    has_context = evidence.context_mask
    scores = np.where(has_context[:, None], adjusted.round(SCORE_DECIMALS), members.scores)
    counts = np.hstack(
        [
            count * (totals.coherence > 0)
            for totals in (evidence.artist, evidence.album)
            for count in (totals.song_count, totals.label_count)
        ]
    ).astype(int)
    for song, row, row_counts in zip(siblings, scores.tolist(), counts.tolist(), strict=True):
        if song.result and song.result.raw_scores:
            song.result.scores = dict(zip(manifest.genres, row, strict=True))
            song.result.context = ContextCounts(*row_counts) if any(row_counts) else None
            decide_genres(song.result, manifest)
    return AppliedContext(members, artists, evidence, scores)


def _build_members(siblings: Sequence[Sibling], genres: Sequence[str]) -> Members:
    genre_keys, zeros = [*map(compute_genre_key, genres)], [0.0] * len(genres)

    @functools.cache
    def encode_labels(labels: tuple[str, ...]) -> list[bool]:
        label_keys = {*map(compute_genre_key, labels)}
        return [key in label_keys for key in genre_keys]

    raw_scores = [song.result.raw_scores if song.result else None for song in siblings]
    labels = np.array([encode_labels(song.labels) for song in siblings])
    # Labels that a version lacks say nothing about its genres, unless it is one-vs-rest.
    has_labels = np.array([bool(song.labels) for song in siblings])
    return Members(
        scores=np.array([[*scores.values()] if scores else zeros for scores in raw_scores]),
        scored_mask=np.array([bool(scores) for scores in raw_scores]),
        labels=labels,
        labelled_mask=has_labels if len(genres) == 1 else labels.any(axis=1),
    )
