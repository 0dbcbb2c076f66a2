"""Reads the metadata tags embedded in an audio file."""

import functools
import io
import re
from collections import defaultdict
from typing import NamedTuple

from genretag.shared.audio.files import open_audio
from genretag.shared.location import Audio
from genretag.shared.readers.encoding import TagText, decode_tags
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.readers.tag_formats import read_tags
from genretag.shared.taxonomy import compute_genre_key, parse_genres

BUFFER_BYTES = 16 << 10

# The names in ID3, MP4, ASF, Lyrics3, Vorbis comments, APEv2 and FFmpeg, in lower case.
_NAME_PATTERNS = {
    "artist": r"tpe1|©art|author|lyrics3:ear|artist",
    "album_artist": r"tpe2|aart|(?:wm/)?album[ _/]?artist",
    "title": r"tit2|©nam|lyrics3:ett|title",
    "album": r"talb|©alb|wm/albumtitle|lyrics3:eal|album(?:/title)?",
    "compilation": r"tcmp|cpil|wm/iscompilation|(?:itunes)?compilation",
    "genres": r"tcon|©gen|(?:wm/|album/)?genre",
    "synchronized_lyrics": r"sylt|sync(?:ed|hroni[sz]ed)[ _]?lyrics",
    "lyrics": r"uslt|©lyr|lyrics3:lyr|(?:wm/|unsync(?:ed|hroni[sz]ed)?[ _]?)?lyrics"
    r"(?::.*|-.*-[a-z]{3}|_(?!url)[a-z]{2,3})?",
}
# FFmpeg adds a Matroska tag's target as a prefix, and a tag's language as a suffix.
_TAG_NAME = re.compile(
    "(?:track/|song/)?(?:{})(?:-(?!url)[a-z]{{2,3}})?".format(
        "|".join(f"(?P<{field}>{pattern})" for field, pattern in _NAME_PATTERNS.items())
    )
)


class AudioMetadata(NamedTuple):
    """The contents of an audio file's tags."""

    artist: str | None = None
    title: str | None = None
    lyrics: str | None = None
    labels: tuple[str, ...] = ()
    album: str | None = None
    is_compilation: bool = False


class _UnnamedReader(io.BufferedReader):
    name = ""  # mutagen would otherwise prefer the extension to the content


def read_audio_metadata(audio: Audio, *, encoding: str | None = None) -> AudioMetadata:
    """Return the tags of `audio`, or empty metadata if they cannot be parsed.

    `encoding` is that of the tags that are not Unicode. The decoder determines later whether the
    audio itself is readable.
    """
    values: defaultdict[str, list[TagText]] = defaultdict(list)
    with _UnnamedReader(open_audio(audio), BUFFER_BYTES) as file:
        for tags in read_tags(file):
            # A later tag format only adds fields: an ID3v1 genre is a stale or coarser copy.
            complete_fields = {*values}
            for name, value in tags:
                field = _get_field(name)
                if field and field not in complete_fields and value.text.strip(" \t\r\n\0"):
                    values[field].append(value)
    is_compilation = any(value.text.lower() in ("1", "true") for value in values["compilation"])
    candidates = (
        values["artist"] or ([] if is_compilation else values["album_artist"]),
        values["title"],
        values["lyrics"] or values["synchronized_lyrics"],
        values["album"],
    )
    selected = [field_values[0] if field_values else TagText("") for field_values in candidates]
    texts = decode_tags(selected + values["genres"], encoding=encoding)
    artist, title, lyrics, album, *genres = map(format_cell, texts)
    labels: dict[str, str] = {}
    for label in (label for genre in genres for label in parse_genres(genre)):
        labels.setdefault(compute_genre_key(label), label)
    return AudioMetadata(
        artist or None,
        title or None,
        lyrics or None,
        (*labels.values(),),
        album or None,
        is_compilation,
    )


@functools.lru_cache(maxsize=1024)
def _get_field(tag_name: str) -> str | None:
    match = _TAG_NAME.fullmatch(tag_name.lower())
    return match.lastgroup if match else None
