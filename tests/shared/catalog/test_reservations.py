"""Editors' reservations, shared by all server processes."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import update

from genretag.shared.catalog import Catalog, schema
from genretag.shared.catalog.reservations import release_songs, reserve_songs

QUEUE = [*range(1, 41)]


def test_concurrent_editors_get_different_songs(catalog, catalog_url):
    def reserve_page(editor):
        with Catalog(catalog_url) as own_catalog:
            return reserve_songs(own_catalog, editor, QUEUE, 10).numbers

    with ThreadPoolExecutor(4) as executor:
        pages = dict(zip("abcd", executor.map(reserve_page, "abcd"), strict=True))
    assert sorted(number for page in pages.values() for number in page) == QUEUE
    assert reserve_songs(catalog, "a", QUEUE, 10) == ([], False, 30)
    release_songs(catalog, "b")
    assert reserve_songs(catalog, "e", QUEUE, 4) == (pages["b"][:4], True, 30)
    catalog.execute(update(schema.reservations).values(expires_at=0))
    assert reserve_songs(catalog, "e", QUEUE, 2) == ([1, 2], True, 0)
