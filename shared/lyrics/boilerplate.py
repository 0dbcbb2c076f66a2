"""Removes the text that lyrics sites and services add: page headers, advertisements and credits."""

import re

# Scrapers join a page's elements without separators, so these may adjoin sung words.
_PAGE_HEADER = re.compile(
    r"\s*(?:\d{1,6} Contributors?.{0,1500}?Lyrics|Translations\S.{0,1500}?Lyrics"
    r"|.{1,200} Lyrics(?=\[))(?s:.{0,1500}?Read More)?"
)
_ADVERTISEMENT = re.compile(
    r"See (?:(?!See ).){1,100}? Live ?Get tickets as low as \S\d+|You might also like(?! [a-z])"
)
_PAGE_FOOTER = re.compile(r"(?:(?<![\d.])[\d.]{1,8}K?)?Embed(?:Share URLCopyEmbedCopy)?\s*\Z")
_SERVICE_FOOTER = re.compile(
    r"(?:\.\.\.\s*)?\** ?This Lyrics is NOT for Commercial use ?\**\s*(?:\(\d+\)\s*)?\Z",
    re.IGNORECASE,
)
_FOOTER_CHARACTERS = 120

_ROLE = (
    r"(?:lyrics?|words|music|written|composed|arranged|produced|mixed|mastered|synced|lrc"
    r"|transcribed|translated|submitted)(?: by)?|(?:song)?writers?(?:\(s\))?|composers?|lyricists?"
    r"|arrangers?|arrangement|producers?|publishers?|artist|album|title|source"
    r"|composi[cç][aã]o(?: de)?|compositor(?:es)?|autor(?:es)?|letra|m[uú]sica|artista|álbum"
    r"|คำร้อง|เนื้อร้อง|ทำนอง|เรียบเรียง(?:เสียงประสาน)?|ศิลปิน|อัลบั้ม|ขับร้อง|เพลง"
    r"|作?[词詞曲]|[编編]曲|[制製]作人?|[监監][制製]|混音|母带|录音|和声|演唱|歌手|专辑|出品|发行"
    r"|작사|작곡|편곡"
)
_CREDIT = re.compile(
    rf"[(\s]*(?:{_ROLE})(?: ?(?:[/&,-]|and|e)? ?(?:{_ROLE})){{0,3}} ?: ?\S.*"
    r"|(?:lyrics )?(?:©|copyright (?:©|\(c\)|\d{4})).*|lyrics (?:powered|provided|licensed) by .*",
    re.IGNORECASE,
)
# Without a colon, a line is a credit only if a capitalized name follows.
_BYLINE = re.compile(
    r"(?:Written|Composed|Produced|Arranged|Lyrics|Music|Words and [Mm]usic) by [A-Z].*"
)


def remove_page_text(text: str) -> str:
    """Return `text` without the header, advertisements and footer of a scraped lyrics page."""
    if "Lyrics" in text and (header := _PAGE_HEADER.match(text)):
        text = text[header.end() :]
    if "You might also like" in text or "Get tickets" in text:
        text = _ADVERTISEMENT.sub("\n", text)
    text = text.rstrip()
    body, footer = text[:-_FOOTER_CHARACTERS], text[-_FOOTER_CHARACTERS:]
    if "Embed" in footer or "ommercial" in footer:
        return body + _SERVICE_FOOTER.sub("", _PAGE_FOOTER.sub("", footer))
    return text


def is_credit(line: str) -> bool:
    """Return whether `line` credits a writer, performer or publisher."""
    has_marker = ":" in line or "©" in line or " by " in line or "opyright" in line
    return has_marker and bool(_CREDIT.fullmatch(line) or _BYLINE.fullmatch(line))
