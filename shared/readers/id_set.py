"""A disk-backed set of song ids."""

import json
import sqlite3
from collections.abc import Sequence


class IdSet:
    """Stores ids in a temporary SQLite file, so that memory use is independent of `count`."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute("PRAGMA cache_size = -8192")
        self._connection.execute("CREATE TABLE seen (id TEXT PRIMARY KEY) WITHOUT ROWID")
        self.count = 0

    def close(self) -> None:
        """Close and delete the temporary database."""
        self._connection.close()

    def add(self, ids: Sequence[str]) -> set[str]:
        """Add `ids`, and return those that were not yet in the set."""
        new_ids = set(self.filter_absent(ids))
        insert = "INSERT INTO seen SELECT value FROM json_each(?)"
        self.count += self._connection.execute(insert, (json.dumps([*new_ids]),)).rowcount
        return new_ids

    def filter_absent(self, ids: Sequence[str]) -> list[str]:
        """Return the elements of `ids` that are not in the set."""
        query = (
            "SELECT json_group_array(key) FROM json_each(?) "
            "WHERE NOT EXISTS (SELECT 1 FROM seen WHERE seen.id = value)"
        )
        (indices,) = self._connection.execute(query, (json.dumps(ids),)).fetchone()
        return [ids[index] for index in json.loads(indices)]
