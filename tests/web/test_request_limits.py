"""The limit on the number of values in a JSON request, on a running server."""

import json

import httpx
import pytest

from harness.deployment import Deployment

NULLS = [None] * 800_000


@pytest.fixture(scope="module")
def api_client(tmp_path_factory):
    with (
        Deployment(tmp_path_factory.mktemp("limits")) as deployment,
        httpx.Client(base_url=deployment.serve(), timeout=60) as client,
    ):
        client.headers["Content-Type"] = "application/json"
        yield client


@pytest.mark.parametrize(
    ("method", "path", "body", "encoding"),
    [
        ("PUT", "/api/labels", {"id": "1", "genres": NULLS}, "utf-8"),
        ("PUT", "/api/labels", {"id": '"\\', "genres": NULLS}, "utf-16"),
        ("PUT", "/api/labels", dict.fromkeys(range(100_000)), "utf-8"),
        ("POST", "/api/songs", {"songs": NULLS}, "utf-8"),
        ("POST", "/api/songs", {"songs": [{"genres": NULLS[:800]}] * 1000}, "utf-8-sig"),
    ],
)
def test_too_many_values_are_refused_before_validation(api_client, method, path, body, encoding):
    response = api_client.request(method, path, content=json.dumps(body).encode(encoding))
    assert response.status_code == 413
    assert "50,000 JSON values" in response.json()["detail"]


def test_punctuation_in_strings_is_not_counted(api_client):
    song = {"lyrics": '[{"la\\", ' * 100, "genres": ["Pop", "Rock"], "artist": "a", "title": "b"}
    songs = [song | {"id": index} for index in range(1000)]
    response = api_client.post("/api/songs", json={"songs": songs, "enqueue": False})
    assert response.json()["added"] == 1000
