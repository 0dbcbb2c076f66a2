"""Maps header names to columns, independently of the table's file format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from genretag.shared.errors import GenretagError
from genretag.shared.readers.options import DEFAULT_OPTIONS, SourceOptions
from genretag.shared.readers.records import RecordError
from genretag.shared.taxonomy import compute_genre_key

MAX_HEADER_ROW = 50
MAX_HEADER_CHARACTERS = 200
MAX_LISTED_COLUMNS = 100

_HEADER_DECORATION = re.compile(r"\((?:s|required|optional)\)|[*\0]")

type Records[T] = Iterator[tuple[str, T | RecordError]]
"""Pairs of a location in the file and a parsed row."""


class ColumnMapping[T](ABC):
    """Recognizes the columns of one kind of table, and parses its rows as `T`."""

    def __init__(
        self, aliases_by_column: Mapping[str, str], options: SourceOptions = DEFAULT_OPTIONS
    ) -> None:
        """Each column's aliases are space-separated header names, in order of preference.

        A name in `options.columns` replaces that column's aliases.
        """
        self.options = options
        self.column_usage: dict[str, str | None] = {}
        """The field that each header name read so far supplies, or None if it is ignored."""
        self._ranked_columns = {
            compute_genre_key(alias): (column, rank)
            for column, aliases in aliases_by_column.items()
            if column not in options.columns
            for rank, alias in enumerate(aliases.split())
        } | {_compute_header_key(name): (c, 0) for c, name in options.columns.items() if name}
        self._ranked_columns.pop("", None)

    def list_missing_columns(self, header: Sequence[object]) -> list[str]:
        """Return the names in `options.columns` that `header` lacks."""
        keys = {*map(_compute_header_key, header)} - {""}
        names = self.options.columns.values()
        return [name for name in names if name and _compute_header_key(name) not in keys]

    def check_mapped_columns(self, header: Sequence[object]) -> None:
        """Raise `GenretagError` if `options.columns` has a name that `header` lacks."""
        if missing_names := self.list_missing_columns(header):
            raise GenretagError(
                f"--map names the column {missing_names[0]!r}, but the columns are: "
                f"{format_header(header)}"
            )

    def record_usage(self, header: Sequence[object], indices: Mapping[str, int]) -> None:
        """Add `header` to `column_usage`. `indices` has the index of each field that is read."""
        for field, index in indices.items():
            self.column_usage[str(header[index]).strip()] = field
        for name in _list_names(header):
            if len(self.column_usage) < MAX_LISTED_COLUMNS:
                self.column_usage.setdefault(name, None)

    def count_known_columns(self, header: Iterable[object]) -> int:
        """Return the number of distinct columns that the cells of `header` name."""
        keys = map(_compute_header_key, header)
        return len({self._ranked_columns[key][0] for key in keys if key in self._ranked_columns})

    def find_column_indices(self, header: Sequence[object]) -> dict[str, int]:
        """Return the index in `header` of each recognized column's most preferred alias."""
        keys = list(map(_compute_header_key, header))
        matches = sorted(
            (*self._ranked_columns[key], index)
            for index, key in enumerate(keys)
            if key in self._ranked_columns
        )
        indices: dict[str, int] = {}
        for column, _, index in matches:
            first_index = indices.setdefault(column, index)
            if first_index != index and keys[first_index] == keys[index]:
                raise GenretagError(f"two columns are named {header[index]!r}; rename one")
        for column, name in self.options.columns.items():  # one name may supply several fields
            if (key := _compute_header_key(name)) and key in keys:
                indices[column] = keys.index(key)
        return indices

    @abstractmethod
    def build_row_parser(
        self, header: Sequence[object], *, escaped: bool = False
    ) -> Callable[[Sequence[Any]], T | RecordError]:
        """Return a function that parses a row with the columns of `header`.

        `escaped` states whether exports in this file format escape spreadsheet formulas.
        """


def format_header(header: Sequence[object]) -> str:
    """Return the names in `header` as a list for an error message."""
    return ", ".join(map(repr, _list_names(header))) or "none"


def _list_names(header: Sequence[object]) -> list[str]:
    names = (str(cell or "").strip()[:60] for cell in header[:MAX_LISTED_COLUMNS])
    return [name for name in names if name]


def _compute_header_key(cell: object) -> str:
    if not isinstance(cell, str) or len(cell) > MAX_HEADER_CHARACTERS:
        return ""
    return _HEADER_DECORATION.sub("", compute_genre_key(cell))
