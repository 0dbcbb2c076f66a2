"""Adjusts songs' scores by the scores and labels of their siblings: an artist's other songs.

Matrices are (songs, genres). Every sum is over integers, so the order of the songs has no effect.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genretag.shared.manifest import ContextWeights

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

SCORE_DECIMALS = 4
MAX_ARTIST_SONGS = 100_000
"""An artist with more songs gives no context, which bounds the work of one recomputation."""
# The spread of a group is the sum of the variances of its genres' scores. Songs of one genre
# rarely exceed 0.2; two clear genres in equal parts give about 0.45.
FULL_CONTEXT_SPREAD, NO_CONTEXT_SPREAD = 0.2, 0.35

_SCALE = 10**SCORE_DECIMALS


class Members(NamedTuple):
    """The songs of one or more artists."""

    scores: Floats
    """The raw scores. Ignored where `scored_mask` is false."""
    scored_mask: Mask
    labels: Mask
    """Ignored where `labelled_mask` is false."""
    labelled_mask: Mask


class SiblingTotals(NamedTuple):
    """For each song, totals over the other songs of its group. Counts have one column."""

    song_count: Floats
    log_odds_sum: Floats
    label_count: Floats
    label_sum: Floats
    coherence: Floats
    """1 for a group whose scores agree, falling to 0 for one that spans genres."""


class Evidence(NamedTuple):
    """The inputs of `adjust_scores`, which do not depend on the weights."""

    log_odds: Floats
    artist: SiblingTotals
    album: SiblingTotals

    @property
    def context_mask(self) -> Mask:
        """The songs whose siblings affect their scores."""
        return np.asarray(np.maximum(self.artist.coherence, self.album.coherence)[:, 0] > 0)

    def select_rows(self, rows: Indices) -> "Evidence":
        """Return the evidence of the songs `rows`."""
        artist, album = (SiblingTotals(*(x[rows] for x in totals)) for totals in self[1:])
        return Evidence(self.log_odds[rows], artist, album)


def index_groups(keys: Iterable[Hashable | None]) -> Indices:
    """Return a group index for each of `keys`. Each None is a group of its own."""
    indices: dict[Hashable, int] = {}
    keys = (object() if key is None else key for key in keys)
    return np.fromiter((indices.setdefault(key, len(indices)) for key in keys), np.intp)


def sum_groups(groups: Indices, values: NDArray[Any]) -> Floats:
    """Return, for each row of `values`, the sum of the rows in its group."""
    width = values.shape[1]
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    return np.asarray(np.bincount(cells, values.ravel())[cells].reshape(values.shape))


def compute_log_odds(scores: Floats) -> Floats:
    """Return the log-odds of `scores`, which are clipped to the precision that is stored."""
    scores = scores.clip(1 / _SCALE, 1 - 1 / _SCALE)
    return np.log(scores / (1 - scores))


def collect_evidence(members: Members, artists: Indices, albums: Indices) -> Evidence:
    """Total each song's siblings, given the `index_groups` of its artist and of its album."""
    log_odds = compute_log_odds(members.scores.round(SCORE_DECIMALS))
    is_oversized = np.bincount(artists)[artists] > MAX_ARTIST_SONGS
    members = members._replace(
        scored_mask=members.scored_mask & ~is_oversized,
        labelled_mask=members.labelled_mask & ~is_oversized,
    )
    return Evidence(
        log_odds, *(_total_siblings(members, log_odds, groups) for groups in (artists, albums))
    )


def adjust_scores(evidence: Evidence, weights: ContextWeights, prior: Floats) -> Floats:
    """Return the scores after context. `prior` has each genre's log-odds among all songs.

    The siblings' mean log-odds replace part of a song's own. The result is the prior of a beta
    distribution, which the siblings' labels update.
    """
    own, artist, album = evidence
    coherence = np.maximum(artist.coherence, album.coherence)
    artist_weight = artist.coherence / coherence.clip(min=1e-9)
    album_weight = album.coherence / coherence.clip(min=1e-9) * weights.album
    song_count, log_odds_sum, label_count, label_sum = (
        artist_weight * artist_total + album_weight * album_total
        for artist_total, album_total in zip(artist[:4], album[:4], strict=True)
    )
    mean = np.where(song_count > 0, log_odds_sum / song_count.clip(min=1e-9), own)
    shift = weights.own * (own - prior) + weights.siblings * (mean - prior) + weights.bias
    scores = _convert_to_scores(own + song_count / (song_count + weights.songs) * shift, weights)

    posterior = (weights.labels * scores + label_sum) / (weights.labels + label_count)
    log_odds = compute_log_odds(posterior)
    shift = weights.deviation * (own - mean) + weights.sharpness * (log_odds - prior)
    log_odds += label_count / (label_count + weights.labels) * shift
    return _convert_to_scores(own + coherence * (log_odds - own), weights)


def _convert_to_scores(log_odds: Floats, weights: ContextWeights) -> Floats:
    scores = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    return np.asarray(scores / scores.sum(axis=1, keepdims=True) if weights.normalize else scores)


def _total_siblings(members: Members, log_odds: Floats, groups: Indices) -> SiblingTotals:
    is_scored, is_labelled = members.scored_mask[:, None], members.labelled_mask[:, None]
    song_count, log_odds_sum, label_count, label_sum = (
        sum_groups(groups, values) - values
        for values in (
            is_scored,
            (log_odds * _SCALE).round() * is_scored,
            is_labelled,
            members.labels & is_labelled,
        )
    )
    scores = (members.scores * _SCALE).round() * is_scored
    size = (song_count + is_scored).clip(min=1)
    variances = sum_groups(groups, scores**2) / size - (sum_groups(groups, scores) / size) ** 2
    spread = variances.sum(axis=1, keepdims=True) / _SCALE**2
    if scores.shape[1] == 1:  # the other class of a one-vs-rest model has the same variance
        spread *= 2
    coherence = (NO_CONTEXT_SPREAD - spread) / (NO_CONTEXT_SPREAD - FULL_CONTEXT_SPREAD)
    coherence = coherence.clip(0, 1) * (song_count + label_count > 0)
    return SiblingTotals(song_count, log_odds_sum / _SCALE, label_count, label_sum, coherence)
