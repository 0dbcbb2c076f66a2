"""Extracts the sung lines of timed lyrics: LRC, SRT, WebVTT, SBV, SSA and TTML."""

import re
from itertools import takewhile

from genretag.shared.song import MAX_LYRICS_CHARACTERS

_LRC_TIMESTAMP = re.compile(
    r"\[(?:(\d{1,2}):(?=\d\d:\d\d\.))?(\d{1,3}):(\d\d?)(?:[.:,](\d{1,6}))?\]\s*"
)
_LRC_TITLE = re.compile(r"\S.* [-–] \S.*")
_LRC_TITLE_SECONDS = 0.5

_CUE_TIME = r"(?:\d{1,3}:)?\d\d?:\d\d[.,]\d{1,3}"
_CUE_TIMING = re.compile(rf"^ *{_CUE_TIME}(?: *--> *|,){_CUE_TIME}.*", re.MULTILINE)
_CUE_MARKUP = re.compile(
    r"</?(?:[\d:.]+|(?:[cv]|lang|ruby)\b[^<>\n]*)>|<rt>[^<]*</rt>|\{\\[^{}\n]*\}"
)
_SSA_DIALOGUE = re.compile(r"^Dialogue:(?:[^,\n]*,){9}(.*)", re.MULTILINE)
_SSA_OVERRIDE = re.compile(r"\{[^{}\n]*\}")

_TTML_ROOT = re.compile(r"<(?:\w+:)?tt[\s>]")
_TTML_BODY = re.compile(r"<(?:\w+:)?body\b")
_TTML_TRANSLATION = re.compile(
    r"<span\b[^<>]{0,200}role=.x-(?:translation|roman)[^<>]{0,200}>[^<]*"
)
_TTML_LINE_BREAK = re.compile(r"</(?:\w+:)?p>|<(?:\w+:)?br\b[^<>]*>")
_XML_TAG = re.compile(r"<[^<>]*>")


def extract_ttml_text(text: str) -> str:
    """Return the lines of a TTML document with their entities unresolved, or else `text`."""
    if not (_TTML_ROOT.search(text) and (body := _TTML_BODY.search(text))):
        return text
    text = _TTML_TRANSLATION.sub("", " ".join(text[body.start() :].split()))
    return _XML_TAG.sub("", _TTML_LINE_BREAK.sub("\n", text))


def extract_ssa_text(text: str) -> str:
    """Return the lines of SSA or ASS subtitles with their line breaks escaped, or else `text`."""
    if "Dialogue:" in text and (events := _SSA_DIALOGUE.findall(text)):
        return _SSA_OVERRIDE.sub("", "\n".join(events)).replace("\\h", " ")
    return text


def extract_cue_text(text: str) -> str:
    """Return the lines of SRT, WebVTT or SBV subtitles, or else `text`."""
    if ":" not in text or len(cues := _CUE_TIMING.split(text)) == 1:
        return text
    lines: list[str] = []
    for index, cue in enumerate(cues[1:], start=2):
        cue_lines = cue.removesuffix("\n").split("\n")[1:]
        if index < len(cues) and cue_lines and cue_lines[-1].strip().isdecimal():
            cue_lines.pop()  # the next cue's number
        lines += takewhile(str.strip, cue_lines)  # a blank line precedes identifiers and notes
    return _CUE_MARKUP.sub("", "\n".join(lines))


def expand_lrc_lines(text: str) -> str:
    """Return each line of LRC once per timestamp, ordered by time, without a leading title.

    A line with no timestamp follows the previous line. Repetitions are dropped once they total
    `MAX_LYRICS_CHARACTERS`.
    """
    if not _LRC_TIMESTAMP.search(text):
        return text
    timed_lines: list[tuple[float, str]] = []
    times, repeated_characters = [-1.0], 0
    for line in map(str.strip, text.split("\n")):
        offset, line_times = 0, set()
        while match := _LRC_TIMESTAMP.match(line, offset):
            hours, minutes, seconds, fraction = match.groups("0")
            line_times.add(3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}"))
            offset = match.end()
        times, line = sorted(line_times) or times, line[offset:]
        if line:
            repeated_characters += (len(line) + 1) * (len(times) - 1)
            if repeated_characters > MAX_LYRICS_CHARACTERS:
                times = times[:1]
            timed_lines += ((time, line) for time in times)
    timed_lines.sort(key=lambda timed_line: timed_line[0])
    return "\n".join(
        line
        for time, line in timed_lines
        if not (0 <= time < _LRC_TITLE_SECONDS and len(line) < 200 and _LRC_TITLE.fullmatch(line))
    )
