"""`genretag sources` and its subcommands."""

from datetime import datetime
from typing import Annotated

import typer

from genretag.cli.options import (
    AudioRootOption,
    EncodingOption,
    JsonFlag,
    MapOption,
    TrustTagsFlag,
    parse_assignment,
    parse_encoding,
    read_settings,
)
from genretag.cli.terminal import format_song_count, log, print_json, print_table
from genretag.shared.errors import GenretagError
from genretag.shared.logs import replace_control_characters

app = typer.Typer(
    no_args_is_help=True, help="Keep the catalog in sync with your own table or directory."
)

NameArgument = Annotated[str, typer.Argument(help="The name of the source.")]


@app.command("add")
def add_source(
    name: NameArgument,
    address: Annotated[
        str | None,
        typer.Argument(
            help="A postgresql:// URL, a SQLite file or any SOURCE. [default: the catalog's]"
        ),
    ] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="A table or a view.")] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="A SELECT statement.")] = None,
    column_assignments: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
    sync_interval_seconds: Annotated[
        float,
        typer.Option("--every", metavar="SECONDS", min=1, help="The scheduler's sync interval."),
    ] = 60,
    trust_tags: TrustTagsFlag = False,
) -> None:
    """Connect a source, or redefine one, and import it."""
    from genretag.cli.syncing import sync_and_report
    from genretag.shared.catalog import Catalog
    from genretag.worker.connectors.addresses import normalize_address
    from genretag.worker.connectors.config import SourceDefinition
    from genretag.worker.connectors.registration import register_source

    address = address and normalize_address(address)
    requested = SourceDefinition(
        address=address,
        table=table,
        query=query,
        columns=dict(map(parse_assignment, column_assignments or [])),
        audio_root=audio_root,
        encoding=parse_encoding(encoding),
        trust_tags=trust_tags,
        sync_interval_seconds=sync_interval_seconds,
    )
    settings = read_settings()
    with Catalog(settings.catalog_url) as catalog:
        if columns := register_source(settings, catalog, name, requested).definition.columns:
            print_table([("field", "column"), *columns.items()])
        raise typer.Exit(0 if sync_and_report(settings, catalog, [name], address=address) else 1)


@app.command("sync")
def sync_sources(
    name: Annotated[str | None, typer.Argument(help="[default: all]")] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Apply held removals and labels, and refill cleared cells."),
    ] = False,
) -> None:
    """Import new and changed songs, remove deleted ones, and write genres back."""
    from genretag.cli.syncing import sync_and_report
    from genretag.shared.catalog import Catalog

    settings = read_settings()
    with Catalog(settings.catalog_url, create=False) as catalog:
        is_complete = sync_and_report(settings, catalog, [name] if name else None, force=force)
    raise typer.Exit(0 if is_complete else 1)


@app.command("write-back")
def set_up_write_back(
    name: NameArgument,
    column: Annotated[
        str | None, typer.Argument(help="A text column, as COLUMN or TABLE.COLUMN.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="That table's column of song ids.")
    ] = None,
    best_only: Annotated[bool, typer.Option("--best-only", help="Write one genre.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Disable it; keep the values.")] = False,
) -> None:
    """Write genres to a column of your table, and keep it updated."""
    from genretag.cli.syncing import sync_and_report
    from genretag.shared.catalog import Catalog
    from genretag.worker.connectors.cell_updates import CellUpdate
    from genretag.worker.connectors.registration import (
        WriteBackOptions,
        configure_write_back,
        preview_write_back,
    )

    def print_update(update: CellUpdate) -> None:
        cells = update.id, update.old_value, update.new_value
        print("\t".join(replace_control_characters(str(cell or "")) for cell in cells))

    if off and (column or dry_run):
        raise GenretagError("--off cannot be combined with a column or --dry-run.")
    settings, options = read_settings(), WriteBackOptions(column, key, best_only)
    with Catalog(settings.catalog_url, create=False) as catalog:
        if off:
            configure_write_back(settings, catalog, name, None)
            print(f"Write-back is disabled for {name}.")
        elif dry_run:
            target, preview = preview_write_back(settings, catalog, name, options, print_update)
            log.info(
                "Would write %s rows of %s, and skip %s that hold your own values.",
                f"{preview.written_count:,}",
                f"{target.table}.{target.column}",
                preview.user_value_count,
            )
        else:
            configure_write_back(settings, catalog, name, options)
            raise typer.Exit(0 if sync_and_report(settings, catalog, [name]) else 1)


@app.command("list")
def print_sources(as_json: JsonFlag = False) -> None:
    """List the sources, with the time and error of their last sync."""
    from genretag.shared.catalog import Catalog
    from genretag.worker.connectors.config import list_sources, redact_source, serialize_config

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        sources = list(map(redact_source, list_sources(catalog)))
    rows = [("source", "reads", "writes", "synced", "problem")]
    for source in sources:
        definition, synced_at = source.definition, source.synced_at
        input_parts = definition.address, definition.table, definition.query and "(a query)"
        input_text = " ".join(filter(None, input_parts))
        target_text = f"{target.table}.{target.column}" if (target := definition.target) else ""
        time_text = f"{datetime.fromtimestamp(synced_at):%Y-%m-%d %H:%M}" if synced_at else "never"
        rows.append((source.name, input_text, target_text, time_text, source.last_error or ""))
    if as_json:
        print_json(list(map(serialize_config, sources)))
    elif sources:
        print_table(rows)
    else:
        log.info("There are no sources. See `genretag sources add --help`.")


@app.command("remove")
def disconnect_source(
    name: NameArgument,
    with_songs: Annotated[
        bool, typer.Option("--songs", help="Also soft-delete its songs.")
    ] = False,
) -> None:
    """Disconnect a source. Your own table or directory is not modified."""
    from genretag.shared.catalog import Catalog
    from genretag.worker.connectors.registration import remove_source

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        count = remove_source(catalog, name, with_songs=with_songs)
    print(f"Removed {name}, and {'its' if with_songs else 'kept its'} {format_song_count(count)}.")
