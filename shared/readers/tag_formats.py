"""Reads the raw tags of any audio container: with mutagen, or else with FFmpeg."""

import functools
import io
import re
import struct
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import mutagen
from mutagen import apev2, asf, id3, mp4

from genretag.shared.errors import UnavailableError
from genretag.shared.readers.encoding import TagText

Tags = Iterator[tuple[str, TagText]]
"""Pairs of a tag's name, in its format's spelling, and one of its values."""

# The magic numbers of containers with tags that mutagen does not read: WAV and Wave64 (INFO
# chunks), AIFF (text chunks), Matroska, CAF and AU.
_FFMPEG_MAGIC_NUMBERS = (b"RIFF", b"RF64", b"riff", b"FORM", b"\x1aE\xdf\xa3", b"caff", b".snd")
_ID3_FRAME_NAMES = (
    "TPE1 TPE2 TIT2 TALB TCON TCMP USLT SYLT TXXX TP1 TP2 TT2 TAL TCO TCP ULT SLT TXX"
)
_ID3_FRAMES = {name: (id3.Frames | id3.Frames_2_2)[name] for name in _ID3_FRAME_NAMES.split()}
_MAX_LYRICS_CONTENT_TYPE = 2  # higher types of a SYLT frame are chords, events or URLs
_ID3V1_BYTES = 128
_TRAILER_BYTES = 32 + _ID3V1_BYTES  # includes an APEv2 footer
_LYRICS3_FOOTER_BYTES = 15 + _ID3V1_BYTES
_LYRICS3_FOOTER = re.compile(rb"(\d{6})LYRICS200TAG.*", re.DOTALL)
_LYRICS3_FIELD = re.compile(rb"([A-Z]{3})(\d{5})")
# ID3v2.3 joins a list with "/". These names of ID3v1, iTunes and Discogs contain one.
_ID3V23_GENRE = re.compile(
    r"\s*(?:pop/funk|hip[- ]?hop/rap|r&b/soul|singer/songwriter|funk / soul|n/a)\s*(?=/|$)|[^/]+",
    re.IGNORECASE,
)
_PARSE_ERRORS = (mutagen.MutagenError, ValueError, LookupError, EOFError, struct.error, OSError)


def read_tags(file: BinaryIO) -> Iterator[list[tuple[str, TagText]]]:
    """Yield the tags of each tag format in `file`, in order of precedence, unless corrupt."""
    header = file.read(10)
    if header.startswith(b"ID3") or header[:1] == b"\xff":  # also the sync word of MP3 and AAC
        readers = [_read_flac_after_id3, _read_id3v2]
    elif header.startswith(_FFMPEG_MAGIC_NUMBERS):
        readers = [_read_with_mutagen, _read_with_ffmpeg]
    else:
        readers = [_read_with_mutagen]
    # In S3 the trailer costs a request, so it is not read for containers that never have one.
    has_trailer = not header.startswith((b"fLaC", b"OggS")) and header[4:8] != b"ftyp"
    if has_trailer and b"TAG" in _read_trailer(file):
        readers += [_read_apev2, _read_lyrics3, _read_id3v1]
    for read in readers:
        try:
            file.seek(0)
            yield list(read(file))
        except _PARSE_ERRORS as error:
            if isinstance(error.__context__, UnavailableError):  # a storage outage, not a bad file
                raise error.__context__ from None


def _read_id3v2(file: BinaryIO) -> Tags:
    """Read the tag alone, which is several times faster than `mutagen.File`."""
    return _iterate_id3(id3.ID3(file, known_frames=_ID3_FRAMES, translate=False, load_v1=False))


def _read_flac_after_id3(file: BinaryIO) -> Tags:
    header = file.read(10)
    if header.startswith(b"ID3"):
        file.seek(id3.BitPaddedInt(header[6:]), io.SEEK_CUR)
        if file.read(4) == b"fLaC":
            from mutagen.flac import FLAC

            file.seek(0)
            yield from _iterate_tags(FLAC(file).tags)


def _read_apev2(file: BinaryIO) -> Tags:
    trailer = _read_trailer(file)
    if b"APETAGEX" in trailer or b"LYRICS200" in trailer:
        yield from _iterate_tags(apev2.APEv2(file))


def _read_lyrics3(file: BinaryIO) -> Tags:
    if footer := _LYRICS3_FOOTER.fullmatch(_read_trailer(file)[-_LYRICS3_FOOTER_BYTES:]):
        length = int(footer[1])
        file.seek(-_LYRICS3_FOOTER_BYTES - length, io.SEEK_END)
        data, offset = file.read(length), len("LYRICSBEGIN")
        while field := _LYRICS3_FIELD.match(data, offset):
            offset = field.end() + int(field[2])
            yield f"lyrics3:{field[1].decode()}", _wrap_bytes(data[field.end() : offset])


def _read_id3v1(file: BinaryIO) -> Tags:
    if (data := _read_trailer(file)[-_ID3V1_BYTES:]).startswith(b"TAG"):
        yield from _iterate_id3_frames((id3.ParseID3v1(data) or {}).values())


def _read_trailer(file: BinaryIO) -> bytes:
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TRAILER_BYTES))
    return file.read()


def _read_with_mutagen(file: BinaryIO) -> Tags:
    parsed = mutagen.File(file)
    return _iterate_tags(None if parsed is None else parsed.tags)


def _read_with_ffmpeg(file: BinaryIO) -> Tags:
    import av  # slow to import

    from genretag.shared.audio.decoder import OPEN_OPTIONS

    try:
        with av.open(file, "r", container_options=OPEN_OPTIONS) as container:
            items = [*container.metadata.items()]
            for stream in container.streams.audio[:1]:  # its "title" names the stream
                items += (item for item in stream.metadata.items() if item[0] != "title")
    except av.FFmpegError:
        return
    for name, text in items:
        data = text.encode(errors="surrogateescape")
        is_unicode = data.decode(errors="replace") == text
        yield name, TagText(text) if is_unicode else _wrap_bytes(data)


@functools.singledispatch
def _iterate_tags(tags: Any) -> Tags:
    """Iterate over Vorbis comments, which are a list of pairs, or None."""
    return ((name, TagText(text)) for name, text in tags or ())


@_iterate_tags.register
def _iterate_apev2(tags: apev2.APEv2) -> Tags:
    for name, value in tags.items():
        if isinstance(value, apev2.APETextValue):
            yield from ((name, TagText(text)) for text in value)


@_iterate_tags.register
def _iterate_asf(tags: asf.ASFTags) -> Tags:
    for name, attribute in tags:
        if isinstance(attribute.value, str | int):
            yield name, TagText(str(attribute.value))


@_iterate_tags.register
def _iterate_mp4(tags: mp4.MP4Tags) -> Tags:
    for name, values in tags.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, mp4.MP4FreeForm):  # named ----:DOMAIN:NAME
                yield name.split(":", 2)[-1], TagText(value.decode(errors="replace"))
            elif isinstance(value, str | bool):
                yield name, TagText(str(value))


@_iterate_tags.register
def _iterate_id3(tags: id3.ID3) -> Tags:
    return _iterate_id3_frames(tags.values(), splits_genres=tags.version < (2, 4, 0))


def _iterate_id3_frames(frames: Iterable[Any], splits_genres: bool = False) -> Tags:
    # A frame with a description is secondary: a translation, or a field that a converter copied.
    for frame in sorted(frames, key=lambda frame: bool(getattr(frame, "desc", ""))):
        name, texts = frame.FrameID, getattr(frame, "text", None)
        if name == "TCON":
            texts = frame.genres  # resolves the numbers of ID3v1 genres
            if splits_genres:
                texts = [genre for text in texts for genre in _ID3V23_GENRE.findall(text)]
        elif name == "SYLT":
            texts = (
                [_join_synchronized_text(texts)] if frame.type <= _MAX_LYRICS_CONTENT_TYPE else []
            )
        elif name == "USLT":
            texts = [texts]
        elif name == "TXXX":
            name = frame.desc
        elif name not in _ID3_FRAMES:
            continue
        for text in texts or ():
            yield name, TagText(text, frame.encoding == id3.Encoding.LATIN1)


def _join_synchronized_text(entries: Any) -> str:
    """Join the (text, time) entries of a SYLT frame: lines, or syllables with their separators."""
    texts = [text for text, _ in sorted(entries, key=lambda entry: entry[1])]
    joined = "".join(texts)
    has_line_breaks = "\n" in joined or "\r" in joined
    is_syllables = all(" " not in text.strip() for text in texts) and " " in joined
    return joined if has_line_breaks or is_syllables else "\n".join(texts)


def _wrap_bytes(data: bytes) -> TagText:
    return TagText(data.decode("latin-1"), is_legacy=True)
