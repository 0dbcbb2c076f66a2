"""Resolves requested column names against the external schema, before they are stored."""

from collections.abc import Mapping

from genretag.shared.errors import GenretagError
from genretag.shared.readers.song_columns import (
    COLUMN_ALIASES,
    SongColumnMapping,
    check_field_names,
)
from genretag.worker.connectors.config import SourceDefinition, WriteBackTarget
from genretag.worker.connectors.external_database import ExternalDatabase, resolve_identifier


def resolve_columns(
    database: ExternalDatabase, definition: SourceDefinition, overrides: Mapping[str, str]
) -> dict[str, str]:
    """Return the column of each song field: from `overrides`, or else detected by its name.

    An empty override excludes the field. The id falls back to a single-column primary key.
    """
    check_field_names(overrides)
    names = database.read_column_names(definition)
    explicit = {
        field: resolve_identifier(name, names, "column")
        for field, name in overrides.items()
        if name
    }
    unmapped = [name for name in names if name not in explicit.values()]
    detected = {
        field: unmapped[index]
        for field, index in SongColumnMapping("").find_column_indices(unmapped).items()
    }
    if "id" not in detected and definition.table:
        primary_key = database.describe_table(definition.table).primary_key
        if len(primary_key) == 1:
            detected["id"] = primary_key[0]
    columns = {field: name for field, name in detected.items() if field not in overrides} | explicit
    if "id" not in columns or not columns.keys() & {"audio", "lyrics"}:
        raise GenretagError(
            "Mapping requires `id` and either `audio` or `lyrics`; mapped fields: "
            f"{', '.join(sorted(columns)) or 'none'}. Use --map FIELD=COLUMN with one of: "
            f"{', '.join(names)}."
        )
    return {field: columns[field] for field in COLUMN_ALIASES if field in columns}


def resolve_target(
    database: ExternalDatabase,
    definition: SourceDefinition,
    name: str,
    *,
    key: str | None,
    best_only: bool,
) -> WriteBackTarget:
    """Validate `name`, given as `COLUMN` or `TABLE.COLUMN`, as a write-back column.

    `key` is that table's column of song ids; by default, the name of the source's id column.
    """
    table, _, column = name.rpartition(".")
    if not (table := table or definition.table or ""):
        raise GenretagError("This source is a query, so specify the column as TABLE.COLUMN.")
    table = database.find_table(table).name
    schema = database.describe_table(table)
    column = resolve_identifier(column, [*schema.columns], "column")
    id_column, primary_key = definition.columns["id"], schema.primary_key
    if (
        not key
        and table != definition.table
        and len(primary_key) == 1
        and primary_key != [id_column]
    ):
        raise GenretagError(
            f"Specify with --key which column of {table} holds the source's {id_column}, "
            f"such as {primary_key[0]}."
        )
    key = resolve_identifier(key or id_column, [*schema.columns], "column")
    input_columns = {name for field, name in definition.columns.items() if field != "genres"}
    if column == key or column in primary_key or column in input_columns:
        raise GenretagError(
            f"Column {column} is a key or is mapped to a song field. Specify a column for genres."
        )
    info = schema.columns[column]
    if not info.is_text:
        raise GenretagError(
            f"Column {column} has type {info.type_name}; write-back requires a text column."
        )
    return WriteBackTarget(
        table=table,
        key=key,
        column=column,
        max_length=info.max_length,
        nullable=info.nullable,
        best_only=best_only or info.enum_values is not None,
    )
