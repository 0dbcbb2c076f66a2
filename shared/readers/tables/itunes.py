"""Reads the XML library of iTunes and Apple Music."""

from pathlib import Path

from genretag.shared.errors import GenretagError
from genretag.shared.location import is_unsupported_url
from genretag.shared.readers.tables.objects import Objects
from genretag.shared.readers.xml_records import read_xml_records

_SECTION_PATH, _TRACK_PATH = "plist/dict/key", "plist/dict/dict/dict"
_OMITTED_IF_EMPTY = dict.fromkeys(["Name", "Artist", "Album", "Genre", "Location"], "")
_NON_MUSIC_FLAGS = "Podcast", "Audiobook", "Movie", "TV Show", "iTunesU"


def read_itunes_tracks(path: Path, encoding: str | None) -> Objects:
    """Yield the keys and values of each track, except streams and items that are not music."""
    section, has_tracks, file_name = None, False, path.name
    for record in read_xml_records(path, {_SECTION_PATH, _TRACK_PATH}, encoding):
        if record.path == _SECTION_PATH:
            section = record.element.text
            has_tracks |= section == "Tracks"
        elif section == "Tracks":
            children = iter(record.element)
            track = _OMITTED_IF_EMPTY | {
                key.text or "": value.text or ("true" if value.tag == "true" else "")
                for key, value in zip(children, children, strict=False)
            }
            # iTunes renumbers its tracks, so this key must not be detected as the song's id.
            track["Library Track ID"] = track.pop("Track ID", "")
            if not (any(map(track.get, _NON_MUSIC_FLAGS)) or is_unsupported_url(track["Location"])):
                yield f"{file_name}, line {record.line_number}", track
    if not has_tracks:
        raise GenretagError("unsupported format: a property list without `Tracks`")
