"""The commands, run as subprocesses."""

import csv
import io
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.results import count_results
from harness.deployment import read_table, write_table
from harness.servers import wait_until

RESULT_KEYS = (
    "id status genres source predicted labels scores used language model reason reason_code "
    "label_revision raw_scores context"
).split()


def test_tag_needs_no_model_and_stores_nothing(empty_deployment, sample_directory, tmp_path):
    shutil.copy(sample_directory / "audio/techno-1a.mp3", tmp_path / "\x1b[31m.mp3")
    (tmp_path / "empty.mp3").touch()
    completed = empty_deployment.run(
        "tag", tmp_path / "no/such.mp3", tmp_path, "--whole-track", expected_status=1
    )
    assert "starter" in completed.stderr
    _, missing, tagged, failed = completed.stdout.splitlines()
    assert missing.endswith("such.mp3 (the audio file is missing)")
    assert tagged.startswith("Electronic 0.")
    assert "\x1b" not in tagged
    assert failed.endswith("empty.mp3 (the audio file is empty)")
    assert list(empty_deployment.home.iterdir()) == []


def test_train_run_and_export_agree_with_tag(empty_deployment, sample_directory):
    deployment = empty_deployment
    deployment.run("import", sample_directory / "train.csv")
    assert "v1 is in production" in deployment.run("train", "--promote").stdout
    assert "48 songs tagged" in deployment.run("run", sample_directory / "new.csv").stdout
    assert "0 songs tagged" in deployment.run("run", sample_directory / "new.csv").stdout
    exported = deployment.read_results()
    for id, result in deployment.read_results("tag", sample_directory / "new.csv").items():
        assert list(result) == RESULT_KEYS
        scores = {key: pytest.approx(result[key], abs=1e-3) for key in ("scores", "raw_scores")}
        assert exported[id] == result | scores | {"label_revision": 0}
    assert (exported["samba-1a"]["source"], exported["samba-4a"]["source"]) == ("people", "model")
    assert (
        json.loads(deployment.run("evaluate", sample_directory / "train.csv", "--json").stdout)[
            "top1"
        ]
        > 0.9
    )
    assert "production" in deployment.run("models", "list").stdout
    assert json.loads(deployment.run("models", "show").stdout)["recipe"] == "default"


def test_export_escapes_formulas_and_reimports_unchanged(deployment, sample_directory, tmp_path):
    ids = ["=1+1", "'=quoted", "-5", "@x", "007"]
    labels = ["=Pop;Folk, World", "Folk, World;", "", "", ""]
    lyrics = read_table(sample_directory / "new.csv")[0]["lyrics"]
    rows = (
        {"id": id, "genres": genres, "lyrics": lyrics}
        for id, genres in zip(ids, labels, strict=True)
    )
    deployment.run("run", write_table(tmp_path / "songs.csv", rows))
    before = deployment.read_results()
    assert list(before) == ids
    for format in ("csv", "jsonl"):
        (export := tmp_path / f"export.{format}").write_text(
            deployment.run("export", "--format", format).stdout
        )
        assert "0 songs added, 0 updated, 5 unchanged" in deployment.run("import", export).stdout
    cells = [
        cell
        for row in csv.reader(io.StringIO((tmp_path / "export.csv").read_text()))
        for cell in row
    ]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert deployment.read_results() == before


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_run_resumes_after_a_signal(deployment, sample_directory, tmp_path, stop_signal):
    deployment.configure(lease_seconds=2)
    rows = ({"id": i, "audio": sample_directory / "audio/metal-1a.mp3"} for i in range(700))
    run_process = deployment.start(
        "genretag", "run", write_table(tmp_path / "songs.csv", rows), ready=False
    )
    with Catalog(deployment.settings.catalog_url) as catalog:
        wait_until(lambda: count_results(catalog), "a first result")
    decoders = [
        child
        for child in run_process.get_child_processes()
        if "genretag.shared" in str(child.cmdline())
    ]
    assert decoders
    os.killpg(run_process.process.pid, stop_signal)
    run_process.process.wait(30)
    status = deployment.read_status()
    assert "Traceback" not in run_process.log
    assert 0 < status["tagged"] < 700
    assert stop_signal == signal.SIGKILL or status["backlog"]["jobs"]["running"] == 0
    assert (
        f"{700 - status['tagged']} songs tagged"
        in deployment.run("run", tmp_path / "songs.csv").stdout
    )
    assert deployment.read_status()["tagged"] == 700
    assert not any(decoder.is_running() and decoder.status() != "zombie" for decoder in decoders)


def test_run_stops_on_an_unmounted_share_without_failing_songs(
    deployment, sample_directory, tmp_path
):
    deployment.configure(root_map=json.dumps({str(sample_directory): str(tmp_path / "mount")}))
    assert (
        "Mount it" in deployment.run("run", sample_directory / "new.csv", expected_status=2).stderr
    )
    assert deployment.read_status()["pending"] == 12


def test_failures_are_counted_and_listed(deployment, sample_directory, tmp_path):
    rows = [
        {"id": "good", "audio": sample_directory / "audio/metal-1a.mp3"},
        {"id": "bad", "audio": "gone.mp3"},
    ]
    deployment.run("run", write_table(tmp_path / "songs.csv", rows), expected_status=1)
    assert "1  the audio file is missing" in deployment.run("status").stdout
    expected_line = f"bad\tthe audio file is missing\t{tmp_path}/gone.mp3\n"
    assert deployment.run("status", "--failed").stdout == expected_line
    assert (
        json.loads(deployment.run("status", "--failed", "--json").stdout)["reason_code"]
        == "missing"
    )
    exported = csv.DictReader(io.StringIO(deployment.run("export", "--format", "CSV").stdout))
    assert exported.fieldnames == RESULT_KEYS
    assert [row["reason_code"] for row in exported if row["id"] == "bad"] == ["missing"]


@pytest.mark.parametrize(
    ("arguments", "settings", "advice"),
    [
        (["tag", "nowhere"], {}, "No such file or directory"),
        (["import", "s3://bucket/x"], {}, "AWS_"),
        (["enqueue"], {"broker_url": "redis://:hunter2@127.0.0.1:1/0"}, "GENRETAG_BROKER_URL"),
        (["status"], {"catalog_url": "mysql://me:hunter2@127.0.0.1/x"}, "GENRETAG_CATALOG_URL"),
        (["status"], {"lease_seconds": "soon"}, "GENRETAG_LEASE_SECONDS"),
        (["status"], {"root_map": "/a=/b"}, "GENRETAG_ROOT_MAP"),
        (["models", "show", "v7"], {}, "models list"),
        (["train"], {}, "`genres` column"),
        (["tag", "{lyrics}"], {"device": "cuda:99"}, "GENRETAG_DEVICE"),
    ],
)
def test_fatal_error_is_reported_in_one_line(deployment, arguments, settings, advice):
    (lyrics_path := deployment.home / "song.txt").write_text("the river keeps the road")
    arguments = [argument.format(lyrics=lyrics_path) for argument in arguments]
    deployment.configure(**settings)
    completed = deployment.run(*arguments, expected_status=2)
    assert completed.stdout == ""
    (line,) = completed.stderr.splitlines()
    assert advice in line
    assert "hunter2" not in line


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["export"], ["models", "list"]])
def test_lightweight_commands_do_not_import_torch(deployment, arguments):
    deployment.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {
        line.rpartition("|")[2].strip() for line in deployment.run(*arguments).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"torch", "sklearn", "av"}


def test_client_on_sqlite_imports_neither_torch_nor_unused_drivers(empty_deployment):
    code = "import sys; from genretag.worker import Client; Client().close(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], env=empty_deployment.environment)
    imported = set(output.decode().split())
    assert "sqlalchemy" in imported
    assert not imported & {"torch", "psycopg", "boto3"}


def test_terminal_shows_a_progress_bar(deployment, sample_directory):
    controller_fd, terminal_fd = pty.openpty()
    command = ["genretag", "tag", sample_directory / "train.csv", "--format", "jsonl"]
    environment = deployment.environment | {"TERM": "xterm"}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=terminal_fd)
    os.close(terminal_fd)
    output = b""
    with suppress(OSError):
        while data := os.read(controller_fd, 4096):
            output += data
    assert b"36/36" in output
    assert len([json.loads(line) for line in process.communicate()[0].splitlines()]) == 36
