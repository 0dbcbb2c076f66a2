"""Splits the text of a table cell or a tag into genre names."""

import html
import json
import re
from contextlib import suppress
from html.entities import html5

# The genres of Discogs, Beatport and Apple Music whose names contain a list separator.
_COMPOUND_GENRES = (
    "Folk, World,? (?:&|and) Country",
    "Funk / Soul",
    "R&B / Soul",
    "Hip[- ]?Hop / Rap",
    "Singer / Songwriter",
    "Indie Dance / Nu Disco",
    "Nu Disco / Disco",
    "Minimal / Deep Tech",
    "Organic House / Downtempo",
    "Breaks / Breakbeat / UK Bass",
    "UK Garage / Bassline",
)
_SEPARATOR = re.compile(r"[;；|\r\n]")
_AMBIGUOUS_SEPARATOR = r"(?:[,，、•\\]| / |//)"
_LIST_ITEM = re.compile(
    rf"{_AMBIGUOUS_SEPARATOR}|"
    rf"( ?(?:{'|'.join(_COMPOUND_GENRES).replace(', ', ', ?')})(?= ?(?:{_AMBIGUOUS_SEPARATOR}|$))"
    rf"|(?:\([^()]*+\)|(?!{_AMBIGUOUS_SEPARATOR}).)++)",
    re.IGNORECASE,
)
_ARRAY = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}")
_ARRAY_ITEM = re.compile(r"""\s*+(?:"([^"]*+)"|'([^']*+)'|([^,]++))\s*+(?:,|$)""")
_DATABASE_NULL = re.compile(r"(?<![\w\\])\\N(?!\w)")
_ESCAPED_AMPERSAND = re.compile(r"&(?:amp;)+", re.IGNORECASE)
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z0-9]{2,32};)")


def unescape_entities(text: str) -> str:
    """Decode the HTML entities that end in `;`. `html.unescape` would also change `Ska&reggae`."""
    if "&" not in text or ";" not in text:
        return text
    return _ENTITY.sub(
        lambda match: html.unescape(match[0]) if match[1] in html5 or "#" in match[1] else match[0],
        _ESCAPED_AMPERSAND.sub("&", text),
    )


def split_genre_cell(cell: str) -> list[str]:
    """Return the items of the list in `cell`, which may be blank or repeated.

    The separators are `;`, `|` and line breaks. A cell with none of those is split at commas,
    backslashes and spaced slashes, except within parentheses and `_COMPOUND_GENRES`.
    """
    cell = _DATABASE_NULL.sub("", unescape_entities(cell)).strip(" ")
    if array := _ARRAY.fullmatch(cell):  # as JSON, Python or PostgreSQL prints one
        with suppress(ValueError, RecursionError):
            if all(isinstance(item, str | None) for item in json.loads(cell)) and cell[0] == "[":
                names = (
                    name.encode(errors="replace").decode() for name in json.loads(cell) if name
                )
                return [item for name in names for item in _SEPARATOR.split(name.replace("\0", ""))]
        cell = array[1] or array[2] or ""
        if re.search(r"""(?:^|,)\s?["']""", cell):
            cell = ";".join(map("".join, _ARRAY_ITEM.findall(" ".join(cell.split())))) + ";"
    if _SEPARATOR.search(cell):
        return _SEPARATOR.split(cell)
    return _LIST_ITEM.findall(" ".join(cell.split()))
