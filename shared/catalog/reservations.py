"""Reserves the songs of a review queue for one editor at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import meta, reservations

RESERVATION_TTL_SECONDS = 15 * 60

_LOCK_QUERY = select(meta.c.key).where(meta.c.key == "reservations").with_for_update()


class ReservedPage(NamedTuple):
    """The outcome of `reserve_songs`."""

    numbers: list[int]
    has_more: bool
    """Whether further songs are unreserved."""
    reserved_by_others: int


def reserve_songs(
    catalog: Catalog, editor: str, numbers: Sequence[int], limit: int
) -> ReservedPage:
    """Reserve the first `limit` unreserved songs of `numbers` for `editor`."""
    now = catalog.dialect.now

    def insert_reservations(connection: Connection) -> ReservedPage:
        connection.execute(_LOCK_QUERY)
        connection.execute(delete(reservations).where(reservations.c.expires_at <= now))
        editors = {row.song: row.editor for row in connection.execute(select(reservations))}
        available = [number for number in numbers if number not in editors]
        if rows := [{"song": number, "editor": editor} for number in available[:limit]]:
            statement = insert(reservations).values(expires_at=now + RESERVATION_TTL_SECONDS)
            connection.execute(statement, rows)
        other_count = sum(editors.get(number, editor) != editor for number in numbers)
        return ReservedPage(available[:limit], len(available) > limit, other_count)

    return catalog.run_transaction(insert_reservations)


def release_songs(catalog: Catalog, editor: str) -> None:
    """End all reservations of `editor`."""
    is_held = reservations.c.editor == editor
    if catalog.fetch_scalar(select(reservations.c.song).where(is_held).limit(1)):
        catalog.execute(delete(reservations).where(is_held))
