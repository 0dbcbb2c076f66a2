"""The change feed misses no correction, retag or removal."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from genretag.shared.catalog.change_feed import append_to_feed, parse_cursor, read_feed_page
from genretag.shared.catalog.results import read_changed_results
from harness.servers import wait_until


def export_changes(workflow, cursor):
    """Return the status of each exported song by id, and the next cursor."""
    output = workflow.run("export", "--since", cursor)
    songs = list(map(json.loads, output.stdout.splitlines()))
    assert len({song["id"] for song in songs}) == len(songs)
    return {song["id"]: song["status"] for song in songs}, output.log.split()[-1]


def test_each_kind_of_change_is_exported_once(workflow):
    assert export_changes(workflow, 0) == ({}, "0")
    workflow.create_tracks(3)
    workflow.connect_tracks()
    workflow.tag_songs(1)
    statuses, cursor = export_changes(workflow, 0)
    assert statuses == dict.fromkeys("012", "tagged")
    workflow.sync()
    assert export_changes(workflow, cursor) == ({}, cursor)
    (genre_list := workflow.directory / "genres.csv").write_text("genre,parent\nJazz,Music\n")
    for operation, expected in (
        (lambda: workflow.correct("1", "Jazz"), {"1": "tagged"}),
        (lambda: workflow.run("genres", genre_list), {"1": "tagged"}),
        (lambda: workflow.tag_songs(2), dict.fromkeys("012", "tagged")),
        (lambda: workflow.run("undo", 1), {"1": "tagged"}),
        (lambda: workflow.execute("DELETE FROM tracks WHERE id = 2"), {}),
        (workflow.sync, {"2": "removed"}),
        (lambda: workflow.execute("UPDATE tracks SET id = 5 WHERE id = 0"), {}),
        (workflow.sync, {"0": "removed", "5": "tagged"}),
    ):
        operation()
        statuses, cursor = export_changes(workflow, cursor)
        assert statuses == expected


def test_a_cursor_from_before_a_restore_is_refused(workflow):
    workflow.import_songs(2)
    backup, (_, valid_cursor) = workflow.dump_catalog(), export_changes(workflow, 0)
    workflow.correct("0", "Jazz")
    _, lost_cursor = export_changes(workflow, 0)
    workflow.restore_catalog(backup)
    workflow.correct("1", "Funk")
    assert export_changes(workflow, valid_cursor)[0] == {"1": "pending"}
    for cursor in (lost_cursor, "yesterday", "9" * 30):
        assert "Start again" in workflow.run("export", "--since", cursor, expected_status=2).log


def test_a_reader_converges_on_the_catalog_despite_concurrent_writers(workflow):
    catalog, replica, cursor = workflow.catalog, {}, "0"
    workflow.import_songs(40)

    def correct_songs(first_index):
        for index in range(first_index, 40, 2):
            workflow.correct(str(index), f"Genre {index}", write_back=False)

    def retag_songs():
        for version in range(8):
            workflow.tag_songs(version, write_back=False)

    with ThreadPoolExecutor(3) as executor:
        writers = [*map(executor.submit, [correct_songs] * 2, (0, 1)), executor.submit(retag_songs)]
        while True:
            is_finished = all(writer.done() for writer in writers)
            page = read_feed_page(catalog, parse_cursor(catalog, cursor), 7)
            replica |= {result.id: result for result in read_changed_results(catalog, page.ids)}
            cursor = page.cursor
            if is_finished and not page.ids:
                break
    assert [writer.exception() for writer in writers] == [None] * 3
    assert replica == workflow.read_results()
    assert len(workflow.read_labels()) == 40


@pytest.mark.parametrize("catalog_url", ["postgresql"], indirect=True)
def test_no_entry_becomes_visible_before_an_earlier_uncommitted_one(workflow):
    catalog, appended, release = workflow.catalog, threading.Event(), threading.Event()

    def append_slowly(connection):
        append_to_feed(connection, ["slow"])
        appended.set()
        release.wait(5)

    with ThreadPoolExecutor(2) as executor:
        executor.submit(catalog.run_transaction, append_slowly)
        appended.wait(5)
        executor.submit(catalog.run_transaction, lambda c: append_to_feed(c, ["fast"]))
        query = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: workflow.execute(query)[0][0], "the second writer to wait")
        assert read_feed_page(catalog, 0, 10).ids == []
        release.set()
    assert read_feed_page(catalog, 0, 10).ids == ["slow", "fast"]


def test_the_api_pages_the_feed_and_refuses_a_stale_revision(
    workflow, empty_deployment, catalog_url
):
    workflow.import_songs(3)
    empty_deployment.configure(catalog_url=catalog_url)
    with httpx.Client(base_url=empty_deployment.serve(), trust_env=False) as client:
        first = client.get("/api/changes", params={"limit": 2}).json()
        assert ([song["id"] for song in first["songs"]], first["more"]) == (["0", "1"], True)
        body = {"id": "0", "genres": ["Jazz"], "label_revision": 0, "author": "Nok"}
        assert client.put("/api/labels", json=body).json()["label_revision"] == 1
        stale = client.put("/api/labels", json=body | {"genres": ["Funk"]})
        assert (stale.status_code, stale.json()["labels"]) == (409, ["Jazz"])
        workflow.run("remove", "1")
        second = client.get("/api/changes", params={"since": first["cursor"]}).json()
        assert client.get("/api/changes", params={"since": "1-00"}).status_code == 422
    assert [(song["id"], song["status"], song["labels"]) for song in second["songs"]] == [
        ("2", "pending", []),
        ("0", "pending", ["Jazz"]),
        ("1", "removed", []),
    ]
    assert not second["more"]
    assert [(c["kind"], c["author"]) for c in workflow.read_json("history")] == [("api", "Nok")]
