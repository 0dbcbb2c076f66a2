"""Reads a taxonomy file: a table of genres with their aliases and parents."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from genretag.shared.errors import GenretagError
from genretag.shared.readers.options import SourceOptions
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.song_columns import COLUMN_ALIASES
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.readers.tables.column_mapping import ColumnMapping
from genretag.shared.readers.tables.dispatch import read_table
from genretag.shared.taxonomy import Genre, compute_genre_key, parse_genres

TAXONOMY_COLUMN_ALIASES = {
    "genre": f"{COLUMN_ALIASES['genres']} name nome ชื่อ",
    "aliases": "aliases alias synonyms also_known_as sinônimos ชื่ออื่น",
    "parent": "parent parent_genre pai gênero_pai แนวหลัก",
}
MAX_TAXONOMY_NAMES = 10_000


class _GenreRow(NamedTuple):
    genre: str
    aliases: tuple[str, ...]
    parent: str | None


class _GenreColumnMapping(ColumnMapping[_GenreRow]):
    def build_row_parser(
        self, header: Sequence[object], *, escaped: bool = False
    ) -> Callable[[Sequence[Any]], _GenreRow | RecordError]:
        if "genre" not in (indices := self.find_column_indices(header)):
            raise GenretagError("no column named `genre`; add a header row")

        def parse_row(row: Sequence[Any]) -> _GenreRow | RecordError:
            cells = {
                column: format_cell(row[index])
                for column, index in indices.items()
                if index < len(row)
            }
            genres, parents = (
                parse_genres(f"{cells.get(column, '')};") for column in ("genre", "parent")
            )
            if len(genres) != 1 or len(parents) > 1:
                return RecordError("a row requires exactly one genre and at most one parent")
            return _GenreRow(
                genres[0], parse_genres(cells.get("aliases", "")), next(iter(parents), None)
            )

        return parse_row


def read_taxonomy_file(path: Path, encoding: str | None = None) -> dict[str, Genre]:
    """Return the genres in `path`, indexed by the genre key of each name and alias.

    Raises:
        GenretagError: A row is invalid, names or parents conflict, parents form a cycle, or the
            file has no genre or exceeds `MAX_TAXONOMY_NAMES`.
    """
    name_by_key: dict[str, str] = {}
    declared_parents: dict[str, tuple[str, str]] = {}  # genre name: (parent, row location)
    mapping = _GenreColumnMapping(TAXONOMY_COLUMN_ALIASES, SourceOptions(encoding=encoding))
    for location, row in read_table(path, mapping):
        if isinstance(row, RecordError):
            raise GenretagError(f"{location}: {row.reason}.")
        name = name_by_key.get(compute_genre_key(row.genre), row.genre)
        for spelling in (row.genre, *row.aliases):
            canonical_name = name_by_key.setdefault(compute_genre_key(spelling), name)
            if compute_genre_key(canonical_name) != compute_genre_key(row.genre):
                raise GenretagError(f"{location}: {spelling!r} already maps to {canonical_name!r}.")
        if row.parent:
            first_parent, _ = declared_parents.setdefault(name, (row.parent, location))
            if compute_genre_key(first_parent) != compute_genre_key(row.parent):
                raise GenretagError(
                    f"{location}: {name!r} already has the parent {first_parent!r}."
                )
        if len(name_by_key) > MAX_TAXONOMY_NAMES:
            raise GenretagError(f"{path} has more than {MAX_TAXONOMY_NAMES:,} genres and aliases.")
    if not name_by_key:
        raise GenretagError(f"{path} lists no genre; add a row below its header.")

    parent_by_name = {
        name: name_by_key.setdefault(compute_genre_key(spelling), spelling)
        for name, (spelling, _) in declared_parents.items()
    }
    for name, (_, location) in declared_parents.items():
        chain = [name]
        while (parent := parent_by_name.get(chain[-1])) and parent not in chain:
            chain.append(parent)
        if parent:
            cycle = ", ".join([*chain, parent])
            raise GenretagError(f"{location}: cycle in column `parent`: {cycle}.")
    return {key: Genre(name, parent_by_name.get(name)) for key, name in name_by_key.items()}
