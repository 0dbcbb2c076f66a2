"""Converts cell values of any table format to text."""

from collections.abc import Iterable


def is_blank(row: Iterable[object]) -> bool:
    """Return whether every cell of `row` is empty or whitespace."""
    return not any(map(format_cell, row))


def format_cell(value: object) -> str:
    """Return `value` as stripped, valid UTF-8 text with LF line endings and no NUL characters.

    `None` and NaN are empty, an integral float has no decimal point, and each item of a list is
    terminated by `;`.
    """
    if isinstance(value, str):
        text = value.strip()
        if "\r" in text or "\0" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
        return text if text.isascii() else text.encode(errors="replace").decode()
    if value is None or value != value:  # data frames store an empty cell as NaN
        return ""
    if isinstance(value, bytes):
        return format_cell(value.decode(errors="replace"))
    if isinstance(value, list | tuple):
        return "".join(f"{text};" for text in map(format_cell, value) if text)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)
