import pytest

from genretag.shared.part_names import PartName, ProbeName, format_head_name


@pytest.mark.parametrize(
    ("stored", "expected"), [("bow", PartName("bow")), ("bow-th", PartName("bow", "th"))]
)
def test_part_name_round_trips(stored, expected):
    assert PartName.parse_name(stored) == expected
    assert str(expected) == stored


@pytest.mark.parametrize(
    ("stored", "encoders", "is_joint"),
    [("musicnn", ("musicnn",), False), ("bow-th+spectro", ("bow-th", "spectro"), True)],
)
def test_probe_name_round_trips(stored, encoders, is_joint):
    name = ProbeName.parse_name(stored)
    assert (name.encoders, name.is_joint, str(name)) == (encoders, is_joint, stored)


def test_head_name_has_a_language_suffix_only_for_a_specialist():
    assert [format_head_name(), format_head_name("th")] == ["head", "head-th"]
