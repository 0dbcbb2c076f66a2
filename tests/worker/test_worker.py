"""Workers and schedulers, as processes on real servers."""

import json
import os
import signal
import sys
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import func, select

from genretag.shared.catalog import schema
from genretag.shared.catalog.job_types import MAX_ATTEMPTS
from genretag.shared.catalog.jobs import count_active_jobs
from genretag.shared.catalog.results import count_results
from genretag.worker import Audio, Client, Song
from harness.deployment import FAULT_INJECTION_PATH, Deployment
from harness.servers import HOST, Postgres, Redis, Sentinel, find_free_port, wait_until
from tests.worker import failing_device


@pytest.fixture
def client(broker_deployment):
    with Client(broker_deployment.settings) as client:
        yield client


def create_backlog(client, sample_directory, count):
    client.add(
        Song(str(i), Audio.at(sample_directory / "audio/metal-1a.mp3")) for i in range(count)
    )
    assert client.enqueue() == count


def test_catalog_is_tagged_end_to_end(broker_deployment, catalog_url, sample_directory, tmp_path):
    broker_deployment.configure(catalog_url=catalog_url)
    (tmp_path / "bad.csv").write_text("id,audio\nbad,gone.mp3\n")
    for table in (sample_directory / "new.csv", tmp_path / "bad.csv"):
        broker_deployment.run("import", table)
    assert {result["status"] for result in broker_deployment.read_results().values()} == {"pending"}
    worker = broker_deployment.start("worker")
    assert (
        broker_deployment.run("enqueue", "--wait", expected_status=1).stdout == "Queued 13 songs.\n"
    )

    results = broker_deployment.read_results()
    assert (results["samba-4a"]["genres"], results["samba-4a"]["language"]) == (["Samba"], "pt")
    assert results["bad"]["reason"] == "the audio file is missing"
    assert broker_deployment.run("enqueue", "--wait").stdout == "Queued 0 songs.\n"
    assert worker.get_metric("genretag_songs_total", outcome="tagged") == 12
    assert worker.get_metric("genretag_songs_total", outcome="failed") == 1
    assert worker.get_metric("genretag_failures_total", reason="missing") == 1
    assert worker.get_metric("genretag_stage_seconds_count", stage="decode") == 12
    assert worker.get_metric("genretag_batch_songs_sum") == 12
    assert worker.get_metric("genretag_model_info", version="v1") == 1

    (tmp_path / "gone.mp3").write_bytes((sample_directory / "audio/metal-1a.mp3").read_bytes())
    assert broker_deployment.run("retry", "--reason", "missing").stdout == "Queued 1 song.\n"
    broker_deployment.run("enqueue", "--wait")
    assert broker_deployment.read_status()["tagged"] == 13
    assert worker.stop() == 0
    events = [json.loads(line)["event"] for line in worker.log.splitlines() if line.startswith("{")]
    assert [e for e in events if "." not in e and e != "gpu_unused"] == [
        "device_selected",
        "model_loaded",
        *(["running_as_root"] if os.geteuid() == 0 else []),
        "worker_ready",
        "worker_draining",
    ]


def test_worker_without_a_model_is_unready_and_reports_the_fix(empty_deployment, redis):
    empty_deployment.configure(broker_url=redis.url)
    worker = empty_deployment.start("worker", ready=False)
    wait_until(
        lambda: "models starter --promote" in worker.get("/readyz")[1], "the readiness error"
    )
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
    assert "models starter --promote" in worker.log
    empty_deployment.run("models", "starter", "--promote")
    assert worker.wait_until_ready().get_metric("genretag_model_info", recipe="starter") == 1


def test_celery_command_serves_only_its_own_catalog(
    broker_deployment, client, sample_directory, tmp_path
):
    other = Deployment(tmp_path / "other", broker_url=broker_deployment.settings.broker_url)
    with Client(other.settings) as other_client:
        create_backlog(other_client, sample_directory, 3)
        broker_deployment.start("celery", "-A", "genretag.worker.app", "worker")
        client.add([Song("42", Audio.at(sample_directory / "audio/samba-4a.mp3"))])
        assert client.enqueue(["42"], urgent=True) == 1
        wait_until(lambda: client.result("42").status == "tagged", "the song")
        assert client.result("42").genres == ("Samba",)
        assert sum(other_client.broker.read_queue_depths().values()) == 1


def test_urgent_song_is_processed_first_and_a_drain_releases_the_rest(
    broker_deployment, client, sample_directory
):
    create_backlog(client, sample_directory, 5000)
    worker = broker_deployment.start("worker")
    wait_until(lambda: count_results(client.catalog), "the backfill to begin")
    broker_deployment.run("enqueue", "4999", "--urgent", "--wait")
    assert client.result("4999").status == "tagged"

    os.killpg(worker.process.pid, signal.SIGTERM)
    assert worker.process.wait(30) == 0
    status = broker_deployment.read_status()
    assert status["tagged"] < 2500
    assert status["backlog"]["jobs"]["queued"] == 5000 - status["tagged"]
    assert client.catalog.fetch_rows(select(func.max(schema.jobs.c.attempts)))[0][0] == 0
    assert status["workers"] == []


def test_two_schedulers_queue_new_songs_republish_lost_ones_and_respect_a_cancel(
    broker_deployment, client, redis, sample_directory
):
    create_backlog(client, sample_directory, 100)
    assert broker_deployment.run("cancel").stdout == "Cancelled 100 songs.\n"
    schedulers = [broker_deployment.start("scheduler", ready=False) for _ in range(2)]
    broker_deployment.run("import", sample_directory / "new.csv")
    wait_until(
        lambda: sum(client.broker.read_queue_depths().values()), "the new songs to be queued"
    )
    wait_until(
        lambda: schedulers[0].get_metric("genretag_oldest_job_age_seconds") > 0, "a scheduler cycle"
    )
    assert schedulers[0].get_metric("genretag_backlog_songs", priority="new") == 12
    redis.create_client().flushall()

    worker = broker_deployment.start("worker")
    wait_until(lambda: schedulers[1].get_metric("genretag_coverage_ratio") == 12 / 112, "coverage")
    assert worker.get_metric("genretag_songs_total") == 12
    assert broker_deployment.read_status()["backlog"]["jobs"]["cancelled"] == 100
    assert [scheduler.stop() for scheduler in schedulers] == [0, 0]
    assert broker_deployment.run("enqueue", "--wait").stdout == "Queued 100 songs.\n"


def test_worker_recovers_after_finishing_all_chunks_during_a_redis_outage(
    deployment, require_servers, sample_directory
):
    require_servers(Redis)
    with Redis() as redis:
        deployment.configure(broker_url=redis.url, decoders=1)
        with Client(deployment.settings) as client:
            worker = deployment.start("worker")
            create_backlog(client, sample_directory, 2000)
            wait_until(lambda: count_results(client.catalog), "the backfill to begin")
            redis.stop()
            wait_until(
                lambda: not count_active_jobs(client.catalog, states=["running"]),
                "the claimed chunks to finish",
            )
            wait_until(lambda: worker.get("/readyz")[0] == 503, "the worker to become unready")
            result_count = count_results(client.catalog)
            redis.start()
            deployment.start("scheduler", ready=False)
            wait_until(
                lambda: count_results(client.catalog) > result_count,
                "more results",
                timeout_seconds=60,
            )
            assert worker.wait_until_ready().stop() == 0


def test_services_wait_for_the_database_and_a_cpu_worker_opens_two_connections(
    broker_deployment, require_servers
):
    require_servers(Postgres)
    with Postgres() as postgres:
        catalog_url = postgres.create_database()
        postgres.stop()
        broker_deployment.configure(catalog_url=catalog_url, device="cpu")
        scheduler, stopped = (broker_deployment.start("scheduler", ready=False) for _ in range(2))
        broker_deployment.configure(catalog_url=f"{catalog_url}?application_name=worker")
        worker = broker_deployment.start("worker", ready=False)
        services = scheduler, stopped, worker
        wait_until(
            lambda: all("catalog is unavailable" in s.get("/readyz")[1] for s in services),
            "the readiness errors",
        )
        assert [service.get("/healthz")[0] for service in services] == [200] * 3
        assert stopped.stop() == 0
        postgres.start()
        scheduler.wait_until_ready()
        worker.wait_until_ready()

        broker_deployment.configure(catalog_url=catalog_url)
        with Client(broker_deployment.settings) as client:
            client.add(Song(str(i), lyrics=f"words {i}") for i in range(600))
            wait_until(lambda: count_results(client.catalog) == 600, "the songs")
        with psycopg.connect(catalog_url) as connection:  # the pool closes no connection
            query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'worker'"
            assert connection.execute(query).fetchone()[0] in (1, 2)
        assert "Using device cpu" in worker.log
        assert "postgres-secret" not in worker.log + scheduler.log


def test_worker_and_client_follow_a_sentinel_failover(deployment, require_servers):
    require_servers(Redis)
    with (
        Redis("--repl-diskless-sync-delay", 0) as master,
        Redis("--replicaof", HOST, master.port, "--masterauth", "redis-secret") as replica,
    ):
        wait_until(
            lambda: replica.create_client().info()["master_link_status"] == "up", "replication"
        )
        with Sentinel(master) as sentinel:
            deployment.configure(
                broker_url=f"sentinel://:redis-secret@{HOST}:1,{HOST}:{sentinel.port}/1"
                f"?master_name={sentinel.master_name}&sentinel_password={sentinel.password}",
                decoders=1,
            )
            worker = deployment.start("worker")
            with Client(deployment.settings, needs_broker=False) as client:

                def tag_song(id):
                    client.add([Song(id, lyrics="words")])
                    assert (client.enqueue([id]), client.broker_error) == (1, None)
                    wait_until(lambda: client.result(id).status != "pending", f"song {id}")

                tag_song("before")
                master.stop()
                wait_until(
                    lambda: (
                        sentinel.create_client().sentinel_master(
                            sentinel.master_name, return_responses=True
                        )["port"]
                        == replica.port
                    ),
                    "the failover",
                )
                tag_song("after")
                assert client.broker.read_eviction_policy() == "noeviction"
            assert "-secret" not in worker.log


def test_songs_on_an_unmounted_share_are_deferred_until_it_is_mounted(
    broker_deployment, client, sample_directory, tmp_path
):
    broker_deployment.configure(
        root_map=json.dumps({str(sample_directory): str(tmp_path / "mount")})
    )
    broker_deployment.run("import", sample_directory / "new.csv")
    broker_deployment.start("worker")
    client.enqueue()
    wait_until(lambda: broker_deployment.read_status()["deferrals"], "a deferral")
    (tmp_path / "mount").symlink_to(sample_directory)
    wait_until(lambda: not count_active_jobs(client.catalog), "the songs")
    assert broker_deployment.read_status()["tagged"] == 12


def test_song_that_kills_workers_fails_without_affecting_others(
    broker_deployment, client, sample_directory, tmp_path
):
    broker_deployment.configure(lease_seconds=1)
    python_path = FAULT_INJECTION_PATH, broker_deployment.environment.get("PYTHONPATH")
    broker_deployment.environment["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
    (tmp_path / "killer.mp3").write_bytes(b"KILL!")
    client.add([Song("killer", Audio.at(tmp_path / "killer.mp3"))])
    client.add(Song(str(i), Audio.at(sample_directory / "audio/metal-1a.mp3")) for i in range(5))
    client.enqueue()
    for _ in range(MAX_ATTEMPTS):
        assert broker_deployment.start("worker", ready=False).process.wait(60) == -signal.SIGKILL
    worker = broker_deployment.start("worker")
    broker_deployment.start("scheduler")
    wait_until(lambda: not count_active_jobs(client.catalog), "the songs")
    assert broker_deployment.read_status()["failures"] == {
        "a worker died 4 times while processing this song": 1
    }
    assert broker_deployment.read_status()["tagged"] == 5
    assert broker_deployment.run("status", "--reason", "worker_died").stdout.startswith("killer\t")
    assert worker.get_metric("genretag_failures_total", reason="worker_died") == 1


def test_procfile_starts_all_services(broker_deployment, sample_directory):
    broker_deployment.environment |= {
        f"{name}_PORT": str(find_free_port())
        for name in ("WORKER_METRICS", "SCHEDULER_METRICS", "WEB")
    }
    honcho = broker_deployment.start(
        "honcho", "-f", Path(__file__).parents[2] / "Procfile", "start", ready=False
    )
    try:
        broker_deployment.run("import", sample_directory / "new.csv")
        wait_until(lambda: broker_deployment.read_status()["tagged"] == 12, "the songs")
        honcho.port = broker_deployment.environment["WEB_PORT"]
        wait_until(lambda: '"tagged":12' in honcho.get("/api/status")[1], "the web server")
    finally:
        honcho.stop()
    assert "scheduler_ready" in honcho.log


@pytest.mark.parametrize("command", ["worker", "run"])
def test_device_error_exits_with_status_2_and_consumes_no_attempt(
    broker_deployment, client, sample_directory, command
):
    create_backlog(client, sample_directory, 100)
    service = broker_deployment.start(
        sys.executable, "-P", failing_device.__file__, command, ready=False
    )
    assert service.process.wait(120) == 2
    assert service.log.count(failing_device.MESSAGE) == 1
    assert broker_deployment.read_status()["backlog"]["jobs"]["queued"] == 100
    assert client.catalog.fetch_scalar(select(func.max(schema.jobs.c.attempts))) == 0
