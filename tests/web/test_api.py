"""The HTTP API, on a running server."""

import io
import shutil
import subprocess
import wave

import httpx
import pytest

from genretag.web.api.examples import EXAMPLES
from harness.deployment import Deployment
from harness.servers import wait_until
from tests.web.seeding import seed_catalog

TOKEN = "a token of some length"


@pytest.fixture(scope="module")
def api_client(tmp_path_factory, sample_directory, trained_settings):
    with Deployment(tmp_path_factory.mktemp("api_client")) as deployment:
        seed_catalog(deployment, sample_directory, trained_settings)
        with httpx.Client(base_url=deployment.serve(), timeout=60) as client:
            client.deployment = deployment
            yield client


def test_song_added_over_http_is_tagged_by_a_worker(broker_deployment, sample_directory):
    broker_deployment.start("worker", ready=False)
    api = httpx.Client(base_url=f"{broker_deployment.serve('--root', sample_directory)}/api")
    song = {"id": "a/7", "audio": str(sample_directory / "audio/metal-4a.mp3"), "genres": ["rock"]}
    added = api.post("songs", json={"songs": [song], "urgent": True}).json()
    assert (added["ids"], added["added"], added["queued"], added["note"]) == (["a/7"], 1, 1, None)
    wait_until(lambda: api.get("songs/a/7").json()["predicted"] == ["Metal"], "the song")
    updated = api.post("songs", json={"songs": [{"id": "a/7", "title": "New"}]}).json()
    assert (updated["updated"], updated["queued"]) == (1, 0)
    assert api.get("songs").json()["songs"] == list(broker_deployment.read_results().values())
    assert api.post("enqueue", json={"ids": ["a/7"]}).json()["queued"] == 1
    status = api.get("status").json()
    assert (status["tagged"], status["model"], status["songs_per_second"] > 0) == (1, "v1", True)


def test_results_are_paginated_and_errors_state_the_cause(api_client):
    first_page = api_client.get("/api/songs", params={"limit": 10}).json()
    last_page = api_client.get("/api/songs", params={"after": first_page["next"]}).json()
    assert (len(first_page["songs"]), len(last_page["songs"]) >= 4, last_page["next"]) == (
        10,
        True,
        None,
    )
    assert (
        api_client.get("/api/songs", params={"id": "a/ก ?#.mp3"}).json()["songs"][0]["status"]
        == "undecided"
    )
    assert api_client.get("/api/songs/gone").json()["reason_code"] == "missing"
    failed = api_client.get("/api/songs", params={"status": "failed"}).json()["songs"]
    assert [song["id"] for song in failed] == ["gone"]
    assert api_client.get("/api/songs?q=gone&status=tagged").json() == {"songs": [], "next": None}
    assert api_client.get("/api/songs?status=done").status_code == 422
    assert api_client.get("/api/songs/nobody%00").status_code == 404
    for songs, message in (
        ([{"id": "1", "lyric": "x"}], "lyric: Extra inputs"),
        ([{"id": "1"}, {"id": 1}], "more than once"),
        ([{"id": "1", "lyrics": "x" * 100_001}], "longer than"),
    ):
        response = api_client.post("/api/songs", json={"songs": songs})
        assert (response.status_code, message in response.json()["detail"]) == (422, True)
    assert api_client.get("/api/songs/1").status_code == 404
    assert "/api/songs" in api_client.get("/openapi.json").json()["paths"]


def test_audio_must_be_under_an_imported_root(api_client, sample_directory, tmp_path):
    for name in ("music", "music-private"):
        (tmp_path / name).mkdir()
    shutil.copy(
        sample_directory / "audio/metal-4a.mp3", private_file := tmp_path / "music-private/a.mp3"
    )
    (tmp_path / "music/notes.mp3").write_text("not audio, but private " * 50)
    api_client.deployment.run("import", music := tmp_path / "music")
    (music / "link").symlink_to(private_file.parent)

    def add_audio(audio):
        return api_client.post(
            "/api/songs", json={"songs": [{"audio": str(audio)}], "enqueue": False}
        )

    for audio in (
        *(
            private_file,
            music / "../music-private/a.mp3",
            music / "link/a.mp3",
            music / "link\\a.mp3",
        ),
        *("a.mp3", "s3://music/a.mp3", "http://127.0.0.1:1/a.mp3"),
    ):
        assert "no known root" in add_audio(audio).json()["detail"], audio
    assert add_audio(music / "new/ação.mp3").json()["added"] == 1
    assert api_client.get("/api/excerpt", params={"id": str(private_file)}).status_code == 404
    assert (
        "unreadable" in api_client.get("/api/excerpt", params={"id": str(music / "notes.mp3")}).text
    )
    with wave.open(io.BytesIO(api_client.get("/api/excerpt?id=metal-4a").content)) as excerpt:
        assert excerpt.getnframes() / excerpt.getframerate() == 20


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "music.example"},
        {"Origin": "http://music.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_cross_origin_requests_are_rejected(api_client, headers):
    assert api_client.post("/api/retry", json={}, headers=headers).status_code == 403
    assert api_client.get("/api/excerpt?id=metal-4a", headers=headers).status_code == 403


def test_oversized_requests_are_rejected(api_client):
    chunks = (b" " * 10**6 for _ in range(21))
    assert api_client.post("/api/songs", content=chunks).status_code == 413
    assert api_client.post("/login", content=b"x" * 20_000).status_code == 413
    assert api_client.post("/api/try", data={"lyrics": "x" * 100_001}).status_code == 422


def test_non_loopback_address_requires_a_token(empty_deployment):
    assert (
        "GENRETAG_WEB_TOKEN"
        in empty_deployment.run("serve", "--host", "0.0.0.0", expected_status=2).stderr
    )
    empty_deployment.configure(web_token="short")
    assert "16" in empty_deployment.run("serve", expected_status=2).stderr
    empty_deployment.configure(web_token=TOKEN)
    client = httpx.Client(base_url=empty_deployment.serve(), headers={"Host": "music.example"})
    assert client.get("/review").headers["location"] == "/login?next=%2Freview"
    for header, status in {"": 401, "Bearer wrong": 401, f"Bearer {TOKEN}": 200}.items():
        assert client.get("/api/status", headers={"Authorization": header}).status_code == status
    assert client.post("/login", data={"token": "ผิด"}).status_code == 401
    cookie = client.post("/login", data={"token": TOKEN}).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, TOKEN in cookie) == (
        True,
        True,
        False,
    )
    assert client.get("/api/status", headers={"Cookie": cookie.split(";")[0]}).status_code == 200


def test_every_route_has_an_example_that_succeeds(api_client, sample_directory, tmp_path):
    paths = api_client.get("/openapi.json").json()["paths"]
    assert set(EXAMPLES) == {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    shutil.copy(sample_directory / "audio/metal-4a.mp3", tmp_path / "song.mp3")
    for arguments in EXAMPLES.values():
        command = f"curl -s --fail-with-body {arguments.replace('URL', str(api_client.base_url))}"
        for entry in api_client.get("/api/history?limit=1").json():
            command = command.replace("/1/undo", f"/{entry['change']}/undo")
        completed = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True)
        assert completed.returncode == 0, (command, completed.stdout)
    page = api_client.get("/docs").text
    for text in ("file or null", "at most 1,000, default <code>100</code>", "An empty list"):
        assert text in page
