"""Pairs audio files with lyrics files, and tells standalone lyrics from an album's notes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from genretag.shared.location import Audio
from genretag.shared.lyrics.language import is_language_tag

AUDIO_SUFFIXES = frozenset(
    ".aac .ac3 .aif .aifc .aiff .alac .amr .ape .au .caf .dff .dsf .dts .eac3 .flac .m4a .m4b .mka "
    ".mp2 .mp3 .mp4 .mpc .oga .ogg .opus .spx .tta .w64 .wav .wave .webm .wma .wv".split()
)
LYRICS_SUFFIXES = (".lrc", ".txt", ".ttml", ".srt", ".vtt", ".ass", ".ssa", ".sbv")
"""In order of precedence."""

_LYRICS_DIRECTORY_NAMES = frozenset(
    "lyrics lyric lrc subs subtitles letras letra legendas เนื้อเพลง 歌词 歌詞".split()
)
_DISC_DIRECTORY = re.compile(
    r"(?<![a-z])(?:cd|dis[ck]o?|แผ่น(?:ที่)?)[ ._-]*(?:\d|one|two)|^side[ _-]*[a-h]\b", re.IGNORECASE
)
_NOTES_DIRECTORY = re.compile(
    r"/(?:art(?:work)?|scans?|booklet|logs?|info|licen[cs]es)$", re.IGNORECASE
)
_NOTES_STEM = re.compile(
    r"(?:album|release|rip|file|torrent)?[ _-]?(?:info|notes|log)|read[ _-]?me|leia[ _-]?me"
    r"|licen[cs]e|copying|nfo|track[ _-]?list(?:ing)?|playlist|liner[ _-]?notes|biography"
    r"|checksums?|md5(?:sums?)?|ffp|foo_dr|dr\d+|(?:folder\.)?aucdtect|torrent.downloaded.from.*"
)


class ListedSong(NamedTuple):
    """The files of one song. At least one of them is set."""

    audio: Audio | None
    lyrics: Audio | None

    @property
    def file(self) -> Audio:
        """The file that identifies the song: `audio` if it is set, otherwise `lyrics`."""
        file = self.audio or self.lyrics
        assert file
        return file

    @property
    def id(self) -> str:
        """The location of `file`, in Unicode NFC."""
        return unicodedata.normalize("NFC", self.file.location)


class FileGroup(NamedTuple):
    """The files of a directory and of its lyrics subdirectories."""

    directory: str
    """The path relative to the source, with a trailing slash. Empty for the source itself."""
    files: list[Audio]


def pair_files(groups: Iterable[FileGroup]) -> Iterator[ListedSong]:
    """Yield the songs of `groups`, which must be in depth-first preorder."""
    stack: list[_Directory] = []
    for group in groups:
        while stack and not group.directory.startswith(stack[-1].path):
            yield from stack.pop().list_standalone_lyrics()
        directory = _Directory(group)
        parent_path, _, name = group.directory[:-1].rpartition("/")
        is_disc = stack and stack[-1].path[:-1] == parent_path and is_disc_directory(name)
        for audio in directory.audio_files:
            lyrics = directory.claim_lyrics(audio)
            yield ListedSong(audio, lyrics or (stack[-1].claim_lyrics(audio) if is_disc else None))
        if directory.audio_files:
            for ancestor in stack:
                # A source's own directory may hold standalone lyrics next to unrelated albums.
                ancestor.has_albums_or_discs |= bool(ancestor.path or (is_disc and len(stack) == 1))
        stack.append(directory)
    while stack:
        yield from stack.pop().list_standalone_lyrics()


class _Directory:
    """An index of the lyrics files of one `FileGroup`."""

    def __init__(self, group: FileGroup) -> None:
        self.path, self.has_albums_or_discs = group.directory, False
        files = [file for file in group.files if not file.key.rpartition("/")[2].startswith("._")]
        self.audio_files = [file for file in files if get_suffix(file.key) in AUDIO_SUFFIXES]
        self._lyrics_files = sorted(
            (file for file in files if get_suffix(file.key) in LYRICS_SUFFIXES),
            key=lambda file: LYRICS_SUFFIXES.index(get_suffix(file.key)),
        )
        self._claimed_stems: set[str] = set()
        self._exact_matches: dict[tuple[str, str], Audio] = {}
        self._suffixed_matches: dict[tuple[str, str], Audio] = {}
        for file in self._lyrics_files:
            parent, stem = _split_location(file)
            self._exact_matches.setdefault((parent, stem), file)
            base, _, suffix = stem.rpartition(".")
            if f".{suffix}" in AUDIO_SUFFIXES or is_language_tag(suffix):
                self._suffixed_matches.setdefault((parent, base), file)
        self._parents = dict.fromkeys(sorted(parent for parent, _ in self._exact_matches))

    def claim_lyrics(self, audio: Audio) -> Audio | None:
        """Return the lyrics file of `audio`, and exclude its variants from the standalone songs."""
        if not self._lyrics_files:
            return None
        audio_parent, stem = _split_location(audio)
        self._claimed_stems.add(stem)
        for parent in (audio_parent, *self._parents):
            key = parent, stem
            if file := self._exact_matches.get(key) or self._suffixed_matches.get(key):
                return file
        return None

    def list_standalone_lyrics(self) -> Iterator[ListedSong]:
        """Yield the unclaimed lyrics files of directories without audio, except notes."""
        if not self._lyrics_files:
            return
        audio_parents = {_split_location(file)[0] for file in self.audio_files}
        for (parent, stem), file in sorted(self._exact_matches.items(), key=lambda item: item[1]):
            if parent in audio_parents or {stem, stem.rpartition(".")[0]} & self._claimed_stems:
                continue
            is_notes = get_suffix(file.key) == ".txt" and (
                (self.has_albums_or_discs and not is_lyrics_directory(parent))
                or (self.path and _NOTES_DIRECTORY.search(parent))
                or _NOTES_STEM.fullmatch(stem)
            )
            if not is_notes:
                yield ListedSong(None, file)


def is_lyrics_directory(path: str) -> bool:
    """Return whether the last component of `path` is a name such as `Lyrics`."""
    return path.rpartition("/")[2].casefold() in _LYRICS_DIRECTORY_NAMES


def is_disc_directory(name: str) -> bool:
    """Return whether `name`, such as `CD1` or `Disc 2`, names one disc of an album."""
    return bool(_DISC_DIRECTORY.search(name))


def get_suffix(key: str) -> str:
    """Return the extension of `key` in lower case, with its dot."""
    return key[key.rfind(".") :].lower()


def normalize_stem(name: str) -> str:
    """Return the file name `name` without its extension, in NFC and case-folded."""
    return unicodedata.normalize("NFC", name.rpartition(".")[0] or name).casefold()


def _split_location(file: Audio) -> tuple[str, str]:
    parent, _, name = file.location.rpartition("/")
    return parent, normalize_stem(name)
