"""Comparisons with released output, which tolerate keys that later releases add."""

import pytest

SCORE_TOLERANCE = 0.002


def select_released_keys(actual, expected):
    """Return `actual` without the dictionary keys that `expected` lacks, at any depth."""
    if isinstance(actual, dict) and isinstance(expected, dict) and expected:
        return {k: select_released_keys(v, expected[k]) for k, v in actual.items() if k in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_released_keys, actual, expected))
    return actual


def assert_same_export(actual, expected):
    """Both map song ids to stored results."""
    assert list(actual) == list(expected)
    assert select_released_keys(actual, expected) == expected


def assert_equivalent_result(actual, expected, tolerance=SCORE_TOLERANCE):
    """Compare a recomputed result: scores within `tolerance`, and `reason` in any wording."""
    scores = expected["scores"] and pytest.approx(expected["scores"], abs=tolerance)
    actual = select_released_keys(actual, expected) | {"reason": bool(actual["reason"])}
    assert actual == expected | {"scores": scores, "reason": bool(expected["reason"])}
