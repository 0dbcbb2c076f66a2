"""Importing tables and exports neither loses nor invents a label."""

import json

import pytest

from genretag.shared.catalog.statistics import count_genres
from genretag.worker import Client, GenretagError, Song
from tests.labels.workflow import predict_genre


def select_columns(rows, *names):
    return [{name: row[name] for name in names} for row in rows]


def drop_columns(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def count_events(workflow):
    return sum(change["event_count"] for change in workflow.read_json("history"))


@pytest.mark.parametrize("dropped", [(), ("label_revision",)])
def test_an_old_export_reverts_no_correction(workflow, dropped):
    workflow.import_songs(4, genres=lambda i: "Pop" if i < 2 else "")
    workflow.tag_songs(1)
    old_export = drop_columns(workflow.export_rows(), *dropped)
    workflow.correct("0", "Jazz")
    workflow.correct("2", "Funk")
    workflow.tag_songs(2)
    assert "0 updated" in workflow.import_rows("old.csv", old_export).stdout
    assert workflow.read_labels() == {"0": "Jazz", "1": "Pop", "2": "Funk"}


@pytest.mark.parametrize("fix_columns", [("id", "genres"), ("id", "lyrics", "genres")])
def test_reimporting_the_catalog_keeps_the_fixes(workflow, fix_columns):
    rows = workflow.import_songs(3, genres=lambda i: "Pop" if i else "")
    fixes = [rows[0] | {"genres": "Jazz"}, rows[1] | {"genres": "Funk"}]
    workflow.import_rows("fix.csv", select_columns(fixes, *fix_columns))
    event_count = count_events(workflow)
    for _ in range(2):
        output = workflow.import_rows("catalog.csv", rows)
        assert "the labels of 1 skipped" in output.stdout
        assert "--force" in output.log
    assert workflow.read_labels() == {"0": "Jazz", "1": "Funk", "2": "Pop"}
    assert count_events(workflow) == event_count
    workflow.import_rows("catalog.csv", rows, "--force")
    assert workflow.read_labels()["1"] == "Pop"


def test_a_later_copy_applies_only_its_own_changes(workflow):
    rows = workflow.import_songs(4, genres=lambda _: "Pop")
    for id in "012":
        workflow.correct(id, "Jazz")
    rows[1]["genres"], rows[2]["genres"], rows[3]["genres"] = "Funk", "", ""
    workflow.import_rows("february.csv", rows)
    assert workflow.read_labels() == {"0": "Jazz", "1": "Funk", "2": "Jazz"}
    workflow.import_rows("march.csv", [row | {"album": "New column"} for row in rows])
    assert workflow.read_labels() == {"0": "Jazz", "1": "Funk", "2": "Jazz"}
    rows[1]["genres"] = "Pop"
    workflow.import_rows("april.csv", rows)
    assert workflow.read_labels()["1"] == "Pop"


@pytest.mark.parametrize(
    "dropped",
    [(), ("label_revision",), ("predicted", "labels"), ("predicted", "labels", "label_revision")],
)
def test_edited_rows_of_an_export_become_labels_once(workflow, dropped):
    workflow.import_songs(30, genres=lambda i: "Pop" if i < 3 else "")
    workflow.tag_songs(1)
    rows = workflow.export_rows()
    rows[0]["genres"], rows[5]["genres"] = "Jazz", "Funk;Soul"
    expected = {"0": "Jazz", "1": "Pop", "2": "Pop", "5": "Funk; Soul"}
    if "labels" not in dropped:
        rows[1]["labels"], rows[2]["labels"], rows[6]["labels"] = "Axé", "", "MPB"
        expected = {"0": "Jazz", "1": "Axé", "5": "Funk; Soul", "6": "MPB"}
    rows = drop_columns(rows, *dropped)
    workflow.import_rows("edited.csv", rows)
    assert workflow.read_labels() == expected
    workflow.correct("5", "Blues")
    workflow.tag_songs(2)
    workflow.import_rows("edited.csv", rows)
    assert workflow.read_labels() == expected | {"5": "Blues"}


def test_an_export_labels_the_songs_of_a_new_catalog(workflow):
    empty_catalog = workflow.dump_catalog()
    workflow.import_songs(3, genres=lambda i: "Pop" if i == 0 else "")
    workflow.tag_songs(1)
    workflow.correct("1", "Jazz")
    rows = workflow.export_rows()
    workflow.restore_catalog(empty_catalog)
    workflow.import_songs(3)
    workflow.import_rows("export.csv", rows)
    assert workflow.read_labels() == {"0": "Pop", "1": "Jazz"}


def test_a_trimmed_export_labels_only_its_edited_rows(workflow):
    workflow.import_songs(135, genres=lambda i: "Pop" if i >= 130 else "")
    workflow.tag_songs(1)
    sheet = select_columns(workflow.export_rows(), "id", "genres")
    workflow.correct("130", "Funk")
    expected = workflow.read_labels() | {"3": "Jazz", "4": "Jazz"}
    sheet[3]["genres"] = sheet[4]["genres"] = "Jazz"
    for _ in range(2):
        output = workflow.import_rows("sheet.csv", sheet, expected_status=1)
        assert "skipped the labels of 128 rows" in output.log
        assert workflow.read_labels() == expected
    workflow.import_rows("sheet.csv", sheet, "--force")
    assert len(workflow.read_labels()) == 135


@pytest.mark.parametrize(("count", "disagreement_step"), [(19, 100), (200, 4)])
def test_labels_that_the_accuracy_explains_are_accepted(workflow, count, disagreement_step):
    workflow.import_songs(count)
    workflow.tag_songs(1)
    expected = {
        str(i): predict_genre(str(i), 1) if (i + 1) % disagreement_step else "Jazz"
        for i in range(count)
    }
    sheet = [{"id": id, "genres": genre} for id, genre in expected.items()]
    assert f"{count} updated, 0 unchanged" in workflow.import_rows("sheet.csv", sheet).stdout
    assert workflow.read_labels() == expected
    assert len(workflow.read_json("history")) == 1


def test_a_dry_run_lists_the_changes_and_stores_nothing(workflow):
    rows = workflow.import_songs(2, genres=lambda _: "Pop")
    dump = workflow.dump_catalog()
    rows = [rows[0] | {"genres": "Jazz"}, rows[1], rows[1] | {"id": "new"}]
    assert workflow.import_rows("next.csv", rows, "--dry-run").stdout.splitlines() == [
        "0\tPop\tJazz",
        "Dry run: 1 song added, 1 updated, 1 unchanged.",
    ]
    assert workflow.dump_catalog() == dump


def test_withdrawing_a_correction_restores_the_imported_label(workflow):
    workflow.import_songs(1, genres=lambda _: "Pop")
    workflow.correct("0", "Jazz")
    workflow.run("label", "Funk", "0")
    workflow.correct("0")
    assert workflow.read_labels() == {"0": "Pop"}


def test_an_undone_spelling_is_forgotten_and_the_models_is_used(workflow):
    workflow.import_songs(10)
    workflow.tag_songs(1)
    genre_counts = count_genres(workflow.catalog)
    for typed, expected in (("rock", "Rock"), ("hiphop", "Hip Hop"), ("JAZZ", "JAZZ")):
        change = workflow.correct("0", typed)
        assert workflow.read_labels() == {"0": expected}
        workflow.run("undo", change)
        assert count_genres(workflow.catalog) == genre_counts
    workflow.correct("1", "Jazz")
    workflow.correct("2", "jazz")
    assert workflow.read_labels() == {"1": "Jazz", "2": "Jazz"}


def test_a_closed_list_refuses_unknown_genres_and_names_the_nearest(workflow):
    rows = workflow.import_songs(2, genres=lambda i: "Axé" if i else "")
    (path := workflow.directory / "genres.csv").write_text(
        "genre,aliases\nSertanejo,caipira\nRock,"
    )
    workflow.run("genres", path, "--closed")
    assert "nearest: 'Sertanejo'" in workflow.run("label", "sertanjo", "0", expected_status=2).log
    rows += [rows[0] | {"id": "2", "genres": "Rok"}, rows[0] | {"id": "3", "genres": "CAIPIRA"}]
    assert "nearest: 'Rock'" in workflow.import_rows("catalog.csv", rows, expected_status=1).log
    assert (workflow.read_labels(), len(workflow.read_results())) == (
        {"1": "Axé", "3": "Sertanejo"},
        4,
    )
    with Client() as client, pytest.raises(GenretagError, match="nearest: 'Rock'"):
        client.add([Song("4", labels=("Rok",))])
    workflow.run("genres", path)
    workflow.run("label", "Rok", "0")


def test_a_service_clears_imported_labels_only_by_naming_them_alone(workflow):
    workflow.import_songs(2, genres=lambda _: "Pop")
    with Client() as client:
        client.add([Song("0", given={"labels"}), Song("1", title="x", given={"labels", "title"})])
    assert workflow.read_labels() == {"1": "Pop"}


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_carries_each_songs_revision(workflow, format):
    workflow.import_songs(2)
    workflow.correct("1", "Jazz")
    workflow.correct("1", "Funk")
    if format == "csv":
        assert [row["label_revision"] for row in workflow.export_rows()] == ["0", "2"]
    else:
        lines = workflow.run("export").stdout.splitlines()
        assert [json.loads(line)["label_revision"] for line in lines] == [0, 2]
