"""Embedded tags, sidecar lyrics files and rescans."""

import functools
import io
import os
import shutil
import unicodedata

import mediafile
import numpy as np
import pytest

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.import_options import ImportCounts
from genretag.shared.catalog.importer import find_unchanged_files, import_songs
from genretag.shared.catalog.songs import read_songs
from genretag.shared.errors import UnavailableError
from genretag.shared.readers import audio_files, audio_metadata, read_source
from genretag.shared.sample.generate import write_audio

CODECS = {"mp3": "mp3", "flac": "flac", "m4a": "aac", "opus": "libopus"}
TAGS = {"artist": "สายฝน", "title": "Canção", "lyrics": "ฝนตก\nลงทุ่ง", "genres": ["ลูกทุ่ง", "R&B"]}


def write_tagged_audio(path, **tags):
    write_audio(path, np.zeros(4800, np.float32), 48000, codec=CODECS[path.suffix[1:]])
    file = mediafile.MediaFile(path)
    file.update(tags)
    file.save()
    return path


def read_valid_songs(source, **options):
    return list(read_source(str(source), on_error=pytest.fail, **options))


@pytest.mark.parametrize("suffix", CODECS)
def test_tags_populate_the_song_without_modifying_the_file(tmp_path, suffix):
    path = write_tagged_audio(tmp_path / f"a.{suffix}", **TAGS)
    initial_state = path.read_bytes(), path.stat().st_mtime_ns
    (song,) = read_valid_songs(tmp_path)
    assert (song.artist, song.title, song.lyrics, song.labels) == (
        "สายฝน",
        "Canção",
        "ฝนตก\nลงทุ่ง",
        (),
    )
    assert read_valid_songs(path, trust_tags=True)[0].labels == ("ลูกทุ่ง", "R&B")
    assert (path.read_bytes(), path.stat().st_mtime_ns) == initial_state


def test_tags_are_read_from_s3(tmp_path, s3):
    s3.put_object("tagged/a.flac", write_tagged_audio(tmp_path / "a.flac", **TAGS).read_bytes())
    s3.put_object("tagged/empty.mp3", b"")
    songs = read_valid_songs("s3://music/tagged", trust_tags=True)
    assert [(song.artist, song.labels) for song in songs] == [
        ("สายฝน", ("ลูกทุ่ง", "R&B")),
        (None, ()),
    ]


def test_storage_failure_while_reading_tags_is_raised(tmp_path, monkeypatch):
    class FailingFile(io.FileIO):
        def readinto(self, _):
            raise UnavailableError("storage is unavailable")

    monkeypatch.setattr(audio_metadata, "open_audio", lambda audio: FailingFile(audio.location))
    with pytest.raises(UnavailableError):
        read_valid_songs(write_tagged_audio(tmp_path / "a.mp3", **TAGS))


@pytest.mark.parametrize(
    ("artist", "encoding"),
    [
        ("ไผ่ พงศธร", "cp874"),
        ("ต่าย", "cp874"),
        ("ไผ่", "utf-8"),
        ("Nação", "utf-8"),
        ("NAÇÃO", "latin-1"),
    ],
)
def test_tags_stored_in_latin_1_fields_are_redecoded(tmp_path, artist, encoding):
    path = write_tagged_audio(tmp_path / "a.mp3", artist=artist.encode(encoding).decode("latin-1"))
    assert read_valid_songs(path)[0].artist == artist


def test_sidecar_lyrics_override_tags_regardless_of_case_and_unicode_form(tmp_path):
    write_tagged_audio(tmp_path / unicodedata.normalize("NFD", "Canção.mp3"), **TAGS)
    (tmp_path / "canção.LRC").write_text("[00:01.00]ao lado")
    assert [song.lyrics for song in read_valid_songs(tmp_path)] == ["[00:01.00]ao lado"]


def test_rescan_reads_only_changed_files(tmp_path, monkeypatch):
    (directory := tmp_path / "music").mkdir()
    shutil.copy(write_tagged_audio(directory / "a.mp3", **TAGS), directory / "b.mp3")
    (directory / "b.txt").write_text("ao lado")
    opened_keys, read_metadata = [], audio_files.read_audio_metadata
    monkeypatch.setattr(
        audio_files,
        "read_audio_metadata",
        lambda file, **options: opened_keys.append(file.key) or read_metadata(file, **options),
    )

    with Catalog(f"sqlite:///{tmp_path}/c.db") as catalog:

        def import_directory(**options):
            opened_keys.clear()
            find_unchanged = functools.partial(find_unchanged_files, catalog, None)
            return import_songs(
                catalog, read_valid_songs(directory, find_unchanged=find_unchanged, **options)
            ), opened_keys

        assert import_directory() == (ImportCounts(added=2), ["a.mp3", "b.mp3"])
        assert import_directory() == (ImportCounts(unchanged=2), [])
        os.remove(directory / "b.txt")
        assert import_directory() == (ImportCounts(updated=1, unchanged=1), ["b.mp3"])
        write_tagged_audio(directory / "a.mp3", title="New")
        assert import_directory(trust_tags=True)[0] == ImportCounts(updated=2)
        assert [(song.title, song.lyrics, song.labels) for song in read_songs(catalog)] == [
            ("New", None, ()),
            ("Canção", TAGS["lyrics"], ("ลูกทุ่ง", "R&B")),
        ]
