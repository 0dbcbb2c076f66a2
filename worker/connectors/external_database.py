"""Access to a user's database. It issues no DDL, and changes nothing but the write-back column."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched, chain
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.types import NullType

from genretag.shared.batching import split_into_batches
from genretag.shared.catalog.dialects import POSTGRES_CONNECT_ARGS, POSTGRES_TIMEOUTS
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.worker.connectors.addresses import remove_secrets
from genretag.worker.connectors.config import SourceDefinition, WriteBackTarget

KEY_BATCH_SIZE = 2000
FETCH_ROW_COUNT = 200  # a row's size is unknown until it has been fetched
MAX_LISTED_NAMES = 40

# For locks that a trigger takes. It is shorter than PostgreSQL's `deadlock_timeout`, so our
# transaction ends before the user's can be chosen as a deadlock's victim.
_SET_LOCK_TIMEOUT = sa.text("SET LOCAL lock_timeout = '200ms'")
_LOCK_SQLSTATES = ("55P03", "40P01", "40001")

type RowKey = int | str


class ValueRejectedError(GenretagError):
    """A constraint, trigger, policy or column type of the external table rejected an update."""


@dataclass
class UpdateResult:
    """The rows of one update, by `str(key)`. Rows that no longer held the old value are omitted."""

    stored_values: dict[str, Any] = field(default_factory=dict)
    """The updated rows, with the value that the database stored."""
    locked_keys: set[str] = field(default_factory=set)
    ignored_keys: set[str] = field(default_factory=set)
    """Rows that the update did not match, although the database raised no error."""


class TableInfo(NamedTuple):
    """A table or view, named as the database spells it."""

    name: str
    is_view: bool


class ColumnInfo(NamedTuple):
    """The type and constraints of a column."""

    type_name: str
    is_text: bool
    max_length: int | None
    nullable: bool
    enum_values: list[str] | None


class TableSchema(NamedTuple):
    """A table's columns by name, and the names of its primary key columns."""

    columns: dict[str, ColumnInfo]
    primary_key: list[str]


class ExternalDatabase:
    """A PostgreSQL database or SQLite file. Methods raise `UnavailableError` on a driver error."""

    def __init__(self, address: str | None, catalog_url: str) -> None:
        """Use `address`, a URL or the path of a SQLite file, or `catalog_url` if it is None.

        An address without a password inherits the catalog's, if host, port and user are the same.
        """
        parsed_catalog_url = _parse_address(catalog_url)
        url = _parse_address(address) if address else parsed_catalog_url
        if not url.password and _get_login(url) == _get_login(parsed_catalog_url):
            url = url.set(password=parsed_catalog_url.password)
        self._url, self._is_postgres = url, url.drivername == "postgresql"
        create_engine = _create_postgres_engine if self._is_postgres else _create_sqlite_engine
        self._engine = create_engine(url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @property
    def address_without_password(self) -> str:
        """The URL, in a form that is safe to store and to log."""
        return remove_secrets(self._url.render_as_string())

    @property
    def sqlite_path(self) -> str | None:
        """The absolute path of the SQLite file, or None for PostgreSQL."""
        return None if self._is_postgres else self._url.database

    def has_same_url(self, other: Self) -> bool:
        """Compare the URLs, including their passwords."""
        return self._url == other._url

    def read_column_names(self, definition: SourceDefinition) -> list[str]:
        """Return the column names of the table or query of `definition`."""
        query = sa.select(sa.text("*")).select_from(_build_relation(definition)).limit(0)
        with self._connect(read_only=True) as connection:
            return list(connection.execute(query).keys())

    def iter_row_pages(
        self, definition: SourceDefinition, page_size: int
    ) -> Generator[list[tuple[Any, ...]]]:
        """Stream the values of `definition.columns` for every row, from one snapshot."""
        relation = _build_relation(definition)
        query = sa.select(*(relation.c[name] for name in definition.columns.values()))
        with self._connect(read_only=True) as connection:
            result = connection.execution_options(stream_results=True).execute(query)
            rows = map(tuple, chain.from_iterable(result.partitions(FETCH_ROW_COUNT)))
            yield from split_into_batches(rows, page_size, _count_row_characters)

    def find_table(self, name: str) -> TableInfo:
        """Resolve `name`, as `TABLE` or `SCHEMA.TABLE` in any letter case, to a table or view."""
        schema, _, requested = name.replace('"', "").rpartition(".")
        with self._connect(read_only=True) as connection:
            inspector = sa.inspect(connection)
            schema = schema and resolve_identifier(schema, inspector.get_schema_names(), "schema")
            tables = inspector.get_table_names(schema or None)
            views = inspector.get_view_names(schema or None)
            if self._is_postgres:
                views += inspector.get_materialized_view_names(schema or None)
        candidates = [other for other in (*tables, *views) if not other.startswith("genretag_")]
        resolved = resolve_identifier(requested, candidates, "table")
        return TableInfo(name=f"{schema}.{resolved}".lstrip("."), is_view=resolved not in tables)

    def describe_table(self, table: str) -> TableSchema:
        """Reflect `table`, which is a name returned by `find_table`."""
        schema, _, name = table.rpartition(".")
        with self._connect(read_only=True) as connection:
            inspector = sa.inspect(connection)
            columns = {
                column["name"]: _describe_column(column["type"], nullable=column["nullable"])
                for column in inspector.get_columns(name, schema or None)
            }
            primary_key = inspector.get_pk_constraint(name, schema or None)["constrained_columns"]
        return TableSchema(columns, primary_key)

    def read_values(self, target: WriteBackTarget, keys: Sequence[RowKey]) -> dict[str, Any]:
        """Return the value of the `target` column for each existing key, indexed by `str(key)`."""
        table = _build_table(target.table, [target.key, target.column])
        key_column = table.c[target.key]
        values: dict[str, Any] = {}
        with self._connect(read_only=True) as connection:
            for batch in batched(keys, KEY_BATCH_SIZE):
                query = sa.select(key_column, table.c[target.column])
                rows = connection.execute(query.where(self._match_keys(key_column, batch)))
                values |= {str(key): value for key, value in rows}
        return values

    def compare_and_set(
        self, target: WriteBackTarget, keys: Sequence[RowKey], old_value: Any, new_value: str | None
    ) -> UpdateResult:
        """In one transaction, write `new_value` in the rows of `keys` that still hold `old_value`.

        Rows that another transaction has locked are skipped, so the user's work never waits in a
        cycle with ours. Raise `ValueRejectedError` if the database refuses any row.
        """
        table = _build_table(target.table, [target.key, target.column])
        key_column, column = table.c[target.key], table.c[target.column]
        is_requested = self._match_keys(key_column, keys)
        is_unchanged = column.is_not_distinct_from(_bind_untyped(old_value))
        unchanged_keys = sa.select(key_column).where(is_requested, is_unchanged).correlate(None)
        unlocked_keys = unchanged_keys.with_for_update(key_share=True, skip_locked=True)
        statement = (
            sa.update(table)
            .where(key_column.in_(unlocked_keys), is_unchanged)
            .values({column: _bind_untyped(new_value or (None if target.nullable else ""))})
            .returning(key_column)
        )
        result = UpdateResult()
        with self._connect(read_only=False) as connection:
            try:
                if self._is_postgres:
                    connection.execute(_SET_LOCK_TIMEOUT)
                    connection.execute(sa.text("SET CONSTRAINTS ALL IMMEDIATE"))
                updated_keys = {*map(str, connection.scalars(statement))}
                # Read back, because RETURNING does not show the effect of an AFTER trigger.
                query = sa.select(key_column, column, is_unchanged).where(is_requested)
                rows = connection.execute(query).all()
                connection.commit()
                result.stored_values = {str(k): v for k, v, _ in rows if str(k) in updated_keys}
                result.ignored_keys = {str(k) for k, _, same in rows if same} - updated_keys
                if result.ignored_keys and self._is_postgres:
                    # This raises if a row is locked. A row that a policy or a trigger protects is
                    # not, and neither is one whose lock has just been released.
                    probe = unchanged_keys.with_for_update(key_share=True, nowait=True)
                    connection.execute(probe)
            except exc.DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) in _LOCK_SQLSTATES:
                    result.locked_keys = result.ignored_keys or {*map(str, keys)}
                    result.ignored_keys = set()
                elif isinstance(error, exc.OperationalError | exc.InterfaceError):
                    raise
                else:
                    message = f"{new_value!r} was rejected: {_get_driver_message(error)}"
                    raise ValueRejectedError(message) from None
        return result

    def _match_keys(
        self, column: sa.ColumnElement[Any], keys: Sequence[RowKey]
    ) -> sa.ColumnElement[bool]:
        """The database coerces `keys` to the type of `column`. One array binds far faster."""
        if self._is_postgres:
            return column == sa.any_(_bind_untyped([*map(str, keys)]))
        return column.in_(sa.bindparam(None, list(keys), NullType(), expanding=True))

    @contextmanager
    def _connect(self, *, read_only: bool) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                if read_only and self._is_postgres:
                    connection.execution_options(postgresql_readonly=True)
                yield connection
        except exc.DBAPIError as error:
            cause = _get_driver_message(error)
            advice = " Set PGPASSWORD, or use ~/.pgpass." if "password" in cause else ""
            raise UnavailableError(
                f"Cannot use {self.address_without_password} ({cause}).{advice}"
            ) from None


def resolve_identifier(requested: str, candidates: Sequence[str], kind: str) -> str:
    """Return the exact match for `requested` in `candidates`, or the only case-insensitive one.

    `kind`, such as "table" or "column", is used in the error message.
    """
    if requested in candidates:
        return requested
    matches = [name for name in candidates if name.casefold() == requested.strip().casefold()]
    if len(matches) != 1:
        available = ", ".join(sorted(candidates)[:MAX_LISTED_NAMES]) or "none"
        raise GenretagError(f"There is no {kind} {requested!r}. Available: {available}.")
    return matches[0]


def _count_row_characters(row: tuple[Any, ...]) -> int:
    return sum(map(length_hint, row))  # 0 for a value without a length


def _quote_identifier(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _build_columns(names: Iterable[str]) -> list[sa.ColumnClause[Any]]:
    return [sa.column(_quote_identifier(name)) for name in dict.fromkeys(names)]


def _build_table(qualified_name: str, column_names: Iterable[str]) -> sa.TableClause:
    """Bind the columns to their table: SQLite reads an unknown, unqualified "name" as a string."""
    *schema, name = map(_quote_identifier, qualified_name.split(".", 1))
    return sa.table(name, *_build_columns(column_names), schema=schema[0] if schema else None)


def _build_relation(definition: SourceDefinition) -> sa.FromClause:
    column_names = definition.columns.values()
    if definition.table:
        return _build_table(definition.table, column_names)
    # Escaped colons are not parsed as bind parameters; the newline ends a trailing SQL comment.
    query = (definition.query or "").strip().rstrip(";").replace(":", r"\:")
    return sa.text(f"\n{query}\n").columns(*_build_columns(column_names)).subquery("songs")


def _bind_untyped(value: Any) -> sa.BindParameter[Any]:
    """Bind without a cast, so that the server coerces `value` to the column's type."""
    return sa.bindparam(None, value, NullType())


def _describe_column(column_type: sa.types.TypeEngine[Any], *, nullable: bool) -> ColumnInfo:
    while base_type := getattr(column_type, "data_type", None):  # a PostgreSQL domain
        column_type = base_type
    is_enum = isinstance(column_type, sa.Enum)
    return ColumnInfo(
        type_name=str(column_type),
        is_text=isinstance(column_type, sa.String | NullType),
        max_length=None if is_enum else getattr(column_type, "length", None),
        nullable=nullable,
        enum_values=getattr(column_type, "enums", None),
    )


def _parse_address(address: str) -> sa.URL:
    try:
        url = (
            sa.make_url(address) if "://" in address else sa.URL.create("sqlite", database=address)
        )
    except (exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() == "sqlite":
        path = Path(url.database or "").expanduser().absolute()
        return sa.URL.create("sqlite", database=str(path))
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise GenretagError(
            "A database address must be postgresql://USER@HOST/DATABASE or a SQLite file."
        )
    return url.set(drivername="postgresql")


def _get_login(url: sa.URL) -> tuple[str | None, int, str | None]:
    return url.host, url.port or 5432, url.username


def _get_driver_message(error: exc.DBAPIError) -> str:
    return str(error.orig).strip().splitlines()[0]


def _create_postgres_engine(url: sa.URL) -> sa.Engine:
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg", query=POSTGRES_TIMEOUTS | dict(url.query)),
        connect_args=POSTGRES_CONNECT_ARGS,
        hide_parameters=True,
    )


def _create_sqlite_engine(url: sa.URL) -> sa.Engine:
    def open_connection() -> sqlite3.Connection:
        uri = f"{Path(url.database or '').as_uri()}?mode=rw"  # does not create a missing file
        connection = sqlite3.connect(uri, timeout=30, uri=True)
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        return connection

    return sa.create_engine(
        "sqlite://", creator=open_connection, poolclass=sa.NullPool, hide_parameters=True
    )
