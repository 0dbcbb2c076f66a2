"""`Client`, as used by another service to add and queue songs."""

import subprocess

import pytest

from genretag.shared.catalog import Priority
from genretag.shared.catalog.songs import read_songs
from genretag.worker import Client, GenretagError, Song
from harness.servers import HOST, Redis, find_free_port


class TlsRedis(Redis):
    """A Redis server that also accepts TLS, with a self-signed certificate."""

    def build_arguments(self):
        self.tls_port, self.certificate = find_free_port(), self.directory / "certificate.pem"
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=IP:{HOST}"
        files = "-keyout", "key.pem", "-out", self.certificate
        subprocess.run(["openssl", *request.split(), *files], cwd=self.directory, check=True)
        keys = "--tls-cert-file", self.certificate, "--tls-key-file", "key.pem"
        return [
            *super().build_arguments(),
            "--tls-port",
            self.tls_port,
            "--tls-auth-clients",
            "no",
            *keys,
        ]


def test_adding_a_song_again_preserves_omitted_fields(empty_deployment):
    with Client(empty_deployment.settings) as client:
        client.add([Song("42", lyrics="old", labels=("Samba",), artist="Ana", title="Rio")])
        client.add([Song("42", lyrics="new"), Song("43", lyrics="other")])
        client.add([Song("42", given={"title"})])
        song, _ = read_songs(client.catalog)
    assert (song.lyrics, song.labels, song.artist, song.title) == ("new", ("Samba",), "Ana", None)


def test_celery_variables_of_the_host_application_are_ignored(empty_deployment, redis, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://{HOST}:1/0")
    monkeypatch.setenv("CELERY_RESULT_BACKEND", "django-db")
    empty_deployment.configure(broker_url=redis.url)
    with Client(empty_deployment.settings) as client:
        client.add([Song("42", lyrics="la")])
        assert (
            client.enqueue() == redis.create_client().llen(client.broker.queues[Priority.NEW]) == 1
        )


def test_tls_certificate_of_redis_is_verified(empty_deployment, require_servers):
    require_servers(Redis)
    with TlsRedis() as redis:
        url = f"rediss://:redis-secret@{HOST}:{redis.tls_port}"
        empty_deployment.configure(broker_url=f"{url}/0")
        with (
            Client(empty_deployment.settings) as client,
            pytest.raises(GenretagError, match="VERIFY"),
        ):
            client.enqueue()
        empty_deployment.configure(broker_url=f"{url}/1?ssl_ca_certs={redis.certificate}")
        with Client(empty_deployment.settings) as client:
            client.add([Song("42", lyrics="la")])
            assert client.enqueue() == 1
