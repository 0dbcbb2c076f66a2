"""`label`, `history`, `undo` and `remove`."""

import pytest

from harness.deployment import write_table

ARTISTS = ["João", "JOAO feat. Ana", "João", "Ana", "Ana"]
ALBUMS = ["Ao Vivo", "ao vivo", "Estúdio", "Ao Vivo", "Solo"]


@pytest.fixture
def workflow(workflow):
    workflow.import_songs(5, artist=ARTISTS.__getitem__, album=ALBUMS.__getitem__)
    return workflow


@pytest.mark.parametrize(
    ("selection", "expected_ids"),
    [
        (["4", "2"], "24"),
        (["--artist", "joao"], "012"),
        (["--album", "ESTUDIO"], "2"),
        (["--artist", "João", "--album", "Ao Vivo", "4"], "014"),
        (["--album", "Ao Vivo", "--force"], "013"),
    ],
)
def test_a_selection_is_labelled_as_one_change(workflow, selection, expected_ids):
    workflow.run("label", "Samba; MPB", *selection, "--author", "Nok")
    assert workflow.read_labels() == dict.fromkeys(expected_ids, "Samba; MPB")
    (change,) = workflow.read_json("history")
    assert (change["kind"], change["author"]) == ("label", "Nok")
    assert change["event_count"] == len(expected_ids)
    workflow.run("undo", change["change"])
    assert workflow.read_labels() == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Samba"], "Specify song ids"),
        (["Samba", "0", "nobody"], "no song 'nobody'"),
        (["Samba", "--artist", "Bia"], "no song by 'Bia'"),
        (["Samba", "--artist", ""], "empty name"),
        (["Samba", "--album", "Ao Vivo"], "2 artists"),
        (["unknown", "0"], "placeholders"),
    ],
)
def test_an_invalid_selection_labels_nothing(workflow, arguments, message):
    assert message in workflow.run("label", *arguments, expected_status=2).log
    assert workflow.read_labels() == {}


@pytest.mark.parametrize("command", ["label", "import"])
def test_a_table_of_artists_labels_their_songs_and_reverts_no_correction(workflow, command):
    rows = [
        {"Artista": "João", "Álbum": "", "Gênero": "Samba"},
        {"Artista": "João", "Álbum": "Estúdio", "Gênero": "MPB"},
        {"Artista": "Bia", "Álbum": "", "Gênero": "Funk"},
    ]
    path = write_table(workflow.directory / "artists.csv", rows)
    assert "no song by 'Bia'" in workflow.run(command, path, expected_status=1).log
    assert len(workflow.read_json("history")) == 1
    workflow.correct("1", "Pagode")
    workflow.run(command, path, expected_status=1)
    assert workflow.read_labels() == {"0": "Samba", "1": "Pagode", "2": "MPB"}


def test_undo_keeps_later_changes_and_can_itself_be_undone(workflow):
    workflow.import_rows("labels.csv", [{"id": id, "genres": "Pop"} for id in "01"])
    workflow.run("label", "Samba", "0", "1")
    workflow.correct("1", "Jazz")
    _, bulk_edit, _ = (change["change"] for change in workflow.read_json("history"))
    workflow.run("undo", bulk_edit)
    assert workflow.read_labels() == {"0": "Pop", "1": "Jazz"}
    assert "already undone" in workflow.run("undo", bulk_edit, expected_status=2).log
    undo, _, undone, _ = workflow.read_json("history")
    assert (undo["undoes"], undone["undone_by"]) == (bulk_edit, undo["change"])
    assert f"(undone by {undo['change']})" in workflow.run("history").stdout
    workflow.run("undo", undo["change"])
    assert workflow.read_labels() == {"0": "Samba", "1": "Jazz"}
    assert "no change 99" in workflow.run("undo", 99, expected_status=2).log

    events = workflow.read_json("history", "0")
    assert [(event["kind"], event["labels"]) for event in events] == [
        ("undo", ["Samba"]),
        ("undo", ["Pop"]),
        ("label", ["Samba"]),
        ("import", ["Pop"]),
    ]
    assert "table (genres)" in workflow.run("history", "0").stdout


def test_remove_deletes_the_history_too(workflow):
    workflow.run("label", "Samba", "4")
    workflow.run("remove", "4")
    assert "no song '4'" in workflow.run("history", "4", expected_status=2).log
    workflow.import_songs(5)
    assert (workflow.read_labels(), workflow.read_json("history", "4")) == ({}, [])
    assert "Samba" not in workflow.run("genres").stdout
