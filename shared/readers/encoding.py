"""Decodes the text of input files and tags: chardet detects encodings, and ftfy fixes mojibake."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import chardet

from genretag.shared.errors import GenretagError
from genretag.shared.lyrics.mojibake import repair_mojibake

UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
NON_LATIN_ENCODINGS = ["cp874", "cp1251", "gb18030", "big5", "cp932", "cp949"]
# Excel's "CSV (MS-DOS)" and "CSV (Macintosh)", in Western locales.
RARE_LATIN_ENCODINGS = ["cp850", "mac-roman"]
SAMPLE_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 1 << 20
CERTAIN_CONFIDENCE = 0.2
MIN_CONFIDENCE = 0.005
MIN_CONFIDENCE_RATIO = 1.5
"""Below `CERTAIN_CONFIDENCE`, the factor by which the best candidate must exceed the next."""
MIN_CONFIDENCE_RATIO_TO_THAI = (
    5  # chardet underrates short Thai text, which is valid in most others
)

# Latin text has non-ASCII characters only among ASCII letters, or as a repeated symbol.
_NON_LATIN_RUN = re.compile(rb"([\x80-\x9f\xa1-\xff])(?!\1)[\x80-\x9f\xa1-\xff]{3}")
_NON_LATIN_WORD = re.compile(
    _NON_LATIN_RUN.pattern + rb"|(?<![A-Za-z\x80-\xff])([\xa1-\xff])(?!\2)[\xa1-\xff]++(?![A-Za-z])"
)
# In cp1252, these would be a symbol or a capital within a word, as in "Forr¢", "SÆo" or "itÕs".
_MISPLACED_SYMBOL = re.compile(
    rb"[A-Za-z](?:[\x81-\x83\x86-\x89\x8b\x8d\x90\xa1-\xa4](?!\d)|[\x84\x8a\x9f\xc6\xd5][a-z])"
)


class AmbiguousEncodingError(GenretagError):
    """The text is not Unicode, and is too short or irregular to determine its encoding."""


class TagText(NamedTuple):
    """One value of a tag."""

    text: str
    is_legacy: bool = False
    """Whether its field is not Unicode. `text` then has one character per byte, as in Latin-1."""


def detect_encoding(sample: bytes, *, encoding: str | None = None) -> str:
    """Return the encoding of `sample`, which is a whole text or `SAMPLE_BYTES` of one.

    If `sample` is not Unicode, return `encoding`. Without one, raise `AmbiguousEncodingError` if
    no candidate is clearly the best.
    """
    if b"\0" not in sample and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # ASCII words would outweigh sparse Thai text. chardet ignores errors in the last bytes.
        padding = b" " * 8 if len(sample) < SAMPLE_BYTES else b""
        words = sample.replace(b",", b" ").split()
        sample = b" ".join(word for word in words if not word.isascii()) + padding
        if sample.isascii():
            return encoding or "utf-8"
    is_non_latin = _NON_LATIN_WORD.search(sample)
    latin_encodings = RARE_LATIN_ENCODINGS if _MISPLACED_SYMBOL.search(sample) else []
    candidates = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        include_encodings=[
            *UNICODE_ENCODINGS,
            "cp1252",
            *(NON_LATIN_ENCODINGS if is_non_latin else latin_encodings),
        ],
        no_match_encoding=None,
    )
    # chardet scores "Forró" in cp850 and "Forr¢" in cp1252 equally.
    best, *others = sorted(candidates, key=lambda c: (-c["confidence"], c["encoding"] != "cp850"))
    name = codecs.lookup(best["encoding"]).name if best["encoding"] else None
    if name in UNICODE_ENCODINGS and best["confidence"] >= CERTAIN_CONFIDENCE:
        return name
    if encoding or not name or not is_non_latin:
        default = "utf-8" if not name and b"\0" in sample else "cp1252"
        return encoding or (name if name in latin_encodings else default)
    threshold = MIN_CONFIDENCE
    for other in others:
        is_thai = codecs.lookup(other["encoding"] or "utf-8").name == "cp874"
        ratio = MIN_CONFIDENCE_RATIO_TO_THAI if is_thai else MIN_CONFIDENCE_RATIO
        threshold = max(threshold, ratio * other["confidence"])
    if name != "cp1252" and best["confidence"] < min(threshold, CERTAIN_CONFIDENCE):
        raise AmbiguousEncodingError(
            "the text is not Unicode and its encoding is ambiguous; save it as UTF-8, or pass "
            "--encoding, such as cp874, cp1251 or gbk"
        )
    return name


def decode_text(data: bytes, *, encoding: str | None = None) -> str:
    """Return `data` as text. Invalid bytes become U+FFFD."""
    return data.decode(detect_encoding(data, encoding=encoding), "replace")


def open_text(path: Path, errors: str = "strict", *, encoding: str | None = None) -> TextIO:
    """Open `path` in the encoding detected from its first block that is not plain ASCII."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    return path.open(encoding=detect_encoding(sample, encoding=encoding), errors=errors, newline="")


def read_lines(file: TextIO) -> Iterator[str]:
    """Yield the lines of `file`. Raise `GenretagError` if one reaches `MAX_LINE_CHARACTERS`."""
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise GenretagError(f"a line exceeds {MAX_LINE_CHARACTERS:,} characters")
        yield line


def decode_tags(values: Sequence[TagText], *, encoding: str | None = None) -> list[str]:
    """Return the text of one file's tags. One value is too short a sample, so all are pooled.

    Legacy tag editors store any encoding in Latin-1 fields, so that เพลง decodes as "à¾Å§", and
    later editors copy that text to Unicode fields.
    """
    texts = [value.text for value in values]
    encoded = {}
    for index, (text, is_legacy) in enumerate(values):
        if not text.isascii() and max(text) <= "\xff":
            data = text.encode("latin-1")
            pattern = _NON_LATIN_WORD if is_legacy else _NON_LATIN_RUN
            if (is_legacy and encoding) or pattern.search(data):
                encoded[index] = data
            elif is_legacy:  # Windows writes cp1252, whose punctuation is Latin-1's control codes
                texts[index] = data.decode("sloppy-windows-1252")  # a codec that ftfy registers
    if encoded:
        encoding = detect_encoding(b" ".join(encoded.values()), encoding=encoding)
        for index, data in encoded.items():
            texts[index] = data.decode(encoding, "replace")
    return list(map(repair_mojibake, texts))
