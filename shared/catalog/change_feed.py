"""The change feed: the ids of songs whose result changed or that were removed, in commit order.

A writer appends last in its transaction, and locks the feed's counter until it commits. Positions
therefore become visible in ascending order, and a reader that resumes at a cursor misses nothing.
"""

import json
import re
import secrets
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, Text, bindparam, cast, insert, select, update

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import change_feed, meta
from genretag.shared.errors import GenretagError

MAX_IDS_PER_ROW = 500
START_CURSOR = "0"

_CURSOR_PATTERN = re.compile(r"([0-9]{1,18})-([0-9a-f]{8})")
_POSITION = cast(meta.c.value, BigInteger)
_ADVANCE_POSITION = (
    update(meta)
    .where(meta.c.key == "feed")
    .values(value=cast(_POSITION + bindparam("id_count", type_=BigInteger), Text))
    .returning(meta.c.value)
)


class FeedPage(NamedTuple):
    """Consecutive entries of the feed."""

    ids: list[str]
    """Without duplicates. An id can occur again on a later page."""
    position: int
    cursor: str
    """`position`, in the form that `parse_cursor` accepts."""


def append_to_feed(connection: Connection, ids: Sequence[str]) -> None:
    """Append `ids`. This must be the transaction's last statement. Internal to the catalog."""
    if not ids:
        return
    position = int(connection.execute(_ADVANCE_POSITION, {"id_count": len(ids)}).scalar_one())
    position -= len(ids)
    rows = []
    for batch in batched(ids, MAX_IDS_PER_ROW):
        position += len(batch)
        encoded_ids = json.dumps(batch, ensure_ascii=False, separators=(",", ":"))
        rows.append({"position": position, "token": secrets.token_hex(4), "ids": encoded_ids})
    connection.execute(insert(change_feed), rows)


def read_last_position(catalog: Catalog) -> int:
    """Return the position of the last committed entry."""
    return int(catalog.fetch_scalar(select(meta.c.value).where(meta.c.key == "feed")))


def parse_cursor(catalog: Catalog, cursor: str) -> int:
    """Return the position of `cursor`. Raise `GenretagError` if this feed did not issue it."""
    if cursor.strip() in ("", START_CURSOR):
        return 0
    if match := _CURSOR_PATTERN.fullmatch(cursor.strip()):
        query = select(change_feed.c.token).where(change_feed.c.position >= int(match[1]))
        if catalog.fetch_scalar(query.order_by(change_feed.c.position).limit(1)) == match[2]:
            return int(match[1])
    raise GenretagError(
        f"The cursor {cursor[:40]!r} is not from this catalog, or the catalog was restored to an "
        f"earlier state. Start again from {START_CURSOR}."
    )


def read_feed_page(catalog: Catalog, after: int, limit: int) -> FeedPage:
    """Return up to `limit` entries that follow the position `after`."""
    query = select(change_feed).where(change_feed.c.position >= after)
    query = query.where(change_feed.c.position < after + limit + MAX_IDS_PER_ROW)
    ids: list[str] = []
    cursor = START_CURSOR
    for row in catalog.fetch_rows(query.order_by(change_feed.c.position)):
        row_ids = json.loads(row.ids)
        start = after + len(ids) - (row.position - len(row_ids))
        ids += row_ids[start : start + limit - len(ids)]
        cursor = f"{after + len(ids)}-{row.token}"
        if len(ids) == limit:
            break
    return FeedPage(list(dict.fromkeys(ids)), after + len(ids), cursor)
