"""Lists, entities, placeholders and spellings in genre cells."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genretag.shared.taxonomy import Genre, Taxonomy, compute_genre_key, parse_genres

DISCOGS_GENRE = "Folk, World, & Country"
NAMES = [
    *("Rock", "Forró", "ลูกทุ่ง", "R&B", "Drum & Bass", "Hip-Hop/Rap", "Ska&reggae", "Funk / Soul"),
    *(DISCOGS_GENRE, "Techno (Peak Time / Driving)", "Rock 'n' Roll"),
]


@given(
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True),
    st.sampled_from([";", "; ", "|", "\n", ",", ", ", " / ", "\\\\", "//", "，"]),
    st.integers(0, 2),
)
def test_list_round_trips_with_any_separator_and_escaping(names, separator, escape_count):
    cell = separator.join(names)
    for _ in range(escape_count):
        cell = html.escape(cell)
    assert parse_genres(cell) == tuple(names)
    assert parse_genres(json.dumps(names)) == parse_genres(repr(names)) == tuple(names)


@given(st.text("ab &;,/\\N[]{}()\"'#1\n|", max_size=20))
def test_any_cell_yields_distinct_storable_names(cell):
    genres = parse_genres(cell)
    assert len({*map(compute_genre_key, genres)}) == len(genres)
    assert all(name == name.strip() and not {*name} & {*";|\n"} for name in genres)


@pytest.mark.parametrize(
    ("cell", "genres"),
    [
        ("[Live]; Rock; [Demo]", ("[Live]", "Rock", "[Demo]")),
        ('{"Drum & Bass",Rock,NULL}', ("Drum & Bass", "Rock")),
        ("Jazz Funk / Soul", ("Jazz Funk", "Soul")),
        ("Rock / Metal;", ("Rock / Metal",)),
        ("Ska&reggae;Pop", ("Ska&reggae", "Pop")),
        ("Forr&oacute;; Ax&#233;", ("Forró", "Axé")),
        ("Rock\\Noise", ("Rock", "Noise")),
        ("\\N", ()),
        ("Pop, \\N, (null), <NA>, NULL", ("Pop",)),
        ("[]", ()),
    ],
)
def test_cell_yields_its_genres(cell, genres):
    assert parse_genres(cell) == genres


def test_oversized_character_reference_stays_text():
    assert parse_genres(f"&#{'9' * 5000};") == (f"&#{'9' * 5000}",)


def test_taxonomy_resolves_other_spellings_of_and():
    genres = {compute_genre_key(name): Genre(name) for name in ("Drum & Bass", "R&B")}
    taxonomy = Taxonomy(genres, genres.keys())
    labels = "drum and bass", "Drum'n'Bass", "RnB", "R and B"
    assert taxonomy.resolve_labels((*labels, "RB")) == ("Drum & Bass", "R&B", "RB")
    assert taxonomy.get_validation_error(labels) is None
