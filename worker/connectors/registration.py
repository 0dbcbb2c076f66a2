"""Registers and removes connected sources, and configures their write-back."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.sources import delete_source
from genretag.shared.errors import GenretagError
from genretag.shared.readers.dispatch import open_source
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.settings import Settings
from genretag.worker.connectors.addresses import normalize_address, remove_secrets
from genretag.worker.connectors.cell_updates import CellUpdate, WriteBackResult
from genretag.worker.connectors.column_mapping import resolve_columns, resolve_target
from genretag.worker.connectors.config import (
    ConnectedSource,
    SourceDefinition,
    WriteBackTarget,
    find_source,
    save_source,
)
from genretag.worker.connectors.external_database import ExternalDatabase
from genretag.worker.connectors.lease import acquire_source_lease
from genretag.worker.connectors.table_reader import is_relative_path
from genretag.worker.connectors.write_back import ColumnWriter

log = logging.getLogger(__name__)

PATH_SAMPLE_SIZE = 100
_DATABASE_ADDRESS = re.compile(r"(?:postgres|sqlite)[\w+]*://.*|.*\.(?:db|sqlite3?)", re.IGNORECASE)


class WriteBackOptions(NamedTuple):
    """The arguments of `sources write-back`, before validation."""

    column: str | None
    """`COLUMN` or `TABLE.COLUMN`. None keeps the stored target."""
    key: str | None = None
    best_only: bool = False


def register_source(
    settings: Settings, catalog: Catalog, name: str, requested: SourceDefinition
) -> ConnectedSource:
    """Validate `requested`, make it independent of this host, and store it as the source `name`.

    A redefined source keeps its write-back target if its address, table and id column are the same.
    """
    if requested.table and requested.query:
        raise GenretagError("Specify --table or --query, not both.")
    requested = replace(
        requested, address=requested.address and normalize_address(requested.address)
    )
    if not requested.is_sql:
        return save_source(catalog, name, _resolve_file_source(requested))
    with ExternalDatabase(requested.address, settings.catalog_url) as database:
        audio_root = requested.audio_root
        if not audio_root and database.sqlite_path:
            audio_root = os.path.dirname(database.sqlite_path)
        definition = replace(
            requested,
            address=requested.address and database.address_without_password,
            table=requested.table and database.find_table(requested.table).name,
            audio_root=audio_root and _make_absolute(audio_root),
        )
        columns = resolve_columns(database, definition, requested.columns)
        definition = replace(definition, columns=columns)
        _check_audio_root(database, definition)
    with ExternalDatabase(definition.address, settings.catalog_url) as stored_database:
        if not stored_database.has_same_url(database):
            log.warning(
                "The password is not stored. From now on, set PGPASSWORD, or use ~/.pgpass or, "
                "for sslpassword, ~/.pg_service.conf."
            )
    if previous := find_source(catalog, name):
        if _get_row_identity(previous.definition) == _get_row_identity(definition):
            definition = replace(definition, target=previous.definition.target)
        elif previous.definition.target:
            log.warning(
                "The address, table or id column changed, so write-back is disabled until you "
                "specify a column again."
            )
    return save_source(catalog, name, definition)


def remove_source(catalog: Catalog, name: str, *, with_songs: bool) -> int:
    """Remove the source `name` and, with `with_songs`, its songs. Return its song count."""
    with acquire_source_lease(catalog, name, wait=True) as lease:
        return delete_source(catalog, lease.source.number, with_songs=with_songs)


def configure_write_back(
    settings: Settings, catalog: Catalog, name: str, options: WriteBackOptions | None
) -> None:
    """Set the write-back target of the source `name`. If `options` is None, disable write-back."""
    with acquire_source_lease(catalog, name, wait=True) as lease:
        definition, target = lease.source.definition, None
        if options:
            with _open_database(settings, definition) as database:
                target = _select_target(database, definition, options)
        save_source(catalog, name, replace(definition, target=target))


def preview_write_back(
    settings: Settings,
    catalog: Catalog,
    name: str,
    options: WriteBackOptions,
    on_update: Callable[[CellUpdate], None],
) -> tuple[WriteBackTarget, WriteBackResult]:
    """Pass each update that write-back would make to `on_update`, without writing anything."""
    with (
        acquire_source_lease(catalog, name, wait=True) as lease,
        _open_database(settings, lease.source.definition) as database,
    ):
        target = _select_target(database, lease.source.definition, options)
        writer = ColumnWriter(catalog, database, lease, target, WriteBackResult())
        writer.write_songs(None, on_dry_run=on_update)
        return target, writer.result


def _open_database(settings: Settings, definition: SourceDefinition) -> ExternalDatabase:
    if not definition.is_sql:
        raise GenretagError("Write-back requires a SQL source. Use `genretag export` instead.")
    return ExternalDatabase(definition.address, settings.catalog_url)


def _select_target(
    database: ExternalDatabase, definition: SourceDefinition, options: WriteBackOptions
) -> WriteBackTarget:
    if options.column:
        return resolve_target(
            database, definition, options.column, key=options.key, best_only=options.best_only
        )
    if not definition.target:
        raise GenretagError("Specify the column to write to.")
    return definition.target


def _check_audio_root(database: ExternalDatabase, definition: SourceDefinition) -> None:
    """Reject relative paths without a root in one error; a sync would report every row."""
    if definition.audio_root or not (column := definition.columns.get("audio")):
        return
    audio_only = replace(definition, columns={"audio": column})
    with closing(database.iter_row_pages(audio_only, PATH_SAMPLE_SIZE)) as pages:
        paths = [path for (cell,) in next(pages, []) if (path := format_cell(cell))]
    if paths and all(map(is_relative_path, paths)):
        raise GenretagError(
            f"The paths in {column} are relative, such as {paths[0][:200]!r}. Specify their "
            "directory or s3:// prefix with --audio-root, or exclude the audio with --map audio=."
        )


def _resolve_file_source(requested: SourceDefinition) -> SourceDefinition:
    if not (address := requested.address) or _DATABASE_ADDRESS.fullmatch(address):
        raise GenretagError("A database source requires --table or --query.")
    if requested.audio_root:
        requested = replace(requested, audio_root=_make_absolute(requested.audio_root))
    open_source(
        address, trust_tags=False, find_unchanged=lambda _: (), options=requested.file_options
    )  # raises if missing
    return replace(requested, address=_make_absolute(address))


def _get_row_identity(definition: SourceDefinition) -> tuple[object, ...]:
    """Return the settings that determine which external row a song id refers to."""
    return remove_secrets(definition.address or ""), definition.table, definition.columns.get("id")


def _make_absolute(address: str) -> str:
    return address if "://" in address else os.path.abspath(os.path.expanduser(address))
