"""Detects predictions that return as labels without provenance, as in a trimmed export.

People agree with a model about as often as its held-out accuracy says. A copy of its predictions
agrees far more often.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from genretag.shared.catalog.label_rules import Proposal
from genretag.shared.labels import Labels
from genretag.shared.taxonomy import compute_genre_key

MIN_SONG_COUNT = 20
SIGNIFICANCE_LEVEL = 0.01
# In a large import any difference is significant, and a model does better on artists that it was
# trained on. So the disagreements must also be at most this fraction of those expected.
MAX_DISAGREEMENT_RATIO = 2 / 3


@dataclass
class PredictionGuard:
    """Tallies the rows of one change that would label a song that has only a prediction."""

    agreeing: list[Proposal] = field(default_factory=list)
    """The rows that equal the prediction. They are applied last, unless the change is suspect."""
    counts_by_model: Counter[str] = field(default_factory=Counter)
    """All of the rows, by the name of the version that tagged the song."""

    def merge(self, other: "PredictionGuard") -> None:
        """Add the rows of `other`."""
        self.agreeing += other.agreeing
        self.counts_by_model += other.counts_by_model

    def is_suspect(self, read_accuracy: Callable[[str], float]) -> bool:
        """Test the rate of agreement against the accuracy of the most frequent version."""
        row_count = self.counts_by_model.total()
        if row_count < MIN_SONG_COUNT or not self.agreeing:
            return False
        error_rate = 1 - read_accuracy(self.counts_by_model.most_common(1)[0][0])
        disagreement_count = row_count - len(self.agreeing)
        if disagreement_count >= MAX_DISAGREEMENT_RATIO * error_rate * row_count:
            return False
        return _compute_binomial_cdf(disagreement_count, row_count, error_rate) < SIGNIFICANCE_LEVEL


def agrees_with_prediction(labels: Labels, predicted: Labels) -> bool:
    """Compare as sets. Write-back may store only the first genres, so a prefix also agrees."""
    first_genres = predicted[: len(labels)]
    return {*map(compute_genre_key, labels)} == {*map(compute_genre_key, first_genres)}


def _compute_binomial_cdf(max_count: int, trial_count: int, probability: float) -> float:
    if probability >= 1:
        return float(max_count >= trial_count)
    return math.fsum(
        math.exp(
            math.lgamma(trial_count + 1)
            - math.lgamma(count + 1)
            - math.lgamma(trial_count - count + 1)
            + count * math.log(probability)
            + (trial_count - count) * math.log1p(-probability)
        )
        for count in range(max_count + 1)
    )
