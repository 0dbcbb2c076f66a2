from dataclasses import replace

import pytest

from genretag.shared.postprocessing import context
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from genretag.shared.result import ContextCounts
from tests.context.tagging import (
    LIKELY_ROCK,
    MANIFEST,
    ROCK,
    SAMBA,
    UNSURE,
    build_raw_result,
    build_song,
)


def tag_with_context(*songs, manifest=MANIFEST):
    siblings = [Sibling.from_song(song, build_raw_result(song, manifest)) for song in songs]
    apply_context(siblings, manifest)
    return [sibling.result for sibling in siblings]


def test_siblings_decide_an_undecided_song():
    others = [build_song(f"{i}", "OS Mutantes feat. X", LIKELY_ROCK) for i in range(4)]
    result, *_ = tag_with_context(build_song("a", "Os Mutantes", UNSURE), *others)
    assert (result.status, result.predicted) == ("tagged", ("Rock",))
    assert (result.reason, result.reason_code) == (None, None)
    assert tuple(result.raw_scores.values()) == UNSURE
    assert result.context == ContextCounts(4, 0, 0, 0)
    assert sum(result.scores.values()) == pytest.approx(1, abs=1e-3)


def test_a_label_counts_for_siblings_and_never_for_its_own_song():
    songs = [build_song(id, "A", UNSURE) for id in "ab"]
    unlabelled = tag_with_context(*songs)
    labelled = tag_with_context(replace(songs[0], labels=("forro",)), songs[1])
    assert labelled[0].scores == unlabelled[0].scores
    assert (labelled[1].predicted, labelled[1].context.artist_labels) == (("Forró",), 1)


def test_a_label_that_the_version_lacks_has_no_effect():
    songs = [build_song(id, "A", LIKELY_ROCK) for id in "ab"]
    labelled = tag_with_context(replace(songs[0], labels=("Lukthung",)), songs[1])
    assert labelled[1] == tag_with_context(*songs)[1]


@pytest.mark.parametrize(("rock_count", "samba_count"), [(1, 1), (5, 5), (14, 6)])
@pytest.mark.parametrize("labels", [(), ("Rock",)])
def test_an_artist_with_two_clear_genres_keeps_both(rock_count, samba_count, labels):
    songs = [build_song(f"r{i}", "A", ROCK, labels=labels) for i in range(rock_count)]
    songs += [build_song(f"s{i}", "A", SAMBA) for i in range(samba_count)]
    predicted = [result.predicted for result in tag_with_context(*songs)]
    assert predicted == [("Rock",)] * rock_count + [("Samba",)] * samba_count


def test_an_album_decides_within_an_artist_of_two_genres():
    songs = [build_song("a", "A", UNSURE, album="ONE")]
    songs += [build_song(f"r{i}", "A", ROCK, album="One") for i in range(6)]
    songs += [build_song(f"s{i}", "A", SAMBA, album="Two") for i in range(6)]
    result = tag_with_context(*songs)[0]
    assert (result.predicted, result.context) == (("Rock",), ContextCounts(0, 0, 6, 0))


@pytest.mark.parametrize(
    "artists",
    [[name] * 2 for name in (None, "Various Artists", "V.A.", "Vários", "รวมศิลปิน", "[unknown]")]
    + [["A", "B"]],
)
def test_placeholders_and_compilations_give_no_context(artists):
    songs = [build_song(f"{i}", x, LIKELY_ROCK, album="Hits") for i, x in enumerate(artists)]
    assert tag_with_context(*songs) == [build_raw_result(song) for song in songs]


def test_an_artist_over_the_limit_gives_no_context(monkeypatch):
    monkeypatch.setattr(context, "MAX_ARTIST_SONGS", 2)
    songs = [build_song(id, "A", LIKELY_ROCK) for id in "abc"]
    assert [result.context for result in tag_with_context(*songs)] == [None] * 3
