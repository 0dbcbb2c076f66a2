"""The result of tagging a song, with its status and reason codes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from genretag.shared.labels import resolve_genres
from genretag.shared.song import Embedding, InputKind

if TYPE_CHECKING:
    from genretag.shared.manifest import Manifest


class FailureCode(StrEnum):
    """Stable identifiers, exported as `reason_code` and as a Prometheus label."""

    MISSING = "missing"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    DECODER_DIED = "decoder_died"
    WORKER_DIED = "worker_died"
    OTHER = "other"
    SILENT = "silent"
    TOO_SHORT = "too_short"
    NOT_MUSIC = "not_music"
    UNKNOWN_WORDS = "unknown_words"
    NO_INPUT = "no_input"
    LOW_SCORE = "low_score"


ERROR_CODES = (
    FailureCode.MISSING,
    FailureCode.EMPTY,
    FailureCode.UNREADABLE,
    FailureCode.TOO_LARGE,
    FailureCode.DECODER_DIED,
    FailureCode.WORKER_DIED,
    FailureCode.OTHER,
)
"""The codes that a result with status `failed` can have."""


class Reason(NamedTuple):
    """Why a song failed, is undecided, or was scored without one of its inputs."""

    message: str
    code: FailureCode


class ContextCounts(NamedTuple):
    """How many other songs' scores and labels counted for a song."""

    artist_songs: int
    artist_labels: int
    album_songs: int
    album_labels: int


Status = Literal["tagged", "undecided", "failed", "pending"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(slots=True)
class Result:
    """The tagging result of one song. docs/catalog.md describes each field."""

    id: str
    status: Status | Literal["removed"]
    """`removed` occurs only in the change feed."""
    predicted: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    scores: dict[str, float] | None = None
    used: tuple[InputKind, ...] = ()
    language: str | None = None
    model: str | None = None
    reason: str | None = None
    reason_code: FailureCode | None = None
    """The code of the first cause that `reason` names."""
    label_revision: int | None = None
    """The number of the song's label events. None for a song that is not in a catalog."""
    raw_scores: dict[str, float] | None = None
    """The scores before context."""
    context: ContextCounts | None = None

    @property
    def genres(self) -> tuple[str, ...]:
        """The genres to report: `labels` if there are any, otherwise `predicted`."""
        return resolve_genres(self.labels, self.predicted)

    @property
    def source(self) -> Literal["people", "model"]:
        """The origin of `genres`: `people` for labels, `model` for predictions."""
        return "people" if self.labels else "model"

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON-serializable representation that exports and the HTTP API use."""
        return {
            "id": self.id,
            "status": self.status,
            "genres": list(self.genres),
            "source": self.source,
            "predicted": list(self.predicted),
            "labels": list(self.labels),
            "scores": self.scores,
            "used": list(self.used),
            "language": self.language,
            "model": self.model,
            "reason": self.reason,
            "reason_code": self.reason_code.value if self.reason_code else None,
            "label_revision": self.label_revision,
            "raw_scores": self.raw_scores,
            "context": self.context._asdict() if self.context else None,
        }


class TaggingOutput(NamedTuple):
    """The result and embedding that the catalog stores for a tagged song."""

    result: Result
    embedding: Embedding | None = None
    manifest: "Manifest | None" = None
    """Of the version that tagged the song. The catalog keeps it, to apply its context."""
