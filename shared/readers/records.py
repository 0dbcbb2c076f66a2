"""The record types that every reader yields."""

from collections.abc import Iterator
from typing import NamedTuple

from genretag.shared.song import Song


class RecordError(NamedTuple):
    """A row or file that cannot be imported, and the reason."""

    reason: str
    is_not_a_song: bool = False
    """Whether the record, such as a footer row, cannot be a previously imported song."""


SongRecords = Iterator[tuple[str, Song | RecordError]]
"""Pairs of a location and a record. A location is, for example, `songs.csv, line 12`."""
