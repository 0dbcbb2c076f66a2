"""The differences between SQLite and PostgreSQL, behind one interface."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Table,
    any_,
    bindparam,
    create_engine,
    event,
    func,
    literal_column,
    select,
)
from sqlalchemy.types import NullType

from genretag.shared.catalog.file_systems import find_network_file_system
from genretag.shared.catalog.text_index import Fts5Index, GinIndex, TextIndex
from genretag.shared.errors import GenretagError

ENGINE_OPTIONS = {"pool_size": 8, "max_overflow": 64, "hide_parameters": True}
POSTGRES_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "30000", "keepalives_idle": "15"}
# No prepared statements: the jobs table alternates between empty and very large, and a query plan
# cached for one size is slow for the other.
POSTGRES_CONNECT_ARGS = {"prepare_threshold": None, "client_encoding": "utf8"}
# The timeout releases the row locks of a suspended process. Both settings are local to the
# transaction: behind PgBouncer, a session's settings would apply to the pool's other clients.
POSTGRES_BEGIN_SQL = (
    "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL jit = off"
)
SQLITE_UPSERT_BATCH_SIZE = 500  # SQLite limits the number of parameters in a statement


class Dialect(ABC):
    """The operations whose SQL or driver calls depend on the database."""

    now: ColumnElement[float]
    """The database's clock, in Unix seconds. It is the only clock that all hosts share."""
    text_index: TextIndex

    def check_url(self, url: URL) -> None:  # noqa: B027
        """Raise `GenretagError` if a catalog at `url` is unsafe. The default accepts any."""

    @abstractmethod
    def create_engine(self, url: URL) -> Engine:
        """Create a pooled engine for `url`."""

    def begin_write_transaction(self, connection: Connection) -> None:  # noqa: B027
        """Prepare `connection` for a transaction that writes. The default does nothing."""

    def set_idle_timeout(self, connection: Connection, seconds: int) -> None:  # noqa: B027
        """Let this transaction pause for `seconds`; 0 is no limit. The default has no timeout."""

    @abstractmethod
    def build_insert(self, table: Table) -> Any:
        """Build an INSERT into `table` that supports ON CONFLICT clauses."""

    @abstractmethod
    def build_in_clause(
        self, column: ColumnElement[Any], values: Sequence[Any]
    ) -> ColumnElement[bool]:
        """Build `column IN values` with a single bound parameter, for any number of `values`."""

    @abstractmethod
    def upsert_rows(
        self,
        connection: Connection,
        table: Table,
        rows: Sequence[NamedTuple],
        *,
        unchanged: Collection[str] = (),
    ) -> None:
        """Insert or update `rows`, whose field names are columns of `table`, by primary key.

        The rows are passed directly to the driver, for speed. An update omits the columns
        `unchanged`, whose indexes SQLite would otherwise rewrite.
        """


def _build_upsert_sql(
    table: Table, column_names: Sequence[str], source_sql: str, unchanged: Collection[str]
) -> str:
    keys = table.primary_key.columns.keys()
    updated_names = (name for name in column_names if name not in (*keys, *unchanged))
    updates = ", ".join(f"{name} = excluded.{name}" for name in updated_names)
    return (
        f"INSERT INTO {table.name} ({', '.join(column_names)}) {source_sql} "
        f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {updates}"
    )


class SqliteDialect(Dialect):
    """SQLite in WAL mode, for a single host."""

    now = literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    text_index = Fts5Index()

    def check_url(self, url: URL) -> None:
        path = Path(url.database or "").expanduser()
        if file_system := find_network_file_system(path):
            raise GenretagError(
                f"The catalog {path} is on a network file system ({file_system}), where SQLite's "
                "WAL mode can corrupt it. Set GENRETAG_CATALOG_URL to a file on a local disk, or "
                "to PostgreSQL."
            )

    def create_engine(self, url: URL) -> Engine:
        path = Path(url.database or "").expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        engine = create_engine(
            url.set(database=str(path)),
            connect_args={"timeout": 60, "isolation_level": None},
            **ENGINE_OPTIONS,
        )

        @event.listens_for(engine, "connect")
        def configure_connection(connection: sqlite3.Connection, _: object) -> None:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                # This pragma ignores the busy timeout. SQLITE_BUSY means that another process is
                # setting the same mode, which is persistent.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            connection.execute("PRAGMA cache_size = -32768")

        return engine

    def begin_write_transaction(self, connection: Connection) -> None:
        """Take the write lock first: upgrading a read transaction fails instead of waiting."""
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def build_insert(self, table: Table) -> Any:
        from sqlalchemy.dialects.sqlite import insert

        return insert(table)

    def build_in_clause(
        self, column: ColumnElement[Any], values: Sequence[Any]
    ) -> ColumnElement[bool]:
        return column.in_(select(func.json_each(json.dumps(values)).table_valued("value")))

    def upsert_rows(
        self,
        connection: Connection,
        table: Table,
        rows: Sequence[NamedTuple],
        *,
        unchanged: Collection[str] = (),
    ) -> None:
        for batch in batched(rows, SQLITE_UPSERT_BATCH_SIZE):
            column_names = batch[0]._fields
            placeholders = f"({', '.join('?' * len(column_names))})"
            source_sql = f"VALUES {', '.join([placeholders] * len(batch))}"
            sql = _build_upsert_sql(table, column_names, source_sql, unchanged)
            connection.exec_driver_sql(sql, tuple(chain.from_iterable(batch)))


class PostgresDialect(Dialect):
    """PostgreSQL through psycopg 3, which is imported when an engine is created."""

    now = literal_column("CAST(extract(epoch FROM statement_timestamp()) AS float8)", Double)
    text_index = GinIndex()

    def create_engine(self, url: URL) -> Engine:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=POSTGRES_TIMEOUTS | dict(url.query)),
            # The driver sends no BEGIN of its own, so the settings cost no extra round trip.
            connect_args=POSTGRES_CONNECT_ARGS | {"autocommit": True},
            pool_pre_ping=True,
            **ENGINE_OPTIONS,
        )

        @event.listens_for(engine, "begin")
        def begin_transaction(connection: Connection) -> None:
            connection.exec_driver_sql(POSTGRES_BEGIN_SQL)

        return engine

    def set_idle_timeout(self, connection: Connection, seconds: int) -> None:
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'")

    def build_insert(self, table: Table) -> Any:
        from sqlalchemy.dialects.postgresql import insert

        return insert(table)

    def build_in_clause(
        self, column: ColumnElement[Any], values: Sequence[Any]
    ) -> ColumnElement[bool]:
        return column == any_(bindparam(None, list(values), NullType()))

    def upsert_rows(
        self,
        connection: Connection,
        table: Table,
        rows: Sequence[NamedTuple],
        *,
        unchanged: Collection[str] = (),
    ) -> None:
        if not rows:
            return
        column_names = rows[0]._fields
        type_names = (table.c[name].type.compile(connection.dialect) for name in column_names)
        arrays = (f"%b::{type_name.split(' COLLATE')[0]}[]" for type_name in type_names)
        source_sql = f"SELECT * FROM unnest({', '.join(arrays)})"
        sql = _build_upsert_sql(table, column_names, source_sql, unchanged)
        connection.exec_driver_sql(sql, tuple(map(list, zip(*rows, strict=True))))


DIALECTS: dict[str, Dialect] = {
    "sqlite": SqliteDialect(),
    "postgresql": PostgresDialect(),
    "postgres": PostgresDialect(),
}
