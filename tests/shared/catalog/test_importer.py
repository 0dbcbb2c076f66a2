"""Importing songs, and detecting which ones changed."""

import os

from genretag.shared.catalog import importer, pagination
from genretag.shared.catalog.import_options import ImportCounts
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import read_songs, sample_songs
from genretag.shared.catalog.statistics import read_status
from genretag.shared.location import Audio
from genretag.shared.song import Song
from tests.shared.catalog.fake_worker import tag_waiting_songs


def list_pending_ids(catalog):
    return [result.id for result in read_results(catalog) if result.status == "pending"]


def test_songs_round_trip(catalog, monkeypatch):
    monkeypatch.setattr(importer, "IMPORT_BATCH_SIZE", 2)
    monkeypatch.setattr(pagination, "READ_PAGE_SIZE", 2)
    songs = [
        Song(
            "'); DROP TABLE x; -- %s",
            Audio("/m", "ก.mp3"),
            'a\\b"\n{c}',
            ("ลูกทุ่ง",),
            "NULL",
            "t",
            "th",
        ),
        *(Song(f"00{i}", lyrics="x") for i in range(4)),
    ]
    assert import_songs(catalog, songs) == ImportCounts(added=5)
    assert list(read_songs(catalog)) == songs
    assert import_songs(catalog, songs) == ImportCounts(unchanged=5)
    assert sample_songs(catalog, 3) == sample_songs(catalog, 3)
    assert len(sample_songs(catalog, 3)) == 3


def test_only_changed_model_inputs_require_tagging(catalog, tmp_path):
    (tmp_path / "a.mp3").write_text("one")

    def build_songs(lyrics, language, labels):
        return [
            Song("audio", Audio(str(tmp_path), "a.mp3")),
            Song("lyrics", lyrics=lyrics),
            Song("language", lyrics="x", language=language),
            Song("labels", lyrics="x", labels=labels, title=labels[0]),
        ]

    import_songs(catalog, build_songs("a", "th", ("Pop",)))
    tag_waiting_songs(catalog)
    assert list_pending_ids(catalog) == []
    (tmp_path / "a.mp3").write_text("two")
    os.utime(tmp_path / "a.mp3", (1, 1))
    assert import_songs(catalog, build_songs("b", "lo", ("Jazz",))) == ImportCounts(updated=4)
    assert list_pending_ids(catalog) == ["audio", "lyrics", "language"]
    assert read_status(catalog, None).pending == 3
    assert [result.genres for result in read_results(catalog)] == [("Rock",)] * 3 + [("Jazz",)]


def test_omitted_fields_are_preserved(catalog):
    import_songs(catalog, [Song("1", Audio("/m", "a.mp3"), "words", ("Pop",), "Ana")])
    import_songs(catalog, [Song("1", labels=("Samba",), given=frozenset({"labels"}))])
    assert list(read_songs(catalog)) == [
        Song("1", Audio("/m", "a.mp3"), "words", ("Samba",), "Ana")
    ]


def test_import_from_an_unmounted_share_changes_nothing(catalog, tmp_path):
    (share := tmp_path / "share").mkdir()
    (share / "a.mp3").write_text("x")
    import_songs(catalog, [Song("1", Audio(str(share), "a.mp3"))])
    share.rename(tmp_path / "unmounted")
    assert import_songs(catalog, [Song("1", Audio(str(share), "a.mp3"))]) == ImportCounts(
        unchanged=1
    )


def test_replaced_s3_object_counts_as_an_update(catalog, s3):
    address = s3.put_object("etag.mp3", b"one")
    import_songs(catalog, [Song("1", Audio.at(address))])
    assert import_songs(catalog, [Song("1", Audio.at(address))]) == ImportCounts(unchanged=1)
    s3.put_object("etag.mp3", b"two")
    assert import_songs(catalog, [Song("1", Audio.at(address))]) == ImportCounts(updated=1)
