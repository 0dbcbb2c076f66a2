"""The artist key, whose hash released model versions store."""

import pytest

from genretag.shared.artists import hash_artist


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("João", "40b36618349ae9cb"),
        ("JOAO (feat. Ana)", "40b36618349ae9cb"),
        ("João part. Ana", "40b36618349ae9cb"),
        ("ไผ่ พงศธร", "772be30df8f897de"),
        ("Various Artists", None),
        (None, None),
    ],
)
def test_artist_hash_equals_the_released_value(name, expected):
    assert hash_artist(name) == expected
