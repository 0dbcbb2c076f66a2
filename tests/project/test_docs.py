"""Runs the docs' commands verbatim, in the order in which a new user would."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import psycopg
import pytest
import typer.main

from genretag.cli.main import app
from genretag.shared.settings import Settings
from harness.deployment import read_table, write_table
from harness.docs_runner import (
    PAGES,
    ROOT,
    DocsRunner,
    extract_code_blocks,
    extract_commands,
    extract_options,
    strip_comment,
)
from harness.servers import wait_until
from tests.conftest import require_program

EXECUTED_PAGES = ["connecting", "web", "fleet", "training", "reference", "catalog"]


@pytest.fixture
def working_directory(sample_directory, tmp_path):
    """A directory with the files that the docs' examples name."""
    labelled_rows, new_rows = (
        read_table(sample_directory / "train.csv"),
        read_table(sample_directory / "new.csv"),
    )
    working_directory = tmp_path / "work"
    (working_directory / "music").mkdir(parents=True)
    for name in ("song.mp3", "music/a.mp3"):
        shutil.copy(new_rows[0]["audio"], working_directory / name)
    write_table(working_directory / "labelled.csv", labelled_rows)
    write_table(working_directory / "other-artists.csv", labelled_rows[::3])
    for name in ("songs.csv", "catalog.csv"):
        write_table(working_directory / name, new_rows)
    return working_directory


@pytest.fixture
def database(postgres, s3_server, sample_directory):
    """An external table `tracks`, with ids from 40 and its audio in S3."""
    url = postgres.create_database()
    with psycopg.connect(url, autocommit=True) as connection:
        columns = "id int PRIMARY KEY, title text, file_name text, lyrics text, genre text"
        connection.execute(f"CREATE TABLE tracks ({columns})")
        for id, row in enumerate(read_table(sample_directory / "new.csv"), start=40):
            s3_server.put_object(f"docs/masters/{id}.mp3", Path(row["audio"]).read_bytes())
            values = id, row["id"], f"{id}.mp3", row["lyrics"]
            connection.execute("INSERT INTO tracks VALUES (%s, %s, %s, %s)", values)
        yield url, connection


def test_documented_commands_run_in_sequence(
    empty_deployment, working_directory, database, redis, s3_server
):
    require_program("curl")
    url, connection = database
    empty_deployment.configure(catalog_url=url, decoders=1)
    empty_deployment.environment |= s3_server.environment
    substitutions = {
        "s3://music/": "s3://music/docs/",
        "s3://music/docs/42.mp3": "s3://music/docs/masters/42.mp3",
        '"/music/42.mp3': '"s3://music/docs/masters/42.mp3',
        "s3://models/genretag": "s3://music/docs-models",
        "postgresql://me@db/music": url,
        "postgresql://genretag@db/music": url,
        "redis://redis:6379/0": redis.url,
    }
    runner = DocsRunner(empty_deployment, working_directory, substitutions)
    pages = (runner.run_page(f"docs/{name}.md") for name in EXECUTED_PAGES)

    def read_genres():
        return dict(connection.execute("SELECT id, genre FROM tracks"))

    def are_all_tagged_by(version):
        query = "SELECT DISTINCT status, model FROM genretag_tags WHERE id IN ('40', '41', '43')"
        return {model for _, model in connection.execute(query)} == {version}

    next(pages)
    assert are_all_tagged_by("starter")
    (view,) = extract_code_blocks(ROOT / "docs/connecting.md", "sql")
    view_genres = [genre for _, genre in connection.execute(view) if genre]
    assert sorted(view_genres) == sorted(
        item.split(";")[0] for item in read_genres().values() if item
    )
    assert len(view_genres) > 6

    assert json.loads(list(next(pages).values())[-1])["genres"] == ["Lukthung"]
    wait_until(lambda: read_genres()[42] == "Lukthung", "the correction to be written back")

    next(pages)
    training = next(pages)
    assert "Published v2" in training["genretag train labelled.csv --promote"]
    assert "v1 is in production again" in training["genretag models rollback"]
    assert "<svg" in (working_directory / "report.html").read_text()
    wait_until(lambda: are_all_tagged_by("v1"), "the rollback")

    assert all(next(pages).values())
    assert "Loaded 3 genres" in next(pages)["genretag genres genres.csv"]
    assert "a.mp3" not in (working_directory / "tags.csv").read_text()
    exported = map(json.loads, runner.run_page("README.md")["genretag export"].splitlines())
    assert {song["id"]: song["genres"] for song in exported}["42"] == ["Lukthung", "Thai Country"]

    assert "id,artist" in [*runner.run_page("docs/context.md").values()][-1]
    labels = runner.run_page("docs/labels.md")
    assert "undoes change 1" in labels["genretag undo 1"]
    wait_until(lambda: read_genres()[43] == "Samba; MPB", "the label to be written back")


def test_make_run_prints_the_readme_transcript(empty_deployment, tmp_path):
    outputs = {strip_comment(line): text for line, text in extract_commands(ROOT / "README.md")}
    shutil.copy(ROOT / ".python-version", tmp_path)
    for variable in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "MUSIC"):  # of an enclosing `make test`
        empty_deployment.environment.pop(variable, None)
    options = (
        f"--file={ROOT}/Makefile",
        f"--assume-old={sys.prefix}/installed",
        f"VENV={sys.prefix}",
    )
    assert outputs["make run"]
    DocsRunner(empty_deployment, tmp_path).run_command(
        shlex.join(["make", *options, "run"]), outputs["make run"]
    )


def test_all_documented_output_is_compared():
    """`run_page` compares the output of `genretag` and `curl`, and writes that of `cat`."""
    lines = [
        strip_comment(line)
        for page in PAGES
        for line, text in extract_commands(page)
        if text.strip()
    ]
    assert [line for line in lines if line.split()[0] not in ("genretag", "curl", "cat")] == [
        "make run"
    ]


def test_every_page_with_commands_is_executed():
    pages_with_commands = {
        page.stem
        for page in PAGES
        for line, _ in extract_commands(page)
        if line.startswith(("genretag", "curl"))
    }
    assert pages_with_commands <= {"README", "labels", "context", *EXECUTED_PAGES}


def test_every_command_setting_and_option_is_documented():
    def collect_commands(name, command):
        if not (children := getattr(command, "commands", None)):
            return {name: command}
        groups = (
            collect_commands(f"{name} {child}".strip(), item) for child, item in children.items()
        )
        return {key: value for item in groups for key, value in item.items()}

    commands = collect_commands("", typer.main.get_command(app))
    reference, docs = (ROOT / "docs/reference.md").read_text(), "".join(map(Path.read_text, PAGES))
    parameters = [parameter for command in commands.values() for parameter in command.params]
    options = {name for parameter in parameters for name in parameter.opts if name[0] == "-"}
    assert [name for name in commands if not re.search(f"`{name}[ `]", reference)] == []
    assert options - extract_options(docs) == set()
    assert extract_options(reference) - options == set()
    settings = {f"GENRETAG_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"GENRETAG_[A-Z_]+", reference)) == settings


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text())
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
