"""The options and the counts of an import."""

from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from enum import Enum, auto

from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.labels import Labels


@dataclass(frozen=True, kw_only=True)
class SourceContext:
    """What an import must know of the connected source that supplies its songs."""

    number: int
    name: str
    synced_at: float | None = None
    """When its last complete sync began. None if it is new or redefined."""
    genres_column: str | None = None
    non_genres_columns: Set[str] = frozenset()
    """Existing columns that are known to differ from `genres_column`."""
    target_column: str | None = None
    """The write-back column."""
    non_target_columns: Set[str] = frozenset()
    """Existing columns that are known to differ from `target_column`."""
    target_is_genres_column: bool = False
    has_written_back: bool = False
    """Whether write-back has completed a pass since the source was last redefined."""

    @property
    def origin(self) -> str:
        """The origin of the labels in its `genres` column or file tags."""
        return f"source {self.name}"

    @property
    def target_origin(self) -> str:
        """The origin of the labels that editors enter in its write-back column."""
        return self.origin if self.target_is_genres_column else f"write-back column of {self.name}"


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """How an import treats labels. The defaults are those of the Python and HTTP APIs."""

    change: Change = field(default_factory=lambda: Change(ChangeKind.API))
    source: SourceContext | None = None
    origin: str | None = None
    """Overrides the origin of a one-off import, which is otherwise derived from its columns."""
    force: bool = False
    """Whether to apply the labels that would be skipped as stale or as predictions."""
    dry_run: bool = False
    read_accuracy: Callable[[str], float] | None = None
    """Returns a version's held-out accuracy, given its name. None disables the test for
    predictions that are imported as labels."""
    on_error: Callable[[str], None] = lambda _: None
    """Called with a message for each song or label that is refused."""
    on_relabel: Callable[[str, Labels, Labels], None] | None = None
    """Called with the id, the old and the new labels of each existing song whose labels change."""


class SkipCause(Enum):
    """Why an import did not apply a row's labels. `force` overrides each."""

    STALE = auto()
    """The song had them before, and a newer label replaced them."""
    WRITTEN = auto()
    """They are a prediction: write-back stored them, or an earlier sync held them."""
    SUSPECT = auto()
    """They equal the prediction, as do more rows than the model's accuracy explains."""


def describe_skipped(cause: SkipCause, row_count: int) -> str:
    """Return the message that reports `row_count` rows skipped for `cause`."""
    explanation = {
        SkipCause.STALE: "a newer label has replaced them",
        SkipCause.WRITTEN: "they are the model's own predictions",
        SkipCause.SUSPECT: "they equal the model's predictions more often than its accuracy "
        "explains, so they are probably copies of them",
    }[cause]
    rows = f"{row_count:,} row{'' if row_count == 1 else 's'}"
    return f"skipped the labels of {rows}: {explanation}. --force applies them."


@dataclass
class ImportCounts:
    """How many songs an import added, updated and left unchanged."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    moved: int = field(default=0, compare=False)
    """Those of `updated` that were recognized by their content under a new id."""
    skipped_labels: Counter[SkipCause] = field(default_factory=Counter, compare=False)
