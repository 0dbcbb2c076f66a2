"""The arguments that the reader of every kind of source receives."""

from collections.abc import Iterator
from typing import NamedTuple

from genretag.shared.readers.audio_files import UnchangedLookup, read_listed_files
from genretag.shared.readers.file_listing import ListedSong
from genretag.shared.readers.options import SourceOptions
from genretag.shared.readers.records import RecordError, SongRecords

type Listing = Iterator[ListedSong | tuple[str, RecordError]]


class SourceRequest(NamedTuple):
    """How to read one source. `read_source` describes the fields."""

    options: SourceOptions
    trust_tags: bool
    find_unchanged: UnchangedLookup

    def read_listing(self, listing: Listing) -> SongRecords:
        """Yield a record for each entry of `listing`, from its tags and its lyrics file."""
        return read_listed_files(
            listing,
            trust_tags=self.trust_tags,
            find_unchanged=self.find_unchanged,
            encoding=self.options.encoding,
        )
