"""Parses and normalizes genre names, and resolves their aliases and parents."""

import difflib
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from genretag.shared.genre_cells import split_genre_cell

_PLACEHOLDERS = frozenset(
    "unknown unknowngenre none null nan na n/a #n/a genre nogenre unspecified undefined tbd "
    "nil #ref! #value! #name? #n/d "
    "desconhecido generodesconhecido semgenero ไม่ระบุ ไม่ทราบ".split()
)
_IGNORED_CHARACTERS = re.compile(r"[\s\-‐-―_.'’\u0300-\u036f\u200b-\u200f\u2060\ufeff]+")


@functools.lru_cache(maxsize=4096)
def compute_genre_key(name: str) -> str:
    """Return a comparison key that ignores case, separators and Latin diacritics.

    `hip-hop`, `Hip Hop` and `HIPHOP` have the same key, as do `Forró` and `forro`.
    """
    return _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", name).casefold())


def compute_spelling_key(name: str) -> str:
    """Return the genre key of `name`, with `and`, `&` and `n` made equal. It is never stored.

    `Drum and Bass`, `Drum & Bass` and `Drum'n'Bass` have the same key, as do `R&B` and `RnB`.
    """
    return compute_genre_key(name).replace("and", "n").replace("&", "n")


@functools.lru_cache(maxsize=4096)
def parse_genres(cell: str) -> tuple[str, ...]:
    """Return the distinct genres in `cell`, without placeholders such as `Unknown`.

    `split_genre_cell` defines the separators.
    """
    genres: dict[str, str] = {}
    for name in split_genre_cell(cell):
        key = compute_genre_key(name)
        if key.strip("()<>[]") not in _PLACEHOLDERS and any(map(str.isalnum, key)):
            genres.setdefault(key, unicodedata.normalize("NFC", " ".join(name.split())))
    return tuple(genres.values())


@functools.lru_cache(maxsize=4096)
def compute_genre_set(cell: str) -> frozenset[str]:
    """Return the keys of the genres in `cell`, to compare cells in any order or spelling."""
    return frozenset(map(compute_genre_key, parse_genres(cell)))


def find_common_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Return the most frequent spelling in `labels` for each genre key.

    Genre keys that have the same spelling key share one spelling.
    """
    counts, spellings = Counter(labels), dict[str, str]()
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings.setdefault(compute_spelling_key(label), label)
    return {compute_genre_key(label): spellings[compute_spelling_key(label)] for label in counts}


class Genre(NamedTuple):
    """A canonical genre name and the name of its parent."""

    name: str
    parent: str | None = None


class Taxonomy:
    """The aliases and hierarchy of a set of genres."""

    def __init__(self, genres: Mapping[str, Genre], closed_keys: Set[str] | None = None) -> None:
        """`genres` is indexed by the genre key of each name and alias.

        If `closed_keys` is given, new labels must have one of those keys.
        """
        self.genres, self._closed_keys = genres, closed_keys
        self._keys_by_spelling = {
            compute_spelling_key(key): key
            for key in sorted(genres, key=lambda key: (key in (closed_keys or ()), key))
        }
        self.compute_keys = functools.lru_cache(maxsize=4096)(self._compute_keys)
        """Return a value that is equal for labels with the same canonical genres and order."""
        self.resolve_labels = functools.lru_cache(maxsize=4096)(self._resolve_labels)
        """Return the canonical names of the labels, followed by those of their ancestors."""

    def find_key(self, label: str) -> str:
        """Return the key in `genres` of `label` or of another spelling of it; or else its own."""
        if (key := compute_genre_key(label)) in self.genres:
            return key
        return self._keys_by_spelling.get(compute_spelling_key(label), key)

    def get_parent_indices(self, genres: list[str]) -> list[int | None]:
        """Return the index in `genres` of the nearest ancestor of each genre, or `None`."""
        ancestor_lists = (self.resolve_labels((genre,))[1:] for genre in genres)
        return [
            next((genres.index(name) for name in ancestors if name in genres), None)
            for ancestors in ancestor_lists
        ]

    def get_validation_error(self, labels: Iterable[str]) -> str | None:
        """If the list is closed, name the first of `labels` that it lacks and the nearest genre."""
        if self._closed_keys is None:
            return None
        for label in labels:
            if (key := self.find_key(label)) not in self._closed_keys:
                nearest = difflib.get_close_matches(key, self._closed_keys, n=1, cutoff=0.4)
                advice = f" (nearest: {self.genres[nearest[0]].name!r})" if nearest else ""
                return f"{label!r} is not in the closed genre list{advice}"
        return None

    def _compute_keys(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(compute_genre_key, self.resolve_labels(labels)))

    def _resolve_labels(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        resolved = [self.genres.get(self.find_key(label), Genre(label)) for label in labels]
        for genre in resolved:  # also visits the parents appended below
            if (
                genre.parent
                and (parent := self.genres[compute_genre_key(genre.parent)]) not in resolved
            ):
                resolved.append(parent)
        return tuple(dict.fromkeys(genre.name for genre in resolved))
