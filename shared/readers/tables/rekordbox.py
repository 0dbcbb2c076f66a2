"""Reads the XML collection of Rekordbox."""

import re
from pathlib import Path

from genretag.shared.readers.tables.objects import Objects
from genretag.shared.readers.xml_records import read_xml_records

_TRACK_PATH = "DJ_PLAYLISTS/COLLECTION/TRACK"
_STREAMING_LOCATION = re.compile(r"file://localhost/?([a-z]{3,}:.*)")  # such as tidal:tracks:1


def read_rekordbox_tracks(path: Path, encoding: str | None) -> Objects:
    """Yield the attributes of each track. A track of a streaming service has no audio."""
    file_name = path.name
    for record in read_xml_records(path, {_TRACK_PATH}, encoding):
        if record.path == _TRACK_PATH:
            track = record.element.attrib
            # Each export can renumber the tracks, so this must not be detected as the song's id.
            track["Library Track ID"] = track.pop("TrackID", "")
            if match := _STREAMING_LOCATION.fullmatch(track.get("Location", "")):
                track |= {"Location": "", "Track URI": match[1]}
            yield f"{file_name}, line {record.line_number}", track
