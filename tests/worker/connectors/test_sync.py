"""Syncing an external table into the catalog, and writing genres back to it."""

import json
import shutil

import pytest

from genretag.shared.catalog import Catalog, schema
from genretag.shared.catalog.conflicts import iter_conflicts
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import get_song_numbers, read_songs
from genretag.shared.catalog.statistics import read_status
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.worker.connectors import write_back
from genretag.worker.connectors.config import SourceDefinition
from genretag.worker.connectors.external_database import ExternalDatabase
from genretag.worker.connectors.lease import SourceBusyError, acquire_source_lease
from genretag.worker.connectors.registration import register_source, remove_source
from genretag.worker.connectors.sync import SourceSynchronizer
from harness.servers import wait_until
from tests.shared.catalog.editing import save_correction
from tests.shared.catalog.fake_worker import tag_waiting_songs
from tests.worker.connectors.external_table import TABLE, ExternalTable


@pytest.fixture(params=["same database", "another database"])
def external(request, catalog, catalog_url, tmp_path):
    url = catalog_url
    if request.param == "another database":
        postgres = catalog_url.startswith("postgres") and request.getfixturevalue("postgres")
        url = postgres.create_database() if postgres else f"sqlite:///{tmp_path}/external.db"
    external = ExternalTable(url, Settings(catalog_url=catalog_url), catalog)
    yield external
    external.engine.dispose()


def test_new_changed_and_removed_rows_are_synced(external, catalog):
    assert external.connect_source().imported.added == 3
    assert "secret" not in json.dumps(catalog.fetch_rows(schema.sources.select())[0].definition)
    assert tag_waiting_songs(catalog) == 3
    assert (external.sync_source().imported.unchanged, tag_waiting_songs(catalog)) == (3, 0)
    external.set_cell(1, "outra", '"A Letra"')
    external.set_cell(2, "samba")
    external.execute(f"UPDATE {TABLE} SET pk = 4 WHERE pk = 3")
    import_songs(catalog, [Song("from elsewhere", lyrics="x")])
    assert (external.sync_source().removed_count, tag_waiting_songs(catalog)) == (1, 3)
    assert {r.id for r in read_results(catalog)} == {"1", "2", "4", "from elsewhere"}
    assert (read_status(catalog, None).songs, external.sync_and_read_labels()) == (
        4,
        {"2": ("samba",)},
    )


def test_correction_is_restored_when_a_removed_song_returns(external, catalog):
    external.set_cell(1, "Pop")
    external.connect_source()
    for number in get_song_numbers(catalog, ["1", "2", "3"]):
        save_correction(catalog, number, ["Forró"])
    for _ in range(2):
        external.execute(f"UPDATE {TABLE} SET pk = pk + 10")
        assert external.sync_and_read_labels().keys() <= {"11", "13"}
        external.set_cell(13, "Samba")  # newer source labels take precedence
        external.execute(f"UPDATE {TABLE} SET pk = pk - 10")
        assert external.sync_and_read_labels() == {
            "1": ("Forró",),
            "2": ("Forró",),
            "3": ("Samba",),
        }


def test_empty_source_missing_table_or_invalid_row_removes_nothing(external, catalog):
    external.connect_source()
    external.set_cell(1, "x" * 100_001, '"A Letra"')
    assert external.sync_source().removed_count == 0
    external.execute(f"DELETE FROM {TABLE}")
    assert external.sync_source().removed_count == 0
    assert ["longer than" in external.errors[0], "no songs" in external.errors[1]] == [True, True]
    external.execute(f"DROP TABLE {TABLE}")
    with pytest.raises(GenretagError, match="There is no table"):
        external.sync_source()
    status = read_status(catalog, None)
    assert (status.songs, "There is no table" in status.sources["s"]) == (3, True)


def test_write_back_follows_retags_and_preserves_user_values(external):
    external.set_cell(2, "Forró")
    external.connect_source(target_column="Genre")
    for genre in ("Rock", "Pop", "Rock"):
        external.retag_songs(genre)
        assert external.read_column() == [genre, "Forró", genre]
        assert external.sync_and_read_labels() == {"2": ("Forró",)}
    external.retag_songs("", predicted=("Samba", "Pagode", "Too long to fit"))
    assert external.read_column()[0] == "Samba; Pagode"
    external.retag_songs("", predicted=(), status="undecided")
    assert external.read_column() == [None, "Forró", None]


def test_edited_cell_is_preserved_and_becomes_a_label(external):
    external.connect_source(target_column="auto")
    external.retag_songs("Rock")
    external.set_cell(1, "Samba", "auto")
    external.set_cell(2, None, "auto")
    assert external.sync_and_read_labels() == {"1": ("Samba",)}
    assert external.read_column("auto") == ["Samba", None, "Rock"]
    external.set_cell(1, "Rock", "auto")  # a value that was written before is never an edit
    external.set_cell(3, "Rock")  # the same genre, in the labels column
    assert external.sync_and_read_labels() == {"1": ("Samba",), "3": ("Rock",)}
    assert [conflict.id for conflict in iter_conflicts(external.catalog)] == ["1"]
    external.retag_songs("Pop")
    assert external.read_column("auto") == ["Rock", "Pop", "Rock"]


def test_edit_between_read_and_write_is_preserved(external, monkeypatch):
    external.connect_source(target_column="genre")
    external.retag_songs("Rock")
    apply_updates = write_back.apply_updates

    def edit_then_apply(*arguments):
        external.set_cell(2, "Jazz")
        apply_updates(*arguments)

    monkeypatch.setattr(write_back, "apply_updates", edit_then_apply)
    external.retag_songs("Pop")
    assert (external.read_column(), external.sync_and_read_labels()) == (
        ["Pop", "Jazz", "Pop"],
        {"2": ("Jazz",)},
    )


@pytest.mark.parametrize("is_committed", [False, True])
def test_crash_during_write_back_creates_no_label_and_loses_no_prediction(
    external, monkeypatch, is_committed
):
    external.connect_source(target_column="genre")
    external.retag_songs("Rock")
    compare_and_set = ExternalDatabase.compare_and_set

    def write_and_crash(*arguments):
        if is_committed:
            compare_and_set(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ExternalDatabase, "compare_and_set", write_and_crash)
        with pytest.raises(KeyboardInterrupt):
            external.retag_songs("Pop")
    assert (external.sync_and_read_labels(), external.read_column()) == ({}, ["Pop"] * 3)


def test_written_predictions_are_never_imported_as_labels(external, catalog):
    external.connect_source(target_column="genre")
    external.retag_songs("Rock")
    remove_source(catalog, "s", with_songs=True)
    query = (
        f"SELECT pk AS id, \"A Letra\" AS lyrics, genre AS genres FROM {TABLE} WHERE 'a' LIKE '%';"
    )
    assert external.connect_source(query=query).imported.added == 3
    assert external.sync_and_read_labels() == {}
    external.connect_source(query=query, target_column="faixas 100%.genre")
    external.retag_songs("Pop")
    assert (external.read_column(), external.sync_and_read_labels()) == (["Pop"] * 3, {})


def test_corrections_survive_a_sync_and_are_written_back(external, catalog):
    import_songs(catalog, [Song("1", labels=("Axé",))])
    external.connect_source(target_column="genre")
    external.retag_songs("Rock")
    import_songs(catalog, [Song("2", labels=("Funk",), given=frozenset({"labels"}))])
    save_correction(catalog, 3, ["Jazz"])
    external.sync_source()
    assert external.sync_and_read_labels() == {"1": ("Axé",), "2": ("Funk",), "3": ("Jazz",)}
    assert external.read_column() == ["Axé", "Funk", "Jazz"]
    save_correction(catalog, 3, [])
    assert ("3" in external.sync_and_read_labels(), external.read_column()[2]) == (False, "Rock")


def test_value_rejected_by_a_constraint_is_reported(external):
    external.connect_source(target_column="strict")
    for genre in ("Rock", "Pop"):
        external.retag_songs(genre)
    assert (external.sync_and_read_labels(), external.read_column("strict")) == ({}, ["Rock"] * 3)
    assert "for 3 rows, 'Pop' was rejected" in external.errors[0]
    external.retag_songs("", predicted=(), status="undecided")
    assert external.read_column("strict") == [""] * 3


def test_invalid_configuration_is_rejected_with_the_cause(external, catalog):
    for options, message in (
        ({"table": "tracks"}, "no table 'tracks'. Available: Faixas"),
        (
            {"table": "faixas 100%"},
            "either `audio` or `lyrics`; mapped fields: genres, id. Use --map",
        ),
        ({"query": f"DELETE FROM {TABLE}"}, "syntax error"),
    ):
        with pytest.raises(GenretagError, match=message):
            external.connect_source(**options)
    external.connect_source()
    for column, message in {
        "a letra": "is a key or is mapped",
        "pk": "is a key or is mapped",
        "year": "text column",
    }.items():
        with pytest.raises(GenretagError, match=message):
            external.resolve_target(column)
    assert external.connect_source("again").imported.added == 0
    assert "another source has the id '1'" in external.errors[0]
    with acquire_source_lease(catalog, "s", wait=False), pytest.raises(SourceBusyError):
        SourceSynchronizer(external.settings, catalog, scheduled=True).sync_source("s", pytest.fail)


def test_relative_audio_paths_without_a_root_are_rejected_once(external, catalog):
    options = {"query": f"SELECT pk AS id, 'a/' || pk || '.mp3' AS path FROM {TABLE}"}
    if external.url.startswith("postgres"):  # in SQLite they are relative to the file
        with pytest.raises(GenretagError, match=r"in path are relative, such as 'a/1.*audio-root"):
            external.connect_source(**options)
        assert catalog.fetch_rows(schema.sources.select()) == []
    assert external.connect_source(**options, audio_root="/music").imported.added == 3


def test_connection_error_omits_the_password(tmp_path):
    settings = Settings(home=tmp_path)
    with Catalog(settings.catalog_url) as catalog:
        for address in ("postgresql://me:hunter2@127.0.0.1:1/music", f"{tmp_path}/none.db"):
            with pytest.raises(UnavailableError, match="Cannot use") as exc_info:
                register_source(
                    settings, catalog, "s", SourceDefinition(address=address, table="t")
                )
            assert "hunter2" not in str(exc_info.value)
    assert not (tmp_path / "none.db").exists()


def test_directory_is_synced(empty_deployment, labelled_songs, tmp_path):
    (music := tmp_path / "music").mkdir()
    for name in "ab":
        shutil.copy(labelled_songs[0].audio.location, music / f"{name}.mp3")
    assert "2 songs added" in empty_deployment.run("sources", "add", "disk", music).stdout
    (music / "a.mp3").unlink()
    assert "1 unchanged, 1 removed" in empty_deployment.run("sources", "sync").stdout
    (music / "b.mp3").unlink()
    assert "0 removed" in empty_deployment.run("sources", "sync", expected_status=1).stdout


def test_scheduler_updates_the_table_through_a_retag_and_a_rollback(
    broker_deployment, postgres, labelled_songs, sample_directory
):
    broker_deployment.configure(catalog_url=(url := postgres.create_database()))
    external = ExternalTable(url, None, None)
    external.execute(
        "CREATE TABLE tracks (id uuid DEFAULT gen_random_uuid(), file text, genre text)"
    )

    def insert_track(song):
        external.execute("INSERT INTO tracks (file) VALUES (:file)", file=song.audio.key)

    def read_genres():
        return external.execute("SELECT genre FROM tracks ORDER BY file")

    insert_track(labelled_songs[0])
    broker_deployment.run(
        "sources", "add", "db", "--table", "tracks", "--audio-root", sample_directory, "--every", 1
    )
    broker_deployment.start("worker", ready=False)
    broker_deployment.start("scheduler", ready=False)
    wait_until(
        lambda: external.execute("SELECT genre FROM genretag_tags") == ["Lukthung"], "the view"
    )
    assert (
        "\t\tLukthung\n"
        in broker_deployment.run("sources", "write-back", "db", "genre", "--dry-run").stdout
    )
    assert read_genres() == [None]
    broker_deployment.run("sources", "write-back", "db", "genre", "--best-only")
    insert_track(labelled_songs[-1])
    expected_genres = sorted(song.labels[0] for song in (labelled_songs[0], labelled_songs[-1]))
    wait_until(lambda: read_genres() == expected_genres, "the new row's genre")
    broker_deployment.run("models", "starter", "--promote", "--force", "--retag")
    wait_until(lambda: read_genres()[0] != "Lukthung", "the starter's genres")
    broker_deployment.run("models", "rollback")
    wait_until(lambda: read_genres() == expected_genres, "the rollback")
    assert external.execute("SELECT source FROM genretag_tags") == ["model", "model"]
    external.engine.dispose()


def test_query_text_reaches_the_database_unchanged(external, catalog):
    lyrics = r"a:b :c ::d \:e 100% %s %(name)s ?"
    query = f"SELECT pk AS id, '{lyrics}' AS \"a:b %\", pk AS unused FROM {TABLE} -- comment"
    external.connect_source(query=query, columns={"lyrics": "a:b %", "title": "a:b %"})
    assert [(song.lyrics, song.title) for song in read_songs(catalog)] == [(lyrics, lyrics)] * 3


def test_renamed_column_is_an_error_rather_than_a_string_literal(external, catalog):
    external.connect_source()
    external.execute(f'ALTER TABLE {TABLE} RENAME COLUMN "A Letra" TO renamed')
    with pytest.raises(UnavailableError, match="A Letra"):
        external.sync_source()
    assert [song.lyrics for song in read_songs(catalog)] == ["um", "dois", "três"]


def test_postgresql_query_is_read_only(postgres, tmp_path):
    settings = Settings(home=tmp_path)
    with Catalog(settings.catalog_url) as catalog:
        external = ExternalTable(postgres.create_database(), settings, catalog)
        external.execute("CREATE SEQUENCE ids")
        with pytest.raises(UnavailableError, match="read-only"):
            external.connect_source(query="SELECT nextval('ids') AS id, 'x'::text AS lyrics")
    external.engine.dispose()
