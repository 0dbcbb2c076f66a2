"""A version's `training.json`. The field names of these classes are its keys."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

TRAINING_FILE = "training.json"

TrainingCurve = list[dict[str, float]]
"""For each validation: `epoch`, `training_loss` and the validation metrics."""


@dataclass(frozen=True, kw_only=True)
class LanguageMetrics:
    """One model's held-out metrics on one language: the mean and deviation over seeds."""

    model: str
    """`generalist`, or the language of a specialist."""
    language: str
    """The language of the evaluated songs, or `all`."""
    songs: int
    roc_auc: float
    roc_auc_deviation: float | None
    """The sample standard deviation; None for a single seed."""
    pr_auc: float
    pr_auc_deviation: float | None
    kept: bool
    """Whether the version includes the model."""


@dataclass(frozen=True)
class TrainingRecord:
    """The training curves by network name, and the comparison of specialists."""

    curves: dict[str, TrainingCurve] = field(default_factory=dict)
    languages: list[LanguageMetrics] = field(default_factory=list)


def serialize_record(record: TrainingRecord) -> bytes:
    """Return the content of `TRAINING_FILE`."""
    return json.dumps(asdict(record)).encode()


def read_training_record(files: Mapping[str, bytes]) -> TrainingRecord:
    """Parse the record in a version's `files`. The starter has none, and gets an empty record."""
    if TRAINING_FILE not in files:
        return TrainingRecord()
    stored = json.loads(files[TRAINING_FILE])
    return TrainingRecord(stored["curves"], [LanguageMetrics(**row) for row in stored["languages"]])
