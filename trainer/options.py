"""The options of a training run."""

from dataclasses import dataclass, field
from typing import Any

from genretag.shared.taxonomy import Taxonomy


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The arguments of `genretag train` that determine the trained version."""

    recipe: str = "default"
    options: dict[str, Any] = field(default_factory=dict)
    """Values for the fields of the recipe."""
    genre: str | None = None
    """If set, train a binary classifier of this genre against the rest."""
    precision: float | None = None
    """The target precision of each genre's tags. If None, the thresholds maximize F1."""
    by_language: bool = False
    context: bool = True
    """Whether to fit the weights of artist and album context."""
    seed: int = 0
    repeats: int = 1
    """The number of seeds over which specialists are compared with the generalist."""
    taxonomy: Taxonomy = field(default_factory=lambda: Taxonomy({}))
    trust_tags: bool = False
    source_options: dict[str, Any] = field(default_factory=dict)
    """The fields of the `SourceOptions` with which `source` was read."""
    source: str | None = None
    """The source of the songs, or None for the catalog. The report's baselines reload it."""
