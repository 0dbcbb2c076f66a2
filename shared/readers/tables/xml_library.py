"""Selects the reader for an XML library by its root element."""

from collections.abc import Callable
from pathlib import Path

from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables.column_mapping import ColumnMapping, Records
from genretag.shared.readers.tables.itunes import read_itunes_tracks
from genretag.shared.readers.tables.objects import Objects, parse_objects
from genretag.shared.readers.tables.rekordbox import read_rekordbox_tracks
from genretag.shared.readers.xml_records import read_xml_records

XML_READERS: dict[str, Callable[[Path, str | None], Objects]] = {
    "plist": read_itunes_tracks,
    "DJ_PLAYLISTS": read_rekordbox_tracks,
}


def read_xml_library[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield a record for each track of the library at `path`."""
    encoding = mapping.options.encoding
    if (root := next(read_xml_records(path, (), encoding)).path) not in XML_READERS:
        raise GenretagError(
            f"unsupported format: XML with the root element <{root:.100}>; export an iTunes or "
            "Rekordbox library, or CSV"
        )
    return parse_objects(lambda: XML_READERS[root](path, encoding), mapping)
