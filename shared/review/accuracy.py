"""Selects the labelled songs that measure a version fairly, and summarizes its accuracy on them."""

from dataclasses import dataclass
from typing import NamedTuple

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.review_queues import LabelledSong, list_audited_songs
from genretag.shared.review.held_out import HeldOutScorer
from genretag.shared.taxonomy import compute_genre_key

MAX_EVALUATED_SONGS = 100_000
MAX_SUMMARIZED_SONGS = 10_000


class EvaluationSample(NamedTuple):
    """Audited songs, and imported labels that no queue selected, with held-out results."""

    entries: list[LabelledSong]
    audited_count: int


@dataclass
class AccuracySummary:
    """A version's accuracy on the catalog's labels."""

    model: str
    songs: int
    """The songs that were measured."""
    precision: float | None
    """The share of predicted genres that are labels; None if none was predicted."""
    coverage: float
    """Of the songs labelled with one of its genres, the share that get one of their labels."""


def select_evaluation_sample(
    catalog: Catalog, scorer: HeldOutScorer, song_limit: int = MAX_EVALUATED_SONGS
) -> EvaluationSample:
    """Score about `song_limit` labelled songs of random artists, and keep the eligible ones."""
    audited_numbers = {*list_audited_songs(catalog)}
    entries = [
        entry
        for entry in scorer.iter_scored_songs(catalog, use_labels=False, song_limit=song_limit)
        if entry.is_unselected or entry.number in audited_numbers
    ]
    return EvaluationSample(entries, sum(entry.number in audited_numbers for entry in entries))


def summarize_accuracy(catalog: Catalog, scorer: HeldOutScorer) -> AccuracySummary | None:
    """Return None if no eligible song is labelled with one of the version's genres."""
    genre_keys = {*map(compute_genre_key, scorer.version.manifest.genres)}
    pairs = [
        ({*map(compute_genre_key, e.result.labels)}, {*map(compute_genre_key, e.result.predicted)})
        for e in select_evaluation_sample(catalog, scorer, MAX_SUMMARIZED_SONGS).entries
    ]
    if not (known_count := sum(bool(labels & genre_keys) for labels, _ in pairs)):
        return None
    hit_counts = [len(labels & predicted) for labels, predicted in pairs]
    tag_count = sum(len(predicted) for _, predicted in pairs)
    return AccuracySummary(
        model=scorer.version.name,
        songs=len(pairs),
        precision=round(sum(hit_counts) / tag_count, 4) if tag_count else None,
        coverage=round(sum(map(bool, hit_counts)) / known_count, 4),
    )
