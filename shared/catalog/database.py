"""The connection pool and transactions of a catalog."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from tempfile import TemporaryDirectory
from typing import Any, Self

from sqlalchemy import Connection, Executable, Row, exc, inspect, make_url, select, text
from tenacity import Retrying, retry_if_exception

from genretag.shared.catalog.dialects import DIALECTS
from genretag.shared.catalog.schema import REVISION, VERSION_TABLE, meta
from genretag.shared.errors import GenretagError, UnavailableError

type AnyRow = Row[*tuple[Any, ...]]

_DEADLOCK_SQLSTATE = "40P01"


def _is_deadlock(error: BaseException) -> bool:
    driver_error = getattr(error.__cause__, "orig", None)
    return getattr(driver_error, "sqlstate", None) == _DEADLOCK_SQLSTATE


class Catalog:
    """An open catalog. Thread-safe.

    The methods that take a statement or a connection callback are internal to this package.
    Every method raises `UnavailableError` if the database is unreachable.
    """

    def __init__(self, url: str, *, create: bool = True) -> None:
        """Connect to `url`, and create or migrate the schema if it is not current.

        Without `create`, a PostgreSQL database that has no catalog is left untouched, because it
        may be awaiting a restore, and a temporary empty catalog stands in for it.
        """
        self._exit_stack = ExitStack()
        self._connection_limiter: AbstractContextManager[object] = nullcontext()
        try:
            parsed_url = make_url(url)
            self.dialect = DIALECTS[parsed_url.get_backend_name()]
        except (exc.ArgumentError, KeyError, ValueError):
            raise GenretagError(
                "GENRETAG_CATALOG_URL must be sqlite:///PATH or postgresql://USER@HOST/DATABASE."
            ) from None
        if "@" in f"{parsed_url.host}":  # a connection error would quote part of the password
            raise GenretagError("In GENRETAG_CATALOG_URL, write an `@` in the password as %40.")
        self.dialect.check_url(parsed_url)
        self._engine = self.dialect.create_engine(parsed_url)
        revision = self._read_revision()
        if not (revision or create or self.dialect is DIALECTS["sqlite"]):
            self._engine.dispose()
            directory = self._exit_stack.enter_context(TemporaryDirectory())
            self.dialect = DIALECTS["sqlite"]
            self._engine = self.dialect.create_engine(make_url(f"sqlite:///{directory}/empty.db"))
        if revision != REVISION:
            from genretag.shared.catalog.migrations.upgrade import upgrade_schema

            self.run_transaction(upgrade_schema)
        self.id: str = self.fetch_scalar(select(meta.c.value).where(meta.c.key == "id"))
        """A random identifier that namespaces this catalog's queues."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close all pooled connections."""
        self._engine.dispose()
        self._exit_stack.close()

    def limit_connections(self, max_count: int) -> None:
        """Open at most `max_count` connections. Further callers wait for one, with no timeout.

        A callback must then use only the connection that it is passed, or threads can deadlock.
        """
        # Not the pool's own limit, which does not wake a waiting thread when a connect fails.
        self._connection_limiter = threading.BoundedSemaphore(max_count)

    def check_writable(self) -> None:
        """Begin and commit an empty write transaction."""
        self.run_transaction(lambda _: None)

    def read_clock(self) -> float:
        """Return the database server's time, in Unix seconds."""
        return float(self.fetch_scalar(select(self.dialect.now)))

    def fetch_rows(self, query: Executable) -> Sequence[AnyRow]:
        """Return all rows of `query`."""
        with self._connect() as connection:
            return connection.execute(query).all()

    def fetch_column(self, query: Executable) -> list[Any]:
        """Return the first column of every row of `query`."""
        with self._connect() as connection:
            return list(connection.scalars(query).all())

    def fetch_scalar(self, query: Executable) -> Any:
        """Return the first column of the first row of `query`, or None if there is no row."""
        with self._connect() as connection:
            return connection.scalar(query)

    def fetch_mapping(self, query: Executable) -> dict[Any, Any]:
        """Return a two-column `query` as a dictionary keyed by the first column."""
        return dict(map(tuple, self.fetch_rows(query)))

    def run_query[T](self, callback: Callable[[Connection], T]) -> T:
        """Run `callback`, which only reads, with a pooled connection."""
        with self._connect() as connection:
            return callback(connection)

    def run_transaction[T](self, callback: Callable[[Connection], T], *, commit: bool = True) -> T:
        """Run `callback` in one write transaction, retrying if it is rolled back by a deadlock.

        Without `commit`, the transaction is rolled back afterwards.
        """

        def attempt_transaction() -> T:
            with self._connect() as connection:
                self.dialect.begin_write_transaction(connection)
                result = callback(connection)
                if commit:
                    connection.commit()
                return result

        return Retrying(retry=retry_if_exception(_is_deadlock))(attempt_transaction)

    def execute(self, statement: Executable) -> int:
        """Run `statement` in its own transaction, and return the number of affected rows."""
        return self.run_transaction(lambda connection: connection.execute(statement).rowcount)

    def execute_returning(self, statement: Executable) -> Sequence[AnyRow]:
        """Run `statement` in its own transaction, and return the rows of its RETURNING clause."""
        return self.run_transaction(lambda connection: connection.execute(statement).all())

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._connection_limiter, self._engine.connect() as connection:
                yield connection
        except (exc.DataError, exc.IntegrityError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
            raise UnavailableError(
                f"The catalog is unavailable ({cause}). Check GENRETAG_CATALOG_URL."
            ) from error

    def _read_revision(self) -> str | None:
        with self._connect() as connection:
            if not inspect(connection).has_table(VERSION_TABLE):
                return None
            revision: str | None = connection.scalar(text(f"SELECT * FROM {VERSION_TABLE}"))
            return revision
