import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched

import numpy as np
import pytest

from genretag.shared.catalog.change_feed import read_feed_page, read_last_position
from genretag.shared.catalog.context import refresh_context, refresh_siblings
from genretag.shared.catalog.deletion import remove_songs, soft_delete_songs
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.review_queues import list_audit_songs, list_audited_songs
from genretag.shared.catalog.songs import get_song_numbers, read_songs
from genretag.shared.postprocessing import context
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from genretag.shared.review.clusters import CLUSTER_COUNT, find_typical_songs
from genretag.shared.review.queues import ReviewQueue, read_review_queue
from genretag.shared.settings import Settings
from tests.context.tagging import (
    LIKELY_ROCK,
    MANIFEST,
    ROCK,
    UNSURE,
    build_raw_result,
    build_song,
    label_song,
    queue_songs,
    read_results_by_id,
    tag_songs,
)

ARTISTS = ["A", "a", "B", "C", "Various Artists", None]


def generate_song(id, generator):
    weights = [generator.random() ** 2 + 0.05 for _ in range(3)]
    scores = [round(weight / sum(weights), 4) for weight in weights]
    album = generator.choice([None, "X", "Y"])
    return build_song(id, generator.choice(ARTISTS), scores, album=album)


def assert_equals_one_pass(catalog):
    """The stored results must equal those that `tag` would compute from the same songs."""
    siblings = [Sibling.from_song(song, build_raw_result(song)) for song in read_songs(catalog)]
    apply_context(siblings, MANIFEST)
    stored = [replace(r, label_revision=None) for r in read_results_by_id(catalog).values()]
    assert stored == [sibling.result for sibling in siblings]


@pytest.mark.parametrize("worker_count", [1, 4])
def test_arrival_order_and_worker_count_change_nothing(catalog, worker_count):
    generator = random.Random(worker_count)
    import_songs(catalog, [generate_song(f"{i}", generator) for i in range(120)], {})
    numbers = queue_songs(catalog)
    generator.shuffle(numbers)

    def process_chunk(chunk):
        tag_songs(catalog, chunk)
        label_song(catalog, f"{chunk[0] - 1}", "Samba")
        refresh_context(catalog, wait_for_lock=False)

    with ThreadPoolExecutor(worker_count) as executor:
        list(executor.map(process_chunk, batched(numbers, 7)))
    refresh_context(catalog)
    assert_equals_one_pass(catalog)
    assert sum(bool(result.context) for result in read_results_by_id(catalog).values()) > 50


def test_context_follows_every_kind_of_change_and_reaches_the_feed(catalog):
    generator, songs = random.Random(0), {}
    for _ in range(120):
        id, operation = f"{generator.randrange(8)}", generator.randrange(6)
        before, position = read_results_by_id(catalog), read_last_position(catalog)
        if id not in before or operation == 0:  # add, restore or replace
            if id not in songs or operation == 0:
                songs[id] = generate_song(id, generator)
            import_songs(catalog, [songs[id]], {})
        elif operation in (1, 2):
            other = generate_song(id, generator)
            labels = generator.choice([(), ("Rock",)])
            songs[id] = replace(songs[id], artist=other.artist, album=other.album, labels=labels)
            import_songs(catalog, [songs[id]], {})
        elif operation == 3:
            label_song(catalog, id, *generator.choice([(), ("Samba",), ("Forró",)]))
        elif operation == 4:
            soft_delete_songs(catalog, get_song_numbers(catalog, [id]))
        else:
            remove_songs(catalog, [id])
        tag_songs(catalog)
        refresh_context(catalog)
        assert_equals_one_pass(catalog)
        changed_ids = {id for id, r in read_results_by_id(catalog).items() if before.get(id) != r}
        assert changed_ids <= {*read_feed_page(catalog, position, 100).ids}
    assert refresh_context(catalog) == 0


def test_a_save_updates_only_its_artist_at_once(catalog):
    import_songs(catalog, [build_song(id, id[0], UNSURE) for id in ("a1", "a2", "b1", "b2")], {})
    tag_songs(catalog)
    changed_songs = refresh_siblings(catalog, label_song(catalog, "a1", "Rock"))
    assert [song.id for song in changed_songs] == ["a1", "a2"]
    results = read_results_by_id(catalog)
    assert (results["a2"].predicted, results["b2"].context) == (("Rock",), None)


def test_scores_of_another_version_do_not_count(catalog):
    import_songs(catalog, [build_song(id, "A", LIKELY_ROCK) for id in "abc"], {})
    numbers = queue_songs(catalog)
    tag_songs(catalog, numbers[:2])
    tag_songs(catalog, numbers[2:], manifest=replace(MANIFEST, context=None), digest="v2")
    refresh_context(catalog)
    counts = [r.context and r.context.artist_songs for r in read_results_by_id(catalog).values()]
    assert counts == [1, 1, None]


def test_an_artist_that_grows_past_the_limit_loses_its_context(catalog, monkeypatch):
    monkeypatch.setattr(context, "MAX_ARTIST_SONGS", 2)
    for ids, has_context in (("ab", True), ("c", False)):
        import_songs(catalog, [build_song(id, "A", LIKELY_ROCK) for id in ids], {})
        tag_songs(catalog)
        refresh_context(catalog)
        assert bool(read_results_by_id(catalog)["a"].context) == has_context
        assert_equals_one_pass(catalog)


def test_uncertain_starts_with_one_song_of_the_artist_with_the_most_errors(catalog):
    songs = [build_song("alone", None, UNSURE), build_song("clear", "C", ROCK)]
    songs += [build_song(f"small {i}", "Small", UNSURE) for i in range(2)]
    songs += [build_song(f"large {i}", "Large", UNSURE) for i in range(4)]
    import_songs(catalog, songs, {})
    tag_songs(catalog)

    def read_queue():
        refresh_context(catalog)
        numbers = read_review_queue(Settings(), catalog, ReviewQueue.UNCERTAIN, 10)
        return [songs[number - 1].id for number in numbers]

    assert (queue := read_queue())[:3] == ["large 0", "small 0", "alone"]
    assert queue[-1] == "clear"
    label_song(catalog, "large 0", "Rock")
    label_song(catalog, "alone", "Rock")
    assert (queue := read_queue())[0] == "small 0"
    assert {"large 0", "alone"}.isdisjoint(queue)


def test_audited_songs_are_the_covered_prefix_of_the_audit_queue(catalog):
    import_songs(catalog, [build_song(f"{i + 1}", None, UNSURE) for i in range(100)], {})
    tag_songs(catalog)
    queue = list_audit_songs(catalog, 100)
    assert sorted(queue) == [*range(1, 101)] != queue
    expected = queue[:5] + queue[6:10]
    for number in [*expected, queue[60]]:
        label_song(catalog, f"{number}", "Rock")
    assert list_audited_songs(catalog) == expected
    assert list_audit_songs(catalog, 2) == [queue[5], queue[10]]


def test_typical_songs_cover_every_cluster():
    generator = np.random.default_rng(0)
    centres = 10 * generator.normal(size=(5, 20))
    vectors = (centres[np.arange(200) % 5] + generator.normal(size=(200, 20))).astype("<f2")
    numbers = find_typical_songs({number: row.tobytes() for number, row in enumerate(vectors)})
    assert len(numbers) <= CLUSTER_COUNT
    assert {number % 5 for number in numbers} == {*range(5)}
