"""Compares two versions' results for the same songs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from genretag.shared.result import Result
from genretag.shared.taxonomy import compute_genre_key, find_common_spellings

MAX_TRANSITIONS = 10


@dataclass
class _GenreCounts:
    before: int = 0
    after: int = 0
    gained: int = 0
    lost: int = 0


@dataclass
class _LanguageCounts:
    songs: int = 0
    changed: int = 0


def diff_results(before: Sequence[Result], after: Sequence[Result]) -> dict[str, Any]:
    """Return the document of `models diff --json`. A song is changed if its top genre differs."""
    spellings = find_common_spellings(
        genre for result in (*before, *after) for genre in result.predicted
    )
    genre_counts = {name: _GenreCounts() for name in spellings.values()}
    language_counts: defaultdict[str, _LanguageCounts] = defaultdict(_LanguageCounts)
    transitions: Counter[tuple[str, str]] = Counter()
    for old_result, new_result in zip(before, after, strict=True):
        old_genres, new_genres = (
            [spellings[compute_genre_key(genre)] for genre in result.predicted]
            for result in (old_result, new_result)
        )
        for genre in old_genres:
            genre_counts[genre].before += 1
            genre_counts[genre].lost += genre not in new_genres
        for genre in new_genres:
            genre_counts[genre].after += 1
            genre_counts[genre].gained += genre not in old_genres

        old_top = old_genres[0] if old_genres else f"({old_result.status})"
        new_top = new_genres[0] if new_genres else f"({new_result.status})"
        language = old_result.language or new_result.language or "unknown"
        language_counts[language].songs += 1
        if old_top != new_top:
            language_counts[language].changed += 1
            transitions[old_top, new_top] += 1
    return {
        "songs": len(before),
        "changed": transitions.total(),
        "genres": {name: asdict(genre_counts[name]) for name in sorted(genre_counts)},
        "languages": {code: asdict(language_counts[code]) for code in sorted(language_counts)},
        "moves": [
            {"from": old_top, "to": new_top, "songs": song_count}
            for (old_top, new_top), song_count in transitions.most_common(MAX_TRANSITIONS)
        ],
    }
