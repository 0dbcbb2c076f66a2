"""Normalizes lyrics: repairs mojibake, and removes all that is not sung."""

import html
import re
import unicodedata

from genretag.shared.lyrics.boilerplate import is_credit, remove_page_text
from genretag.shared.lyrics.mojibake import repair_mojibake
from genretag.shared.lyrics.timed_text import (
    expand_lrc_lines,
    extract_cue_text,
    extract_ssa_text,
    extract_ttml_text,
)

_LINE_BREAK = re.compile(
    r"<br\s*/?>|</p>|</div>|\\r|\\n|_x000D_|\r\n?|[\u2028\u2029]", re.IGNORECASE
)
_LINE_BREAK_STARTS = "<\\_\r\u2028\u2029"
_LONG_CHARACTER_REFERENCE = re.compile(r"&#(?=[0-9]{8})0*([0-9]{1,8})[0-9]*")
_MARKUP = re.compile(r"</?(?:a|b|i|u|p|em|strong|span|div|font)\b[^<>\n]{0,200}>", re.IGNORECASE)
_INVISIBLE = re.compile(r"[\x00\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_WORD_TIMESTAMP = re.compile(r"<\d+:\d\d(?:[.:]\d+)?>")
# Time stamps, LRC headers, inline chords, and section markers, which often name the artist.
_BRACKETED = re.compile(r"\[[^\[\]\n]{0,200}\]")
_SECTION_MARKER = re.compile(
    r"[\W\d]*(?:intro|outro|verse|(?:pre-? ?)?chorus|bridge|hook|solo|interlude|refrain|repeat"
    r"|refrão|introdução|ponte|estribilho|bis|ท่อนฮุก|ดนตรี|ซ้ำ)[\W\dx]*",
    re.IGNORECASE,
)
_CHORD = r"[A-G][#b]?(?:maj|min|dim|aug|sus|add|[mM+º°]|\d|\([#b+\d/-]+\))*+(?:/[A-G\d][#b]?)?"
_CHORD_LINE = re.compile(rf"(?:(?i:intro|solo|outro) ?:?)?[ |(]*(?:{_CHORD}(?:[ |()/-]+|$))++")
_NO_LYRICS = re.compile(
    r"\W*(?:(?:this (?:song|track) is an |música |faixa )?instrumental(?: track| version)?"
    r"|no lyrics(?: available| found)?|lyrics not (?:available|found)|sem letra|n/a|none|null"
    r"|(?:เพลง)?บรรเลง|ไม่มีเนื้อ(?:เพลง|ร้อง))?\W*"
)
# Decomposing sara am beforehand lets Thai text pass NFKC's quick check.
_REPLACEMENTS = dict(zip("‘’´`“”", "''''\"\"", strict=True)) | {"\u0e33": "\u0e4d\u0e32"}
# NFKC decomposes sara am into two code points; a tone mark may be between or after them.
_SPLIT_SARA_AM = re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32([\u0e48-\u0e4b]?)")


def normalize_lyrics(lyrics: str) -> str:
    """Return the sung lines of `lyrics` in lower case; an empty string for an instrumental."""
    text = _unescape_html(_unescape_html(extract_ssa_text(extract_ttml_text(lyrics))))
    text = repair_mojibake(text)
    if any(character in text for character in _LINE_BREAK_STARTS):  # far faster than the pattern
        text = _MARKUP.sub("", _LINE_BREAK.sub("\n", text))
    text = _INVISIBLE.sub("", text)
    text = remove_page_text(expand_lrc_lines(extract_cue_text(text)))
    for original, replacement in _REPLACEMENTS.items():  # str.translate is slow on all but ASCII
        text = text.replace(original, replacement)
    text = unicodedata.normalize("NFKC", text)
    text = _SPLIT_SARA_AM.sub("\\1\\2\u0e33", text).replace("เเ", "แ")
    text = _BRACKETED.sub("", _WORD_TIMESTAMP.sub("", text))
    lines = text.splitlines()
    sung_lines = {line: _clean_line(line) for line in {*lines}}  # choruses repeat
    text = "\n".join(filter(None, map(sung_lines.get, lines))).lower()
    return "" if len(text) < 200 and _NO_LYRICS.fullmatch(text) else text


def _unescape_html(text: str) -> str:
    """Resolve entities. `html.unescape` raises `ValueError` for a number of over 4,300 digits."""
    return html.unescape(_LONG_CHARACTER_REFERENCE.sub(r"&#\1", text))


def _clean_line(line: str) -> str:
    """Return `line` with single spaces; empty if it is a section marker, a credit or chords."""
    line = " ".join(line.split())
    is_annotation = len(line) < 200 and (
        _SECTION_MARKER.fullmatch(line) or _CHORD_LINE.fullmatch(line) or is_credit(line)
    )
    return "" if is_annotation else line
