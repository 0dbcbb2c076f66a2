"""`--map`, `--audio-root` and `--encoding`, and what an import reports and stores."""

import pytest
import typer.main

from genretag.cli.main import app
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.songs import read_songs
from genretag.shared.song import Song
from genretag.trainer.data.targets import build_label_matrix, select_learnable_genres
from tests.labels.workflow import Workflow
from tests.shared.readers.table_files import write_text_file


@pytest.fixture
def workflow(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/catalog.db"
    monkeypatch.setenv("GENRETAG_CATALOG_URL", url)
    monkeypatch.setenv("GENRETAG_HOME", str(tmp_path / "home"))
    with Catalog(url) as catalog:
        yield Workflow(catalog, url, tmp_path)


@pytest.mark.parametrize("name", ["tag", "run", "import", "train", "evaluate", "sources add"])
def test_every_command_with_a_source_takes_the_options(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    options = {option for parameter in command.params for option in parameter.opts}
    assert options >= {"--map", "--audio-root", "--encoding"}


@pytest.mark.parametrize("command", [("import",), ("sources", "add", "sheet")])
def test_options_determine_the_stored_song(workflow, command):
    text = "Nº,Faixa,artist,Estilo,genre,Selo\n7,a.mp3,São João,Forró,Wrong,Azul\n"
    path = write_text_file(workflow.directory / "t.csv", text, "cp850")
    mapping = "--map", "id=Nº", "--map", "audio=faixa", "--map", "genres=Estilo"
    root = workflow.music_directory
    _, log = workflow.run(*command, path, *mapping, "--audio-root", root, "--encoding", "cp850")
    if command == ("import",):
        assert "Columns used: Nº (id), Faixa (audio), artist, Estilo (genres).\n" in log
        assert "Columns ignored: genre, Selo.\n" in log
    else:
        workflow.sync()
    (song,) = read_songs(workflow.catalog)
    assert (song.id, song.artist, song.labels) == ("7", "São João", ("Forró",))
    assert song.audio.location == f"{root}/a.mp3"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--map", "mood=x"), "no field 'mood'"),
        (("--map", "genres=Estilo"), "the columns are: 'id', 'genres'"),
        (("--encoding", "base64"), "--encoding 'base64' is unknown"),
        (("--audio-root", "ftp://host.invalid"), "a directory or an s3:// prefix"),
    ],
)
def test_invalid_option_imports_nothing(workflow, options, message):
    path = write_text_file(workflow.directory / "t.csv", "id,genres\n1,Pop\n")
    assert message in workflow.run("import", path, *options, expected_status=2)[1]
    assert not list(read_songs(workflow.catalog))


def test_spellings_of_and_are_one_genre_within_and_across_imports(workflow):
    cells = ["Drum & Bass", "Drum and Bass", "Drum & Bass", "R&B"]
    workflow.import_songs(len(cells), genres=cells.__getitem__)
    workflow.import_rows("later.csv", [{"id": "4", "genres": "RnB"}])
    assert [*workflow.read_labels().values()] == ["Drum & Bass"] * 3 + ["R&B"] * 2


def test_spellings_of_and_are_one_genre_in_training():
    labels = [("R&B",), ("RnB",), ("R&B",), *[("Pop",)] * 3]
    genres = select_learnable_genres([Song("x", labels=names) for names in labels])
    assert genres == ["Pop", "R&B"]
    assert build_label_matrix(labels, genres).sum(axis=0).tolist() == [3, 3]


def test_genre_list_with_only_a_header_keeps_the_loaded_one(workflow):
    path = write_text_file(workflow.directory / "g.csv", "genre,aliases\nForró,baião\n", "cp850")
    workflow.run("genres", path, "--encoding", "cp850")
    write_text_file(path, "genre,aliases\n")
    assert "lists no genre" in workflow.run("genres", path, expected_status=2)[1]
    assert "Forró" in workflow.run("genres").stdout


def test_oversized_language_is_refused(workflow):
    rows = [{"id": "1", "language": "x" * 101}]
    _, log = workflow.import_rows("t.csv", rows, expected_status=1)
    assert "the language is longer than 100 characters" in log
