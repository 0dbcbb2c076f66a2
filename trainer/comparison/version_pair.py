"""The two versions of a promotion check, and the outcome of one comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from genretag.shared.manifest import ModelVersion
from genretag.shared.progress import ProgressCallback
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.shared.taxonomy import Taxonomy
from genretag.trainer.evaluation.evaluator import tag_songs


class Verdict(Enum):
    """How the candidate compares with the current version."""

    WORSE = auto()
    NOT_WORSE = auto()
    INCONCLUSIVE = auto()


class Finding(NamedTuple):
    """A verdict, and sentences with the figures that it rests on."""

    verdict: Verdict
    text: str


def is_starter(version: ModelVersion) -> bool:
    """Return whether `version` is the starter, which was not trained on the user's labels."""
    return version.manifest.recipe == "starter"


@dataclass(frozen=True)
class VersionPair:
    """A candidate and the version in production. Their genres are matched through `taxonomy`."""

    candidate: ModelVersion
    current: ModelVersion
    taxonomy: Taxonomy
    settings: Settings
    progress: ProgressCallback

    @property
    def replaces_starter(self) -> bool:
        """Whether a trained version replaces the starter, whose genres it is meant to replace."""
        return is_starter(self.current) and not is_starter(self.candidate)

    def resolve_genre_key(self, genre: str) -> str:
        """Return the key of the canonical name of `genre`, which is equal for its aliases."""
        return self.taxonomy.compute_keys((genre,))[0]

    def index_genres(self, version: ModelVersion) -> dict[str, str]:
        """Return the genre names of `version`, by `resolve_genre_key`."""
        return {self.resolve_genre_key(genre): genre for genre in version.manifest.genres}

    def tag_with_both(self, songs: Sequence[Song]) -> tuple[list[Result], list[Result]]:
        """Return the candidate's and the current version's results. Neither sees the labels."""
        songs = [replace(song, labels=()) for song in songs]
        candidate_results, current_results = (
            tag_songs(self.settings, version, songs, self.progress, store_embeddings=True)
            for version in (self.candidate, self.current)
        )
        return candidate_results, current_results
