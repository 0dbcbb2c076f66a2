"""Which files of a directory or an S3 prefix are songs, and which lyrics file each has."""

import os
import random
from pathlib import Path

import pytest

from genretag.shared import s3 as s3_client
from genretag.shared.readers import file_listing

SONGS = {
    ".5 Estrada/a.mp3": None,
    "Recycler/a.mp3": None,
    "album/a.mp3": "album/a.lrc",
    "album/a b/nested.mp3": None,
    "album/b.flac": "album/b.pt-BR.srt",
    "album/c.mp3": "album/Lyrics/C.ttml",
    "album/d.mp3": "album/d.mp3.txt",
    "album/e.mp3": None,
    "album/z.mp3": "album/z.vtt",
    "artist/double/CD1/a.mp3": "artist/double/letras/a.lrc",
    "artist/double/Disc 2/a.mp3": "artist/double/Disc 2/a.lrc",
    "other/Lyrics/a.mp3": "other/Lyrics/a.txt",
}
STANDALONE_LYRICS = ["poem.txt", "words/a.lrc", "words/b.srt", "album/Lyrics/unreleased.txt"]
IGNORED_FILES = [
    *(f"{name}/a.mp3" for name in "#recycle #snapshot $Recycle.Bin @Recycle RECYCLER".split()),
    *(f"album/{name}/a.mp3" for name in ".Trash-1000 .zfs @eaDir @Recently-Snapshot".split()),
    *"README.txt words/a.txt words/info.txt artist/about us.txt".split(" ", 3),
    *"album/a.txt album/a.en.lrc album/e.mix.lrc album/Lyrics/a.en.lrc album/Scans/ocr.txt".split(),
    "artist/double/thanks.txt",
]
FILES = [*SONGS, *filter(None, SONGS.values()), *STANDALONE_LYRICS, *IGNORED_FILES]
EXPECTED_PAIRS = {*SONGS.items(), *((None, name) for name in STANDALONE_LYRICS)}


def create_files(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def get_pairs(listing, root):
    pairs = [tuple(file and file.location.removeprefix(f"{root}/") for file in s) for s in listing]
    assert len(pairs) == len({*pairs})
    return {*pairs}


def test_directory_is_listed(tmp_path):
    create_files(tmp_path, FILES)
    assert get_pairs(file_listing.list_directory(tmp_path), tmp_path) == EXPECTED_PAIRS


def test_single_file_has_the_same_lyrics_as_in_its_directory(tmp_path):
    create_files(tmp_path, FILES)
    for audio, lyrics in SONGS.items():
        assert get_pairs(file_listing.list_file(tmp_path / audio), tmp_path) == {(audio, lyrics)}


def test_notes_beside_disc_directories_of_the_source_are_not_songs(tmp_path):
    create_files(tmp_path, ["CD 1/a.mp3", "Banda Um - 1999.txt"])
    assert get_pairs(file_listing.list_directory(tmp_path), tmp_path) == {("CD 1/a.mp3", None)}


def test_files_of_one_directory_share_a_listing_until_it_changes(tmp_path, monkeypatch):
    create_files(tmp_path, ["a.mp3", "b.mp3"])
    listed_directories, list_names = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda d: listed_directories.append(d) or list_names(d))
    with monkeypatch.context() as patch:
        patch.setattr(file_listing, "TIMESTAMP_RESOLUTION_SECONDS", -1)
        songs = [next(file_listing.list_file(tmp_path / name)) for name in ("a.mp3", "b.mp3")]
    assert ([song.lyrics for song in songs], len(listed_directories)) == ([None, None], 1)
    create_files(tmp_path, ["a.lrc"])
    assert Path(next(file_listing.list_file(tmp_path / "a.mp3")).lyrics.location).name == "a.lrc"


def test_s3_listing_may_be_in_any_order(s3, monkeypatch):
    for name in FILES:
        s3.put_object(f".listing/{name}", b"x")
    root, entries = "s3://music/.listing", list(s3_client.list_objects("music", ".listing"))
    assert get_pairs(file_listing.list_bucket(f"{root}/album/b.flac"), root) == {
        ("album/b.flac", "album/b.pt-BR.srt")
    }
    expected = list(file_listing.list_bucket(root))
    assert get_pairs(expected, root) == EXPECTED_PAIRS
    monkeypatch.setattr(s3_client, "list_objects", lambda *_: entries)
    for seed in range(20):
        random.Random(seed).shuffle(entries)
        assert list(file_listing.list_bucket(root)) == expected


@pytest.mark.parametrize("name", ["Lyrics", ".hidden", "Scans"])
def test_name_of_the_source_directory_is_irrelevant(tmp_path, name):
    create_files(root := tmp_path / name, ["a.txt"])
    assert get_pairs(file_listing.list_directory(root), root) == {(None, "a.txt")}
