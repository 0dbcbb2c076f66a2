"""Parses the text of a cue sheet."""

import re
from typing import NamedTuple

from genretag.shared.errors import GenretagError
from genretag.shared.location import TimeRange
from genretag.shared.readers.tables.cells import format_cell

FRAMES_PER_SECOND = 75

_COMMAND_PATTERN = re.compile(r"(?:REM\s+(?=GENRE\b))?(\w+)\s+(.*)", re.IGNORECASE)
_START_PATTERN = re.compile(r"0?1\s+(\d{1,5}):(\d\d?):(\d\d?)")
_FILE_PATTERN = re.compile(r'"(.*)".*|(.*\S)\s+[A-Za-z0-9]+|(.*)')


class CueTrack(NamedTuple):
    """An audio track. Its performer and genre default to those of the sheet."""

    file_name: str
    time_range: TimeRange
    artist: str | None
    title: str | None
    album: str | None
    isrc: str | None
    genre: str


def parse_cue_sheet(text: str) -> list[CueTrack]:
    """Return the audio tracks. Each runs from its `INDEX 01` to the next one in the same file.

    Raises:
        GenretagError: There is no audio track, or a track's start is invalid or out of order.
    """
    sheet: dict[str, str] = {}
    tracks: list[dict[str, str]] = []
    starts: dict[int, tuple[str, float]] = {}  # by index in `tracks`
    file_name = ""
    for line in format_cell(text.lstrip("\ufeff")).split("\n"):
        if not (match := _COMMAND_PATTERN.fullmatch(line.strip()[:10_000])):
            continue
        command, value = match[1].upper(), match[2]
        if command == "FILE" and (match := _FILE_PATTERN.fullmatch(value)):
            file_name = match[1] or match[2] or match[3] or ""
        elif command == "TRACK":
            tracks.append({command: value.upper()})
        elif command == "INDEX" and tracks and (match := _START_PATTERN.fullmatch(value)):
            minutes, seconds, frames = map(int, match.groups())
            start = round(60 * minutes + seconds + frames / FRAMES_PER_SECOND, 3)
            starts[len(tracks) - 1] = file_name, start
        else:
            is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
            (tracks[-1] if tracks else sheet)[command] = value[1:-1].strip() if is_quoted else value

    audio_tracks = []
    for index, track in enumerate(tracks):
        if not track["TRACK"].endswith("AUDIO"):
            continue
        file_name, start = starts.get(index, ("", 0))
        if not file_name:
            raise GenretagError(f"track {index + 1} has no FILE, or no `INDEX 01 MM:SS:FF`")
        next_file_name, next_start = starts.get(index + 1, ("", 0))
        end = next_start if next_file_name == file_name else None
        if end is not None and end <= start:
            raise GenretagError(f"track {index + 2} does not start after track {index + 1}")
        audio_tracks.append(
            CueTrack(
                file_name,
                TimeRange(start, end),
                artist=track.get("PERFORMER") or sheet.get("PERFORMER") or None,
                title=track.get("TITLE") or None,
                album=sheet.get("TITLE") or None,
                isrc=track.get("ISRC", "") if track.get("ISRC", "").strip("0") else None,
                genre=track.get("GENRE") or sheet.get("GENRE", ""),
            )
        )
    if not audio_tracks:
        raise GenretagError("the cue sheet has no audio track")
    return audio_tracks
