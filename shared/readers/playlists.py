"""Reads M3U, PLS and XSPF playlists. Only the local audio files that they list are opened."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from genretag.shared.audio.files import list_path_variants
from genretag.shared.errors import GenretagError
from genretag.shared.location import is_unsupported_url
from genretag.shared.readers import file_listing
from genretag.shared.readers.audio_paths import AudioPathResolver
from genretag.shared.readers.encoding import open_text, read_lines
from genretag.shared.readers.file_listing import ListedSong
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.readers.request import SourceRequest
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.readers.xml_records import get_local_name, read_xml_records
from genretag.shared.song import Song

_EXTINF_PATTERN = re.compile(r'#EXTINF:(?:[^",]|"[^"]*")*+,(.*)', re.IGNORECASE)
_PLS_PATTERN = re.compile(r"(file|title)(\d+)\s*=(.*)", re.IGNORECASE)
_XSPF_TRACK_PATH = "playlist/trackList/track"


class PlaylistEntry(NamedTuple):
    """A listed location, with the names that the playlist displays for it."""

    line_number: int
    location: str
    artist: str = ""
    title: str = ""


def read_playlist(path: Path, request: SourceRequest) -> SongRecords:
    """Yield each listed song once, with its tags, or else with the playlist's artist and title."""
    resolver = AudioPathResolver(str(path.parent), request.options.audio_root)
    names_by_id: dict[str, dict[str, str]] = {}

    def list_songs() -> Iterator[ListedSong | tuple[str, RecordError]]:
        for entry in PARSERS[path.suffix.lower()](path, request.options.encoding):
            if isinstance(song := _locate_song(entry.location, resolver), RecordError):
                yield f"{path.name}, line {entry.line_number}", song
            elif song.id not in names_by_id:
                names_by_id[song.id] = {"artist": entry.artist, "title": entry.title}
                yield song

    for location, record in request.read_listing(list_songs()):
        if isinstance(record, Song) and record.given:
            for field, name in names_by_id.get(record.id, {}).items():
                if name and not getattr(record, field):
                    setattr(record, field, name)
                    record.given |= {field}
        yield location, record


def _locate_song(location: str, resolver: AudioPathResolver) -> ListedSong | RecordError:
    if is_unsupported_url(location) or location[:5].lower() == "s3://":
        return RecordError("the entry is a URL; only local paths are followed", is_not_a_song=True)
    audio = resolver.resolve_path(location.replace("\\", "/") if location[0] != "\\" else location)
    if os.path.splitext(audio.key)[1].lower() not in file_listing.AUDIO_SUFFIXES:
        return RecordError(f"{location[-200:]!r} is not an audio file", is_not_a_song=True)
    variants = (*list_path_variants(audio.location), unquote(audio.location))
    if audio.is_remote or not (path := next(filter(os.path.isfile, variants), None)):
        return ListedSong(audio, None)
    return next(file_listing.list_file(Path(path)))


def _read_numbered_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    with open_text(path, encoding=encoding) as file:
        for line_number, line in enumerate(read_lines(file), start=1):
            if text := format_cell(line.lstrip("\ufeff")):
                yield line_number, text


def _split_display_name(name: str) -> tuple[str, str]:
    """Split `Artist - Title`. A name without that separator is a title."""
    artist, separator, title = name.partition(" - ")
    return (artist.strip(), title.strip()) if separator else ("", name.strip())


def _parse_m3u(path: Path, encoding: str | None) -> Iterator[PlaylistEntry]:
    name = ""
    for line_number, line in _read_numbered_lines(path, encoding):
        if line.startswith("#EXT-X-"):
            raise GenretagError("unsupported format: an HLS stream, whose entries are not songs")
        if match := _EXTINF_PATTERN.match(line):
            name = match[1]
        elif not line.startswith("#"):
            location = line[1:-1] if len(line) > 2 and line[0] == line[-1] == '"' else line
            yield PlaylistEntry(line_number, location, *_split_display_name(name))
            name = ""


def _parse_pls(path: Path, encoding: str | None) -> Iterator[PlaylistEntry]:
    values: dict[tuple[str, str], tuple[int, str]] = {}
    for line_number, line in _read_numbered_lines(path, encoding):
        if match := _PLS_PATTERN.fullmatch(line):
            values[match[1].lower(), match[2]] = line_number, match[3].strip()
    for (key, number), (line_number, location) in values.items():
        if key == "file" and location:
            _, name = values.get(("title", number), (0, ""))
            yield PlaylistEntry(line_number, location, *_split_display_name(name))


def _parse_xspf(path: Path, encoding: str | None) -> Iterator[PlaylistEntry]:
    records = read_xml_records(path, {_XSPF_TRACK_PATH}, encoding)
    if (root := next(records).path) != "playlist":
        raise GenretagError(f"unsupported format: XML with the root element <{root:.100}>")
    for record in records:
        values = {get_local_name(c.tag): format_cell(c.text) for c in reversed(record.element)}
        if uri := values.get("location"):
            location = uri if re.match(r"\w+:", uri) else unquote(uri)
            names = values.get("creator", ""), values.get("title", "")
            yield PlaylistEntry(record.line_number, location, *names)


PARSERS: dict[str, Callable[[Path, str | None], Iterator[PlaylistEntry]]] = {
    ".m3u": _parse_m3u,
    ".m3u8": _parse_m3u,
    ".pls": _parse_pls,
    ".xspf": _parse_xspf,
}
