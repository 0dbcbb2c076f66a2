"""Records which artists' context must be recomputed. Internal to the catalog.

Writers only append, so that they never wait for one another or for a recomputation.
"""

import json
from collections.abc import Iterable

from sqlalchemy import Connection, insert

from genretag.shared.artists import PLACEHOLDER_KEYS
from genretag.shared.catalog.schema import context_log


def mark_artists(connection: Connection, artist_keys: Iterable[str | None]) -> None:
    """Record that this transaction changes the scores, labels or songs of `artist_keys`."""
    if keys := {*artist_keys} - PLACEHOLDER_KEYS - {None}:
        encoded_keys = json.dumps([*keys], ensure_ascii=False)
        connection.execute(insert(context_log), {"artist_keys": encoded_keys})
