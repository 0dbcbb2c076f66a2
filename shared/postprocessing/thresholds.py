"""Applies a version's decision rule to a song's scores."""

import operator
from collections.abc import Collection, Sequence

from genretag.shared.manifest import DecisionRule


def select_genres(
    scores: Sequence[float], modality: str, decision: DecisionRule
) -> list[int] | None:
    """Return the indices of the selected genres, in rank order, or None if undecided."""
    thresholds = decision.thresholds[modality]
    if len(scores) == 1:  # one-vs-rest
        if scores[0] >= thresholds[0]:
            return [0]
        return [] if scores[0] < decision.floor else None
    if decision.exclusive:
        # Rank by margin over the threshold: a frequent genre usually has the higher raw score.
        margins = [*map(operator.sub, scores, thresholds)]
        top_genre = margins.index(max(margins))
        selected = [top_genre] if margins[top_genre] >= 0 else []
    else:
        top_genre = scores.index(max(scores))
        selected = [genre for genre, score in enumerate(scores) if score >= thresholds[genre]]
        selected.sort(key=scores.__getitem__, reverse=True)
    if top_genre not in selected and scores[top_genre] >= decision.floor:
        selected.insert(0, top_genre)
    if not decision.parents:
        return selected or None
    # A genre implies its ancestors, which follow it regardless of their scores.
    ancestors = [
        parent for genre in selected for parent in _list_ancestors(genre, decision.parents)
    ]
    ancestors.sort(key=lambda genre: -len(_list_ancestors(genre, decision.parents)))
    return (
        list(dict.fromkeys([*(genre for genre in selected if genre not in ancestors), *ancestors]))
        or None
    )


def compute_uncertainty(scores: Collection[float]) -> float:
    """Return the probability that the top genre of one song's `scores` is wrong."""
    top_score = max(scores)
    return round(1 - (max(top_score, 1 - top_score) if len(scores) == 1 else top_score), 4)


def _list_ancestors(genre: int, parents: list[int | None]) -> list[int]:
    parent = parents[genre] if parents else None
    return [] if parent is None else [parent, *_list_ancestors(parent, parents)]
