"""Restores, moves, partial reads and edits of a connected source keep every label."""

import shutil

import pytest
from sqlalchemy import update

from genretag.shared.catalog import schema
from genretag.shared.catalog.moves import MoveDetector
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import read_songs
from genretag.trainer.data.loading import load_labelled_songs
from genretag.worker.connectors.sync import SourceSynchronizer
from harness.deployment import write_table
from tests.labels.workflow import predict_genre


def connect_tagged_tracks(workflow, count, **options):
    workflow.create_tracks(count)
    workflow.connect_tracks(**options)
    workflow.tag_songs(1)


def predict_cells(count, version):
    return {str(i): predict_genre(str(i), version) for i in range(count)}


def test_restoring_the_users_table_keeps_labels_and_invents_none(workflow):
    connect_tagged_tracks(workflow, 30)
    dump = workflow.dump_tracks()
    expected = {str(i): "Jazz" for i in range(10)}
    workflow.import_rows("labels.csv", [{"id": id, "genres": "Jazz"} for id in expected])
    workflow.tag_songs(2)
    workflow.restore_tracks(dump)
    workflow.sync()
    assert workflow.read_labels() == expected
    assert workflow.read_cells() == predict_cells(30, 2) | expected


@pytest.mark.parametrize("write_back", [None, "genre"])
def test_restoring_the_catalog_from_before_a_write_back_invents_no_label(workflow, write_back):
    workflow.create_tracks(40)
    workflow.connect_tracks(write_back=write_back)
    workflow.tag_songs(1, write_back=False)
    backup = workflow.dump_catalog()
    workflow.run("sources", "write-back", "db", "genre")
    workflow.set_cell(7, "Jazz")
    workflow.restore_catalog(backup)
    output = workflow.sync(expected_status=0 if write_back else 1)
    assert write_back or "skipped the labels of 39 rows" in output.log
    assert workflow.read_labels() == {"7": "Jazz"}
    workflow.tag_songs(2)
    workflow.run("sources", "write-back", "db", "genre")
    assert workflow.read_labels() == {"7": "Jazz"}
    assert workflow.read_cells() == predict_cells(40, 2) | {"7": "Jazz"}


def test_held_cells_become_labels_with_force(workflow):
    connect_tagged_tracks(workflow, 25, write_back=None)
    for id, genre in predict_cells(25, 1).items():
        workflow.set_cell(id, genre)
    workflow.sync(expected_status=1)
    assert "--force" in workflow.sync().log
    assert workflow.read_labels() == {}
    workflow.sync("--force")
    workflow.sync()
    assert workflow.read_labels() == predict_cells(25, 1)


@pytest.mark.parametrize("write_back", [None, "style"])
def test_renaming_the_write_back_column_invents_no_label(workflow, write_back):
    connect_tagged_tracks(workflow, 5)
    workflow.tag_songs(2, write_back=False)
    workflow.execute("ALTER TABLE tracks RENAME COLUMN genre TO style")
    workflow.run("sources", "write-back", "db", "--off")
    workflow.connect_tracks("--map", "genres=style", write_back=write_back)
    assert workflow.read_labels() == {}
    assert workflow.read_cells("style") == predict_cells(5, 2 if write_back else 1)


def test_changing_the_letter_case_invents_no_label(workflow):
    connect_tagged_tracks(workflow, 5)
    workflow.execute("UPDATE tracks SET genre = upper(genre)")
    assert "0 written back" in workflow.sync().stdout
    workflow.tag_songs(2)
    assert (workflow.read_labels(), workflow.read_cells()) == ({}, predict_cells(5, 2))


@pytest.mark.parametrize("expression", ["lower(NEW.genre)", "NEW.genre || ' music'"])
def test_a_trigger_that_rewrites_the_value_invents_no_label(workflow, is_postgresql, expression):
    workflow.create_tracks(5)
    if is_postgresql:
        workflow.execute(
            "CREATE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$BEGIN NEW.genre := {expression}; RETURN NEW; END$$;"
            "CREATE TRIGGER t BEFORE UPDATE ON tracks FOR EACH ROW EXECUTE FUNCTION rewrite()"
        )
    else:
        workflow.execute(
            "CREATE TRIGGER t AFTER UPDATE ON tracks "
            f"BEGIN UPDATE tracks SET genre = {expression} WHERE id = NEW.id; END"
        )
    workflow.connect_tracks()
    for version in (1, 2):
        workflow.tag_songs(version)
        assert "0 written back" in workflow.sync().stdout
        assert workflow.read_labels() == {}
        cell = workflow.read_cells()["0"]
        assert cell != predict_genre("0", version) or cell == cell.lower()
        assert cell.lower().startswith(predict_genre("0", version).lower())


def test_importing_a_dump_of_the_table_invents_no_label(workflow):
    connect_tagged_tracks(workflow, 3)
    workflow.set_cell(1, "Jazz")
    rows = [
        {"id": id, "title": title, "genre": cell} for id, _, title, cell in workflow.dump_tracks()
    ]
    workflow.tag_songs(2)
    assert "the labels of 2 skipped" in workflow.import_rows("dump.csv", rows).stdout
    assert workflow.read_labels() == {"1": "Jazz"}


def test_labels_and_results_follow_renamed_files_and_directories(workflow):
    music = workflow.music_directory
    for index in range(15):
        workflow.write_audio(f"album/{index}.mp3", index)
    (music / "words").mkdir()
    (music / "words/a.txt").write_text("a song without audio")
    workflow.run("sources", "add", "disk", music)
    workflow.tag_songs(1)
    for name, label in (("album/0.mp3", "Jazz"), ("album/1.mp3", "Funk"), ("words/a.txt", "Axé")):
        workflow.correct(f"{music}/{name}", label)
    predictions = [result.predicted for result in workflow.read_results().values()]

    (music / "album").rename(music / "Álbum")
    (music / "words/a.txt").rename(music / "words/b.txt")
    assert "0 songs added, 16 updated (16 moved), 0 unchanged, 0 removed" in workflow.sync().stdout
    (music / "Álbum/0.mp3").rename(music / "Álbum/swap.mp3")
    (music / "Álbum/1.mp3").rename(music / "Álbum/0.mp3")
    (music / "Álbum/swap.mp3").rename(music / "Álbum/1.mp3")
    workflow.sync()
    assert workflow.read_labels() == {
        f"{music}/Álbum/1.mp3": "Jazz",
        f"{music}/Álbum/0.mp3": "Funk",
        f"{music}/words/b.txt": "Axé",
    }
    assert [result.predicted for result in workflow.read_results().values()] == predictions
    assert workflow.tag_songs(2, pending_only=True) == 0
    assert all(song.embeddings for song in read_songs(workflow.catalog) if song.audio)


def test_labels_follow_a_file_that_is_copied_and_later_deleted(workflow):
    original, _ = workflow.write_audio("old/a.mp3", 1), workflow.write_audio("other.mp3", 2)
    workflow.run("sources", "add", "disk", workflow.music_directory)
    workflow.correct(str(original), "Jazz")
    copy = shutil.copy(original, workflow.music_directory)
    workflow.sync()
    original.unlink()
    workflow.sync()
    assert workflow.read_labels() == {copy: "Jazz"}


def test_a_row_that_gets_a_new_id_keeps_its_label_and_invents_none(workflow):
    connect_tagged_tracks(workflow, 3)
    workflow.correct("0", "Jazz")
    workflow.execute("UPDATE tracks SET id = id + 10")
    workflow.sync()
    assert workflow.read_labels() == {"10": "Jazz"}


@pytest.mark.parametrize("sync_between", [False, True])
def test_moving_files_before_updating_their_paths_keeps_the_cells(workflow, sync_between):
    connect_tagged_tracks(workflow, 3)
    (workflow.music_directory / "new").mkdir()
    for path in workflow.music_directory.glob("*.mp3"):
        path.rename(workflow.music_directory / "new" / path.name)
    if sync_between:
        workflow.sync()
        workflow.tag_songs(1, pending_only=True)
        assert {result.status for result in workflow.read_results().values()} == {"failed"}
        assert workflow.read_cells() == predict_cells(3, 1)
    workflow.execute("UPDATE tracks SET audio = 'new/' || audio")
    workflow.sync()
    assert workflow.tag_songs(1, pending_only=True) == (3 if sync_between else 0)
    assert (workflow.read_cells(), workflow.read_labels()) == (predict_cells(3, 1), {})


def test_a_partial_read_is_held_and_a_forced_removal_is_restored_whole(workflow):
    connect_tagged_tracks(workflow, 40)
    workflow.correct("30", "Jazz")
    results, dump = workflow.read_results(), workflow.dump_tracks()
    workflow.write_audio("new.mp3", 99)
    workflow.restore_tracks([*dump[:4], (99, "new.mp3", "New", None)])
    output = workflow.sync(expected_status=1)
    assert "lacks 36 of its 40 songs" in output.log
    assert workflow.read_results().keys() == {*results, "99"}
    assert "36 removed" in workflow.sync("--force").stdout
    assert workflow.read_json("history", "30")[0]["labels"] == ["Jazz"]
    workflow.import_rows("old.csv", [{"id": "30", "genres": "Jazz"}])
    assert workflow.read_json("status")["songs"] == 5

    workflow.restore_tracks(dump)
    workflow.sync()
    assert workflow.read_results() == results
    assert workflow.tag_songs(2, pending_only=True) == 0
    assert all(song.embeddings for song in read_songs(workflow.catalog))


@pytest.mark.parametrize("title", ["Another song", None])
def test_another_recording_that_reuses_an_id_has_no_label(workflow, title):
    connect_tagged_tracks(workflow, 3)
    workflow.correct("2", "Jazz")
    dump = workflow.dump_tracks()
    workflow.restore_tracks(dump[:2])
    workflow.sync()
    workflow.write_audio("2.mp3", "another")
    workflow.restore_tracks([*dump[:2], (2, "2.mp3", title, None)])
    workflow.sync()
    assert (workflow.read_labels(), workflow.read_results()["2"].status) == ({}, "pending")
    assert "Removed 1 song" in workflow.run("remove", "2", "--deleted").stdout
    assert "no deleted song" in workflow.run("remove", "2", "--deleted", expected_status=2).log


def test_a_replaced_row_has_no_label_but_a_retitled_or_remastered_one_does(workflow):
    connect_tagged_tracks(workflow, 3)
    workflow.run("label", "Jazz", "0", "1", "2")
    workflow.write_audio("1.mp3", "remaster")
    workflow.write_audio("other.mp3", "another")
    workflow.execute("UPDATE tracks SET title = 'Corrected' WHERE id = 0")
    workflow.execute("UPDATE tracks SET title = 'Other', audio = 'other.mp3' WHERE id = 2")
    workflow.sync()
    assert workflow.read_labels() == {"0": "Jazz", "1": "Jazz"}


def test_remove_is_refused_until_the_song_has_left_its_source(workflow):
    connect_tagged_tracks(workflow, 3)
    workflow.correct("2", "Jazz")
    assert "Delete it at the source" in workflow.run("remove", "2", expected_status=2).log
    assert workflow.read_labels() == {"2": "Jazz"}
    *rows, (*last_row, _) = workflow.dump_tracks()
    workflow.restore_tracks(rows)
    workflow.sync()
    workflow.run("remove", "2")
    workflow.restore_tracks([*rows, (*last_row, None)])
    workflow.sync()
    assert workflow.read_labels() == {}


def test_a_correction_saved_after_a_cell_edit_wins_and_is_listed(workflow):
    connect_tagged_tracks(workflow, 2)
    workflow.set_cell(0, "Axé")
    workflow.correct("0", "Jazz")
    assert "conflict" in workflow.sync().log
    assert (workflow.read_labels(), workflow.read_cells()["0"]) == ({"0": "Jazz"}, "Axé")
    assert workflow.read_json("conflicts") == [
        {
            "id": "0",
            "source": "db",
            "source_labels": ["Axé"],
            "catalog_labels": ["Jazz"],
            "source_wins": False,
        }
    ]
    assert "conflicts: 1" in workflow.run("status").stdout
    workflow.set_cell(0, "Funk")
    workflow.sync()
    assert (workflow.read_labels(), workflow.read_json("conflicts")) == ({"0": "Funk"}, [])


def test_a_cell_edited_after_a_written_correction_wins_without_a_conflict(workflow):
    connect_tagged_tracks(workflow, 2)
    workflow.correct("0", "Jazz")
    workflow.set_cell(0, "Axé")
    workflow.tag_songs(2)
    workflow.sync()
    assert (workflow.read_labels(), workflow.read_json("conflicts")) == ({"0": "Axé"}, [])


def test_edits_of_unknown_order_are_listed_until_the_song_is_labelled(workflow):
    connect_tagged_tracks(workflow, 2, write_back=None)
    workflow.set_cell(0, "Axé")
    workflow.correct("0", "Jazz")
    for _ in range(2):
        assert "conflict" in workflow.sync().log
    assert workflow.run("conflicts").stdout.split()[-5:] == ["0", "db", "Axé", "Jazz", "source"]
    workflow.correct("0", "Jazz")
    workflow.sync()
    assert (workflow.read_labels(), workflow.read_json("conflicts")) == ({"0": "Jazz"}, [])


def test_connecting_a_source_reverts_no_correction_of_its_imported_copy(workflow):
    workflow.create_tracks(2)
    workflow.set_cell(0, "Pop")
    workflow.import_rows("copy.csv", [{"id": "0", "title": "Title 0", "genres": "Pop"}])
    workflow.correct("0", "Jazz")
    workflow.connect_tracks()
    workflow.sync()
    assert workflow.read_labels() == {"0": "Jazz"}


def test_the_next_sync_does_not_repeat_an_undone_one(workflow):
    connect_tagged_tracks(workflow, 2)
    workflow.set_cell(0, "Axé")
    workflow.sync()
    workflow.run("undo", workflow.read_json("history")[0]["change"])
    workflow.sync()
    assert (workflow.read_labels(), workflow.read_cells()["0"]) == ({}, "Axé")


def test_training_on_a_dump_of_the_table_ignores_written_predictions(workflow):
    connect_tagged_tracks(workflow, 6)
    workflow.set_cell(1, "Jazz")
    workflow.run("label", predict_genre("2", 1), "2")
    workflow.sync()
    rows = [{"id": id, "audio": audio, "genre": g} for id, audio, _, g in workflow.dump_tracks()]
    dump = write_table(workflow.music_directory / "dump.csv", rows)
    songs = load_labelled_songs(str(dump), workflow.catalog, pytest.fail)
    assert {song.id: song.labels for song in songs} == {
        "1": ("Jazz",),
        "2": (predict_genre("2", 1),),
    }


def test_the_scheduler_finds_an_overwritten_s3_object_within_a_day(workflow, s3):
    workflow.create_tracks(0)
    workflow.restore_tracks([(1, s3.put_object("overwritten.mp3", b"first"), "Title", None)])
    workflow.connect_tracks(write_back=None)
    s3.put_object("overwritten.mp3", b"second")
    yesterday = schema.sources.c.synced_at - 86_400
    workflow.catalog.execute(update(schema.sources).values(synced_at=yesterday))
    synchronizer = SourceSynchronizer(workflow.settings, workflow.catalog, scheduled=True)
    assert synchronizer.sync_source("db", pytest.fail).imported.updated == 1


def test_a_sync_parses_only_the_rows_that_can_change_something(workflow, monkeypatch):
    workflow.create_tracks(8)
    workflow.set_cell(0, "Jazz")
    workflow.connect_tracks(write_back=None)
    workflow.tag_songs(1, write_back=False)
    merged_ids, inspect_songs = set(), MoveDetector.inspect_songs

    def record_songs(detector, batch):
        merged_ids.update(song.id for song in batch)
        inspect_songs(detector, batch)

    def sync_table(*options):
        merged_ids.clear()
        workflow.sync(*options)
        return "".join(sorted(merged_ids))

    monkeypatch.setattr(MoveDetector, "inspect_songs", record_songs)
    assert sync_table() == ""
    workflow.set_cell(1, "Blues")
    workflow.run("label", "Frevo", "2")
    workflow.import_rows("titles.csv", [{"id": "3", "title": "Another"}])
    workflow.write_audio("4.mp3", 99)
    assert sync_table() == "1234"
    assert workflow.read_labels() == {"0": "Jazz", "1": "Blues", "2": "Frevo"}
    assert {song.id: song.title for song in read_songs(workflow.catalog)}["3"] == "Title 3"
    assert [r.id for r in read_results(workflow.catalog) if r.status == "pending"] == ["4"]
    assert sync_table() == ""
    assert sync_table("--force") == "01234567"
