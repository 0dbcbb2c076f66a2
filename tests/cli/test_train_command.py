"""`genretag train`, `evaluate --report` and `taggram`, run as subprocesses."""

import json
import subprocess
from dataclasses import replace

import pytest

from genretag.shared.models import Registry
from harness.deployment import write_table
from harness.servers import wait_until
from tests.trainer.synthetic_songs import generate_songs

UNESCAPED_LABEL = "<img src=x onerror=alert(1)> $x$ ลูกทุ่ง"


def write_song_table(path, songs):
    def build_row(song):
        columns = {name: getattr(song, name) for name in ("id", "artist", "title", "language")}
        audio = song.audio and song.audio.location
        return columns | {"audio": audio, "lyrics": song.lyrics, "genres": ";".join(song.labels)}

    return write_table(path, map(build_row, songs))


def test_training_resumes_after_a_kill(empty_deployment):
    table = write_song_table(empty_deployment.home / "t.csv", generate_songs(600))
    command = ["train", table, "--recipe", "bow-mlp", "-o", "Epochs=400"]
    process = subprocess.Popen(["genretag", *command], env=empty_deployment.environment)
    checkpoint_directory = empty_deployment.settings.cache_directory / "checkpoints"
    wait_until(
        lambda: list(checkpoint_directory.glob("*.pt")), "a checkpoint", interval_seconds=0.01
    )
    process.kill()
    process.wait()
    assert "Resuming" in empty_deployment.run(*command).stderr
    assert (
        Registry(empty_deployment.settings.models_url).fetch_version("v1").manifest.scores["top1"]
        > 0.8
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--precision", "100%"], "from 50%"), (["-o", "epochs"], "NAME=VALUE")],
)
def test_invalid_options_fail_before_training(empty_deployment, options, message):
    assert message in empty_deployment.run("train", *options, expected_status=2).stderr


def test_report_is_self_contained_and_escapes_labels(empty_deployment, labelled_songs, page):
    songs = [
        replace(song, labels=(UNESCAPED_LABEL,)) if "Samba" in song.labels else song
        for song in labelled_songs
        if song.labels[0] in ("Samba", "Metal", "Lukthung")
    ]
    empty_deployment.configure(decoders=1)
    empty_deployment.run(
        "train", write_song_table(empty_deployment.home / "t.csv", songs), "--precision", "70%"
    )
    songs[0] = replace(songs[0], title=UNESCAPED_LABEL, labels=("Metal",))
    table, report = (
        write_song_table(empty_deployment.home / "e.csv", songs),
        empty_deployment.home / "report.html",
    )
    completed = empty_deployment.run(
        "evaluate", table, "--model", "v1", "--json", "--report", report
    )

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert "18 of these songs are by artists" in page.get_by_role("alert").inner_text()
    models, genres, languages, modalities, keywords, false_positives = (
        [row.split("\t") for row in table.inner_text().strip().splitlines()[1:]]
        for table in page.locator("table").all()
    )
    assert models[0][3].startswith(f"{json.loads(completed.stdout)['pr_auc']:.3f} ")
    assert len(models) == 9
    assert [row[0] for row in genres] == [UNESCAPED_LABEL, "Lukthung", "Metal"]
    assert {row[0] for row in languages} == {"th", "pt", "en"}
    assert [row[0] for row in modalities] == ["audio", "lyrics", "both"]
    assert len(keywords) == 2
    assert [(row[0].startswith(UNESCAPED_LABEL), row[3]) for row in false_positives] == [
        (True, "Lukthung")
    ]
    assert (page.locator("svg").count(), page.locator("img").count()) == (5, 0)


def test_taggram_command_prints_csv(deployment, labelled_songs):
    lines = deployment.run(
        "taggram", labelled_songs[0].audio.location, "--format", "csv"
    ).stdout.splitlines()
    assert lines[0] == "seconds,Lukthung,Metal,Samba,Sertanejo,Techno,Thai Rock"
    scores = list(map(float, lines[1].split(",")))
    assert (scores[0], scores[1]) == (0, max(scores))
