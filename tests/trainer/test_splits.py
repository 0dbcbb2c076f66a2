"""Grouping by artist and duplicate, and the assignment of folds."""

import shutil

import numpy as np

from genretag.shared.location import Audio
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.song import Song
from genretag.trainer.data.deduplication import compute_fingerprints
from genretag.trainer.data.splits import assign_folds, group_songs
from genretag.trainer.data.targets import build_label_matrix
from tests.trainer.synthetic_songs import generate_songs


def build_groups(songs):
    targets = build_label_matrix([song.labels for song in songs], ["A", "B", "C"])
    fingerprints = [
        compute_fingerprints(normalize_lyrics(song.lyrics or ""), song.audio) for song in songs
    ]
    return group_songs(songs, fingerprints, targets), targets


def test_folds_group_artist_credits_and_stratify_genres():
    credit_formats = ["Ana {}", "ANA {} feat. Bia", "ana-{} (part. Caio)"]
    songs = [
        Song(f"{artist}{credit}", artist=credit.format(artist), labels=("AB"[artist % 2],))
        for artist in range(20)
        for credit in credit_formats
    ]
    groups, targets = build_groups(songs)
    folds = assign_folds(groups.group_ids, targets)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert [targets[folds == fold].sum(axis=0).tolist() for fold in range(5)] == [[6, 6, 0]] * 5
    assert (assign_folds(groups.group_ids, targets, seed=0) == folds).all()
    assert (assign_folds(groups.group_ids, targets, seed=1) != folds).any()


def test_duplicates_by_other_artists_share_a_group(labelled_songs, tmp_path):
    songs = generate_songs(90)
    songs[1].lyrics = f"[Intro] Oh yeah!\n{songs[0].lyrics.upper()[:-20]}"
    songs[2].audio = labelled_songs[0].audio
    songs[3].audio = Audio.at(
        shutil.copy(labelled_songs[0].audio.location, tmp_path / "other name.mp3")
    )
    songs[4].audio = labelled_songs[1].audio
    groups = build_groups(songs)[0].group_ids
    assert (groups[0], groups[2]) == (groups[1], groups[3])
    assert len(set(groups)) == 28


def test_transitive_duplicates_respect_the_maximum_group_size():
    songs = generate_songs(180)
    for artist in range(59):
        songs[60 + artist].lyrics = songs[artist + 1].lyrics
    groups, _ = build_groups(songs)
    assert np.bincount(groups.group_ids).max() <= 27
    same_group = [
        groups.group_ids[60 + artist] == groups.group_ids[artist + 1] for artist in range(59)
    ]
    assert same_group == groups.keep_mask[60:119].tolist()
    assert 0 < (~groups.keep_mask).sum() < 10
