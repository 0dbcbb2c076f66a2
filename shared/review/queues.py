"""The review queues: song numbers in priority order."""

import heapq
import math
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from genretag.shared.result import Result
from genretag.shared.taxonomy import compute_genre_key

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog
    from genretag.shared.settings import Settings

MAX_QUEUE_LENGTH = 100_000
MIN_LABELLED_SONGS = 15  # with fewer, the model's scores say little about the user's genres
CLUSTERED_SONG_COUNT = 2000
MIN_SCORE = 1e-4


class ReviewQueue(StrEnum):
    """What the songs of a queue are selected for."""

    UNCERTAIN = auto()
    MISLABELED = auto()
    AUDIT = auto()


def read_review_queue(
    settings: "Settings", catalog: "Catalog", queue: ReviewQueue, limit: int
) -> list[int]:
    """Return the numbers of the first `limit` songs of `queue`.

    The caller passes the songs of `UNCERTAIN` that it shows to `record_listed_songs`.
    """
    from genretag.shared.catalog import review_queues

    if queue == ReviewQueue.AUDIT:
        return review_queues.list_audit_songs(catalog, limit)
    if queue == ReviewQueue.MISLABELED:
        return _list_mislabeled_songs(settings, catalog, limit)
    numbers = review_queues.list_uncertain_songs(catalog, limit)
    if missing_count := MIN_LABELLED_SONGS - review_queues.count_songs_with_events(
        catalog, MIN_LABELLED_SONGS
    ):
        from genretag.shared.review.clusters import find_typical_songs

        embeddings = review_queues.sample_embeddings(catalog, CLUSTERED_SONG_COUNT)
        typical_numbers = find_typical_songs(embeddings)[:missing_count]
        numbers = [*dict.fromkeys([*typical_numbers, *numbers])][:limit]
    return numbers


def compute_contradiction(result: Result) -> float:
    """Return the log-odds of the best genre that `result` is not labelled with, less its label's.

    It is positive if the scores contradict the labels, and 0 if the model lacks their genres.
    """
    label_keys = {*map(compute_genre_key, result.labels)}
    labelled: list[float] = []
    unlabelled: list[float] = []
    for genre, score in (result.scores or {}).items():
        (labelled if compute_genre_key(genre) in label_keys else unlabelled).append(score)
    if len(labelled) + len(unlabelled) == 1:  # one-vs-rest
        return -_compute_log_odds(labelled[0]) if labelled else _compute_log_odds(unlabelled[0])
    if not (labelled and unlabelled):
        return 0
    return _compute_log_odds(max(unlabelled)) - _compute_log_odds(max(labelled))


def _compute_log_odds(score: float) -> float:
    return math.log(max(score, MIN_SCORE) / max(1 - score, MIN_SCORE))


def _list_mislabeled_songs(settings: "Settings", catalog: "Catalog", limit: int) -> list[int]:
    from genretag.shared.review.held_out import HeldOutScorer

    entries = HeldOutScorer(settings).iter_scored_songs(catalog, use_labels=True)
    ranked = ((-compute_contradiction(e.result), e.number) for e in entries if not e.is_confirmed)
    return [number for negated, number in heapq.nsmallest(limit, ranked) if negated < 0]
