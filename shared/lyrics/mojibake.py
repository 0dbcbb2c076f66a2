"""Repairs UTF-8 that another program decoded as a legacy encoding, in lyrics and in tags."""

import re

import ftfy

# A UTF-8 sequence read as cp1252, cp1251 or Mac Roman. ftfy's own check would triple the run time.
_MOJIBAKE_HINT = re.compile(r"[Â-ðРС√‚][\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘-›€™ЂЃЅѓѕ]")


def repair_mojibake(text: str) -> str:
    """Return `text` with sequences such as `Ã£` replaced by the characters that they encode."""
    return ftfy.fix_encoding(text) if not text.isascii() and _MOJIBAKE_HINT.search(text) else text
