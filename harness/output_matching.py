"""Compares a command's output with the output that a documentation page shows for it.

The shown output must match line by line, ignoring blank lines and the width of whitespace, with
these exceptions:

- A line that is only `...` matches any number of lines.
- `...` within a line matches any text on that line.
- A decimal number, such as a score, matches within `DECIMAL_TOLERANCE`. Integers match exactly.
- A duration, such as `2.5 s` or `40 ms`, matches any duration.
"""

import re

WILDCARD = "..."
DECIMAL_TOLERANCE = 0.05
DURATION = r"\d+(?:\.\d+)? ?m?s\b"
DECIMAL = r"\d+\.\d+"
VARIABLE_TEXT = re.compile(rf"(\.\.\.|(?<![\w.]){DURATION}|(?<![\w.]){DECIMAL}(?![\w.]\d))")


def matches_output(expected, actual):
    """Return whether the output `actual` matches the documented output `expected`."""
    actual_lines = _split_lines(actual)
    indices = {0}  # the indices in `actual_lines` at which the next expected line can match
    for expected_line in _split_lines(expected):
        if expected_line == WILDCARD and indices:
            indices = set(range(min(indices), len(actual_lines) + 1))
        else:
            indices = {
                index + 1
                for index in indices
                if index < len(actual_lines) and _matches_line(expected_line, actual_lines[index])
            }
    return len(actual_lines) in indices


def _split_lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _matches_line(expected, actual):
    pattern, expected_numbers = "", []
    for index, part in enumerate(VARIABLE_TEXT.split(expected)):
        if index % 2 == 0:
            pattern += re.escape(part)
        elif part == WILDCARD:
            pattern += ".*?"
        elif re.fullmatch(DURATION, part):
            pattern += DURATION
        else:
            pattern += f"({DECIMAL})"
            expected_numbers.append(float(part))
    match = re.fullmatch(pattern, actual)
    return match is not None and all(
        abs(float(number) - expected_number) <= DECIMAL_TOLERANCE
        for number, expected_number in zip(match.groups(), expected_numbers, strict=True)
    )
