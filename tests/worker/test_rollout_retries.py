"""Promotions and rollbacks that fail or are killed, and are then run again."""

import signal
import subprocess
import sys

import psycopg
import pytest

from genretag.shared.catalog import jobs
from genretag.shared.errors import IncompleteRolloutError, VersionError
from genretag.shared.song import Song
from genretag.worker import Client, rollout
from tests.shared.catalog.fake_worker import tag_waiting_songs
from tests.shared.models.test_registry import publish_stub_version

# Runs a rollback, and sends itself SIGKILL on entering the function that its argument names.
KILLED_ROLLBACK = """
import os, signal, sys
from genretag.worker import Client, rollout

def kill_on_entry(frame, event, _):
    if event == "call" and frame.f_code.co_name == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)

client = Client()
sys.setprofile(kill_on_entry)
rollout.roll_back_version(client)
"""


@pytest.fixture
def client(empty_deployment, postgres, redis):
    """A client after the promotion of v1, v2 and v3, which tagged three songs. v4 is published."""
    empty_deployment.configure(catalog_url=postgres.create_database(), broker_url=redis.url)
    with Client(empty_deployment.settings) as client:
        names = [publish_stub_version(client.settings.models_url, marker) for marker in "abcd"]
        for name in names[:3]:
            client.registry.promote_version(client.registry.fetch_version(name))
        client.add(Song(id, lyrics="la") for id in "abc")
        tag_waiting_songs(client.catalog, client.registry.get_production_digest(), model="v3")
        yield client


def set_read_only(client, postgres, is_read_only):
    database = client.settings.catalog_url.rpartition("/")[2]
    with psycopg.connect(postgres.build_url(), autocommit=True) as connection:
        connection.execute(
            f"ALTER DATABASE {database} SET default_transaction_read_only = {is_read_only}"
        )
    client.catalog.close()  # the setting applies to new connections


def assert_songs_are_queued_for(client, name):
    production = client.registry.read_metadata("production")
    assert production.name == name
    assert jobs.count_active_jobs(client.catalog, model_digest=production.digest) == 3
    assert client.registry.read_production_state().withdrawn is None


def test_rollback_resumes_after_the_catalog_was_unwritable(empty_deployment, client, postgres):
    set_read_only(client, postgres, True)
    stderr = empty_deployment.run("models", "rollback", expected_status=1).stderr
    assert "v2 is in production, but the queue was not updated" in stderr
    assert "genretag models rollback --from v3" in stderr
    set_read_only(client, postgres, False)
    assert "Queued 3 songs that v3 tagged" in empty_deployment.run("models", "rollback").stdout
    assert_songs_are_queued_for(client, "v2")
    assert rollout.roll_back_version(client).restored_name == "v1"


@pytest.mark.parametrize("function_name", ["write_object", "queue_results", "complete_rollback"])
def test_killed_rollback_resumes(empty_deployment, client, function_name):
    command = [sys.executable, "-c", KILLED_ROLLBACK, function_name]
    assert subprocess.run(command, env=empty_deployment.environment).returncode == -signal.SIGKILL
    assert rollout.roll_back_version(client).withdrawn_name == "v3"
    assert_songs_are_queued_for(client, "v2")


def test_rollback_from_a_named_version_is_idempotent(client):
    assert [rollout.roll_back_version(client, "v3").queued_count for _ in range(2)] == [3, 0]
    assert_songs_are_queued_for(client, "v2")
    with pytest.raises(VersionError, match="no model v9"):
        rollout.roll_back_version(client, "v9")


def test_rollback_of_the_next_version_finishes_an_interrupted_one(client):
    client.registry.roll_back_production()
    rollout.roll_back_version(client, "v2")
    assert_songs_are_queued_for(client, "v1")


def test_promotion_finishes_an_interrupted_rollback(client):
    client.registry.roll_back_production()
    rollout.promote_version(client, client.registry.fetch_version("v4"), "retry")
    assert_songs_are_queued_for(client, "v4")
    assert rollout.roll_back_version(client)[:2] == ("v2", "v4")


def test_promotion_resumes_after_the_catalog_was_unwritable(client, postgres):
    client.enqueue(everything=True)
    version = client.registry.fetch_version("v4")
    set_read_only(client, postgres, True)
    with pytest.raises(IncompleteRolloutError, match=r"v4 is in production, but .* run `retry`"):
        rollout.promote_version(client, version, "retry")
    set_read_only(client, postgres, False)
    rollout.promote_version(client, version, "retry")
    assert_songs_are_queued_for(client, "v4")
    assert client.registry.read_production_state().history == ["v1", "v2", "v3", "v4"]
