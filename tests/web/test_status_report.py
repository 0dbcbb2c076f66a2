"""What the overview reports about blocked work, and its remedies."""

import httpx
from sqlalchemy import update

from genretag.shared.catalog import Priority, schema
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.statistics import read_throughput
from genretag.shared.song import Song
from genretag.worker.client import Client
from harness.servers import wait_until
from tests.shared.catalog.fake_worker import tag_waiting_songs


def test_enqueue_fixes_unqueued_and_lost_songs(empty_deployment, redis):
    empty_deployment.configure(broker_url=redis.url)
    api = httpx.Client(base_url=f"{empty_deployment.serve()}/api", timeout=60)

    def wait_for_problems(*expected):
        wait_until(lambda: api.get("status").json()["problems"] == [*expected], str(expected))

    with Client(empty_deployment.settings) as client:
        client.add([Song("1", lyrics="x")])
        wait_for_problems("no_worker", "no_scheduler", "not_queued")
        api.post("enqueue", json={})
        assert client.broker.pop_chunk(Priority.NEW) == [1]
        client.catalog.execute(update(schema.jobs).values(queued_at=0))
        wait_for_problems("no_worker", "no_scheduler", "stuck")
        api.post("enqueue", json={})
        assert client.broker.read_queue_depths()[Priority.NEW] == 1
    empty_deployment.start("scheduler")
    wait_for_problems("no_worker")


def test_finished_run_keeps_its_chart(catalog):
    import_songs(catalog, [Song("1", lyrics="x")])
    tag_waiting_songs(catalog)
    catalog.execute(update(schema.results).values(tagged_at=5003))
    assert read_throughput(catalog, is_finished=True) == ([0] * 89 + [0.1], 5010)
    assert read_throughput(catalog, is_finished=False)[0] == [0] * 90
