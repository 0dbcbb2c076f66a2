"""Broker addresses, Redis Cluster, and sharing a Redis database with other applications."""

import subprocess
from contextlib import closing

import pytest
from celery import Celery

from genretag.shared.errors import GenretagError
from genretag.shared.settings import Settings
from genretag.worker.broker import Broker, RedisClusterError, declare_queues
from genretag.worker.broker_url import parse_broker_url
from genretag.worker.celery_worker import create_worker_app
from harness.deployment import BIN
from harness.servers import HOST, Redis, wait_until


def test_visibility_sweep_redelivers_only_its_own_messages(redis):
    other_app = Celery("other", broker=redis.url, set_as_current=False)
    apps, queues = [other_app], ["other"]
    for catalog_id in ("second", "first"):
        apps.append(create_worker_app(Settings(broker_url=redis.url)))
        queues.append(next(iter(declare_queues(apps[-1], catalog_id).values())))
    connections = [app.connection_for_read() for app in apps]
    client = redis.create_client()
    try:
        for app, connection, queue in zip(apps, connections, queues, strict=True):
            app.send_task("task", queue=queue, connection=connection, ignore_result=True)
            assert connection.default_channel.basic_get(queue)  # running, and not acknowledged
        for key in client.keys("*unacked_index"):  # delivered longer ago than any timeout
            client.zadd(key, dict.fromkeys(client.zrange(key, 0, -1), 1))
        connections[-1].default_channel.qos.restore_visible()
        assert [client.llen(queue) for queue in queues] == [0, 0, 1]
    finally:
        for connection in connections:
            connection.release()
        client.delete(*queues)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("127.0.0.1:1", "scheme"),
        ("amqp://:hunter2@127.0.0.1:1", "scheme"),
        ("redis://:hunter2@127.0.0.1:port/0", "host or port"),
        ("redis://127.0.0.1:99999/0", "host or port"),
        ("redis://[::1/0", "host or port"),
        ("redis://127.0..1/0", "host or port"),
        ("redis://127.0.0.1 :1/0", "host or port"),
        ("redis://:hunter2/x@127.0.0.1:1/0", "percent-encoded"),
        ("redis://:hunter2?x@127.0.0.1:1/0", "percent-encoded"),
        ("redis://:hunter2#x@127.0.0.1:1/0", "percent-encoded"),
        ("redis://:hunter2;x@127.0.0.1:1/0", "percent-encoded"),
        ("redis://127.0.0.1:1/zero", "database"),
        ("redis://127.0.0.1:1/0/1", "database"),
        ("redis://127.0.0.1:1/0?password=hunter2", "option"),
        ("redis://127.0.0.1:1,127.0.0.1:2/0", "several hosts"),
        ("rediss://127.0.0.1:1/0?ssl_cert_reqs=yes", "ssl_cert_reqs"),
        ("redis+socket://", "no path"),
        ("redis+socket:///missing?virtual_host=zero", "database"),
        ("sentinel://127.0.0.1:1/0", "no master_name"),
        ("sentinel://127.0.0.1:1;sentinel://127.0.0.1:2", "HOST:26379,HOST:26379"),
    ],
)
def test_malformed_url_is_refused_with_the_cause(url, cause):
    with pytest.raises(GenretagError, match=f"GENRETAG_BROKER_URL.*{cause}") as exc_info:
        parse_broker_url(url)
    assert "hunter2" not in str(exc_info.value)


def test_equivalent_urls_reach_the_same_server(require_servers):
    require_servers(Redis)
    with Redis("--unixsocket", "redis.sock") as redis:
        for url in (
            f" {redis.url}\n",
            redis.url.replace("redis:", "REDIS:", 1),
            redis.url.removesuffix("/0"),
            f"redis://default:redis%2Dsecret@{HOST}:{redis.port}/",
            f"redis+socket://:redis-secret@{redis.directory}/redis.sock?virtual_host=1",
        ):
            with closing(Broker(Settings(broker_url=url), "catalog")) as broker:
                assert broker.read_eviction_policy() == "noeviction"


@pytest.mark.parametrize("command", ["genretag scheduler", "celery -A genretag.worker.app worker"])
def test_service_reports_a_malformed_url_in_one_line(empty_deployment, command):
    empty_deployment.configure(
        broker_url=f"redis://:hunter2@{HOST}:1/zero", catalog_url=f"postgresql://{HOST}:1/music"
    )
    program, *arguments = command.split()
    completed = subprocess.run(
        [BIN / program, *arguments],
        env=empty_deployment.environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    (line,) = completed.stderr.splitlines()
    assert (completed.returncode, "database is not a number" in line) == (2, True)


def test_redis_cluster_is_refused(empty_deployment, require_servers):
    require_servers(Redis)

    def assert_refused(url):
        with (
            closing(Broker(Settings(broker_url=url), "catalog")) as broker,
            pytest.raises(RedisClusterError),
        ):
            broker.check_connection()

    with Redis("--cluster-enabled", "yes") as redis:
        assert_refused(redis.url)
        client = redis.create_client()
        client.execute_command("CLUSTER", "ADDSLOTS", *range(16384))
        wait_until(lambda: client.cluster("info")["cluster_state"] == "ok", "the cluster")
        assert_refused(redis.url)
        assert_refused(redis.url.replace("/0", "/1"))
        empty_deployment.configure(broker_url=redis.url)
        (line,) = empty_deployment.run("scheduler", expected_status=2).stderr.splitlines()
        assert "Redis Cluster" in line
