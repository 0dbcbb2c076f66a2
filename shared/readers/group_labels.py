"""Reads a table that labels songs by artist or album: `artist,genres`, optionally with `album`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from genretag.shared.errors import GenretagError
from genretag.shared.genre_cells import unescape_entities
from genretag.shared.labels import Labels
from genretag.shared.readers.options import DEFAULT_OPTIONS, SourceOptions
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.song_columns import AUXILIARY_COLUMN_ALIASES, COLUMN_ALIASES
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.readers.tables.column_mapping import ColumnMapping
from genretag.shared.readers.tables.dispatch import is_table, read_table
from genretag.shared.song import Song
from genretag.shared.taxonomy import parse_genres


class GroupLabels(NamedTuple):
    """The labels of an artist's songs, or of those on one of their albums."""

    artist: str
    album: str | None
    labels: Labels


class _GroupColumnMapping(ColumnMapping[GroupLabels]):
    def __init__(self, options: SourceOptions) -> None:
        identifying = {name: AUXILIARY_COLUMN_ALIASES[name] for name in ("location", "external_id")}
        super().__init__(COLUMN_ALIASES | identifying, options)

    def build_row_parser(
        self, header: Sequence[object], *, escaped: bool = False
    ) -> Callable[[Sequence[Any]], GroupLabels | RecordError]:
        indices = self.find_column_indices(header)
        if indices.keys() - {"album", "language"} != {"artist", "genres"}:
            raise _NotGroupTableError
        self.record_usage(header, {name: i for name, i in indices.items() if name != "language"})

        def parse_row(row: Sequence[Any]) -> GroupLabels | RecordError:
            cells = {name: format_cell(row[i]) for name, i in indices.items() if i < len(row)}
            if not (artist := unescape_entities(cells.get("artist", ""))):
                return RecordError("the artist is empty")
            labels = parse_genres(cells.get("genres", ""))
            album = unescape_entities(cells.get("album", "")) or None
            error = Song(artist[:1], labels=labels, artist=artist).get_validation_error()
            return RecordError(error) if error else GroupLabels(artist, album, labels)

        return parse_row


class _NotGroupTableError(Exception):
    pass


def is_group_table(address: str, options: SourceOptions = DEFAULT_OPTIONS) -> bool:
    """Return whether `address` is a table with `artist` and `genres` that identifies no song."""
    path, mapping = Path(address).expanduser(), _GroupColumnMapping(options)
    try:
        return path.is_file() and is_table(path, mapping) and any(read_table(path, mapping))
    except (_NotGroupTableError, GenretagError, OSError):
        return False


def read_group_labels(
    address: str,
    options: SourceOptions = DEFAULT_OPTIONS,
    column_usage: dict[str, str | None] | None = None,
) -> Iterator[tuple[str, GroupLabels | RecordError]]:
    """Yield each row of a table for which `is_group_table` is true, with its location."""
    mapping = _GroupColumnMapping(options)
    if column_usage is not None:
        mapping.column_usage = column_usage
    try:
        yield from read_table(Path(address).expanduser(), mapping)
    except _NotGroupTableError:
        raise GenretagError(f"{address}: every row must have `artist` and `genres`.") from None
