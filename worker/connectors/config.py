"""The configuration of connected sources, and its storage in the catalog."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.sources import SourceRecord, read_source_records, upsert_source
from genretag.shared.errors import GenretagError
from genretag.shared.readers.options import SourceOptions
from genretag.worker.connectors.addresses import remove_secrets

# The fields whose key differs in stored definitions and in `sources list --json`.
_JSON_KEYS = {
    "max_length": "most_characters",
    "sync_interval_seconds": "every_seconds",
    "last_error": "problem",
}
_FIELD_NAMES = {key: name for name, key in _JSON_KEYS.items()}


@dataclass(frozen=True)
class WriteBackTarget:
    """The external column that genres are written to."""

    table: str
    key: str
    """The column of `table` that holds the song's id."""
    column: str
    max_length: int | None = None
    nullable: bool = True
    best_only: bool = False
    """Whether to write only the first genre."""


@dataclass(frozen=True, kw_only=True)
class SourceDefinition:
    """What a connected source reads, how often, and where it writes back."""

    address: str | None = None
    """A SOURCE, or a database URL without its password. None means the catalog's database."""
    table: str | None = None
    query: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The column name of each song field."""
    audio_root: str | None = None
    encoding: str | None = None
    trust_tags: bool = False
    sync_interval_seconds: float = 60
    target: WriteBackTarget | None = None

    @property
    def is_sql(self) -> bool:
        """Whether the source is a table, view or query rather than files."""
        return bool(self.table or self.query)

    @property
    def file_options(self) -> SourceOptions:
        """How a source of files is read."""
        return SourceOptions(self.columns, self.audio_root, self.encoding)

    @classmethod
    def deserialize(cls, stored: Mapping[str, Any]) -> Self:
        """Parse the output of `serialize_config`."""
        fields = _restore_field_names(stored)
        if fields["target"]:
            fields["target"] = WriteBackTarget(**_restore_field_names(fields["target"]))
        return cls(**fields)


@dataclass(frozen=True)
class ConnectedSource:
    """A stored definition, with the state of its last sync and write-back."""

    number: int
    name: str
    definition: SourceDefinition
    last_error: str | None
    synced_at: float | None
    written_at: float | None
    written_position: int | None
    """The position in the change feed that write-back has reached."""


def serialize_config(config: SourceDefinition | ConnectedSource) -> dict[str, Any]:
    """Convert `config` to JSON-compatible values, under its stable keys."""
    return asdict(config, dict_factory=_apply_json_keys)


def redact_source(source: ConnectedSource) -> ConnectedSource:
    """Return `source` for display. An address stored by release 0.1.0 can have `sslpassword`."""
    address = source.definition.address and remove_secrets(source.definition.address)
    return replace(source, definition=replace(source.definition, address=address))


def list_sources(catalog: Catalog, *, due_only: bool = False) -> list[ConnectedSource]:
    """Return the sources in name order; with `due_only`, only those due for a sync."""
    return list(map(_build_source, read_source_records(catalog, due_only=due_only)))


def find_source(catalog: Catalog, name: str) -> ConnectedSource | None:
    """Return the source `name`, or None."""
    return next(map(_build_source, read_source_records(catalog, name=name)), None)


def get_source(catalog: Catalog, name: str) -> ConnectedSource:
    """Return the source `name`. Raise `GenretagError` if it does not exist."""
    if not (source := find_source(catalog, name)):
        raise GenretagError(f"There is no source {name!r}. `genretag sources list` shows them.")
    return source


def save_source(catalog: Catalog, name: str, definition: SourceDefinition) -> ConnectedSource:
    """Create or redefine the source `name`, without validation, and return it."""
    upsert_source(catalog, name, serialize_config(definition))
    return get_source(catalog, name)


def _build_source(record: SourceRecord) -> ConnectedSource:
    fields = record._asdict()
    fields["definition"] = SourceDefinition.deserialize(record.definition)
    return ConnectedSource(**fields)


def _apply_json_keys(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {_JSON_KEYS.get(name, name): value for name, value in fields}


def _restore_field_names(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {_FIELD_NAMES.get(key, key): value for key, value in stored.items()}
