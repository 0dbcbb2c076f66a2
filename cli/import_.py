"""`genretag import`."""

import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from genretag.cli.options import (
    AudioRootOption,
    AuthorOption,
    EncodingOption,
    MapOption,
    SourceArgument,
    TrustTagsFlag,
    parse_source_options,
    read_settings,
    resolve_author,
)
from genretag.cli.terminal import ErrorReporter, format_song_count, log, show_progress
from genretag.shared.labels import Labels
from genretag.shared.logs import replace_control_characters
from genretag.shared.song import Song

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog
    from genretag.shared.readers.options import SourceOptions
    from genretag.shared.settings import Settings

PROGRESS_INTERVAL_SONGS = 500


class ImportFlags(NamedTuple):
    """The options of `import`."""

    trust_tags: bool = False
    dry_run: bool = False
    force: bool = False
    author: str | None = None
    source_options: "SourceOptions | None" = None


def import_source(
    source: SourceArgument,
    trust_tags: TrustTagsFlag = False,
    columns: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the label changes, and store nothing.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Apply labels that are stale or look like predictions.")
    ] = False,
    author: AuthorOption = None,
) -> None:
    """Add and update songs in the catalog."""
    from genretag.shared.catalog import Catalog

    source_options = parse_source_options(columns, audio_root, encoding)
    settings = read_settings()
    flags = ImportFlags(trust_tags, dry_run, force, author, source_options)
    with Catalog(settings.catalog_url, create=not dry_run) as catalog:
        is_complete = import_and_report(settings, catalog, source, flags)
    raise typer.Exit(0 if is_complete else 1)


def import_and_report(
    settings: "Settings", catalog: "Catalog", source: str, flags: ImportFlags
) -> bool:
    """Import `source` and print the counts. Return whether no row was refused or held."""
    from genretag.shared.catalog.context import refresh_context
    from genretag.shared.catalog.group_labels import expand_group_labels
    from genretag.shared.catalog.import_options import ImportOptions, SkipCause, describe_skipped
    from genretag.shared.catalog.importer import find_unchanged_files, import_songs
    from genretag.shared.catalog.label_events import Change, ChangeKind
    from genretag.shared.catalog.sources import register_root
    from genretag.shared.models.resolution import read_held_out_accuracy
    from genretag.shared.readers.dispatch import get_source_root, read_source
    from genretag.shared.readers.group_labels import is_group_table, read_group_labels
    from genretag.shared.readers.options import DEFAULT_OPTIONS

    errors, source_options = ErrorReporter(), flags.source_options or DEFAULT_OPTIONS
    column_usage: dict[str, str | None] = {}
    if is_by_artist := is_group_table(source, source_options):
        rows = read_group_labels(source, source_options, column_usage)
        songs = expand_group_labels(catalog, rows, errors)
    else:
        find_unchanged = functools.partial(find_unchanged_files, catalog, None)
        songs = read_source(
            source,
            on_error=errors,
            trust_tags=flags.trust_tags,
            find_unchanged=(lambda _: ()) if flags.force else find_unchanged,
            options=source_options,
            column_usage=column_usage,
        )
    location = source if "://" in source else os.path.abspath(os.path.expanduser(source))
    options = ImportOptions(
        change=Change(ChangeKind.IMPORT, location, resolve_author(flags.author)),
        force=flags.force,
        dry_run=flags.dry_run,
        origin="table of artists" if is_by_artist else None,
        read_accuracy=None if is_by_artist else functools.partial(read_held_out_accuracy, settings),
        on_error=errors,
        on_relabel=_print_relabelling if flags.dry_run else None,
    )
    audio_roots: set[str] = set()
    with show_progress() as progress:

        def track_songs() -> Iterator[Song]:
            for index, song in enumerate(songs):
                if index % PROGRESS_INTERVAL_SONGS == 0:
                    progress("Importing", index, None)
                audio_roots.add(song.audio.root if song.audio else "")
                yield song

        counts = import_songs(catalog, track_songs(), settings.root_map, options)
    if not flags.dry_run:
        refresh_context(catalog)
    if not flags.dry_run and (root := get_source_root(source, audio_roots)):
        register_root(catalog, root)
    _log_column_usage(column_usage)
    remarks = f", {errors.count:,} left out" if errors.count else ""
    if skipped_count := counts.skipped_labels.total():
        remarks += f"; the labels of {skipped_count:,} skipped"
    print(
        f"{'Dry run: ' if flags.dry_run else ''}{format_song_count(counts.added)} added, "
        f"{counts.updated:,} updated, {counts.unchanged:,} unchanged{remarks}."
    )
    for cause, row_count in counts.skipped_labels.items():
        log.warning("%s", describe_skipped(cause, row_count))
    return not (errors.count or counts.skipped_labels[SkipCause.SUSPECT])


def _log_column_usage(column_usage: dict[str, str | None]) -> None:
    used = [n if n == field else f"{n} ({field})" for n, field in column_usage.items() if field]
    ignored = [name for name, field in column_usage.items() if not field]
    for title, names in ("Columns used", used), ("Columns ignored", ignored):
        if names:
            log.info("%s: %s.", title, replace_control_characters(", ".join(names)))


def _print_relabelling(id: str, old_labels: Labels, new_labels: Labels) -> None:
    cells = id, "; ".join(old_labels), "; ".join(new_labels)
    print("\t".join(map(replace_control_characters, cells)))
