"""Estimates how many wrong top genres a label on each song would remove."""

from collections.abc import Sequence

import numpy as np

from genretag.shared.postprocessing.context import Floats, sum_groups
from genretag.shared.postprocessing.decisions import AppliedContext, Sibling
from genretag.shared.postprocessing.thresholds import compute_uncertainty

_SCALE = 10_000


def compute_review_priorities(siblings: Sequence[Sibling], applied: AppliedContext) -> Floats:
    """Return each song's priority, which is 0 for a song with labels or without scores.

    The first label on an artist removes most of the errors in its songs, and each further one
    fewer. An artist's songs are ranked by how close their raw scores are to the artist's mean.
    """
    members, artists, evidence, scores = applied
    is_candidate = members.scored_mask & np.array([not song.labels for song in siblings])
    uncertainty = np.array([*map(compute_uncertainty, scores.tolist())]) * is_candidate
    total = sum_groups(artists, (uncertainty * _SCALE).round()[:, None])[:, 0] / _SCALE

    raw_scores = (members.scores * _SCALE).round()
    mean = sum_groups(artists, raw_scores) / (evidence.artist.song_count + 1)
    distance = np.where(is_candidate, ((raw_scores - mean) ** 2).sum(axis=1), np.inf)
    order = np.lexsort((distance, artists))
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order)) - artists[order].searchsorted(artists[order])

    label_count = evidence.artist.label_count[:, 0] + ranks
    coherence = evidence.artist.coherence[:, 0]
    shared = np.maximum(total / (1 + label_count) ** 2, uncertainty / (1 + ranks))
    priorities = coherence * shared + (1 - coherence) * uncertainty
    return np.asarray((priorities * is_candidate).round(4))
