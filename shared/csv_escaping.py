"""Escapes CSV cells so that a spreadsheet does not evaluate them as formulas."""

import re

# A spreadsheet that uses another delimiter, as in Brazil, starts a cell after these characters.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA_LOOKAHEAD = r"(?=[\s\"]*[=+\-@＝＋－＠'])"


def escape_cell(text: str) -> str:
    """Insert `'` wherever a cell could start with a formula character or an apostrophe."""
    return re.sub(_CELL_START + _FORMULA_LOOKAHEAD, "'", text)


def unescape_cell(text: str) -> str:
    """Remove the apostrophes that `escape_cell` inserted."""
    return re.sub(_CELL_START + r"'(?=[\s\"']*[=+\-@＝＋－＠'])", "", text)
