"""`genretag label`."""

from typing import TYPE_CHECKING, Annotated

import typer

from genretag.cli.import_ import ImportFlags, import_and_report
from genretag.cli.options import (
    AuthorOption,
    EncodingOption,
    MapOption,
    parse_source_options,
    read_settings,
    resolve_author,
)
from genretag.cli.terminal import format_song_count, log
from genretag.shared.errors import GenretagError

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog
    from genretag.shared.settings import Settings


def label_songs(
    genres: Annotated[
        str,
        typer.Argument(
            metavar="GENRES",
            help='Such as "Samba; MPB". Empty withdraws the correction. Alone, a table of '
            "`artist,genres`.",
        ),
    ],
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    artist: Annotated[str | None, typer.Option(metavar="NAME", help="That artist's songs.")] = None,
    album: Annotated[str | None, typer.Option(metavar="NAME", help="That album's songs.")] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Label an album of several artists, or a table's stale rows."),
    ] = False,
    columns: MapOption = None,
    encoding: EncodingOption = None,
    author: AuthorOption = None,
) -> None:
    """Label songs by id, artist or album, as one change."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.label_edits import correct_labels
    from genretag.shared.catalog.label_events import Change, ChangeKind
    from genretag.shared.catalog.songs import get_song_numbers
    from genretag.shared.readers.group_labels import is_group_table
    from genretag.shared.readers.song_columns import normalize_id, parse_correction

    settings, is_by_group = read_settings(), artist is not None or album is not None
    options = parse_source_options(columns, None, encoding)
    if not (ids or is_by_group or is_group_table(genres, options)):
        raise GenretagError("Specify song ids, --artist or --album, or a table of `artist,genres`.")
    with Catalog(settings.catalog_url, create=False) as catalog:
        if not (ids or is_by_group):
            flags = ImportFlags(force=force, author=author, source_options=options)
            is_complete = import_and_report(settings, catalog, genres, flags)
            write_back_labels(settings, catalog)
            raise typer.Exit(0 if is_complete else 1)
        labels, ids = parse_correction(genres), [*map(normalize_id, ids or ())]
        numbers = {*get_song_numbers(catalog, ids)}
        if is_by_group:
            numbers.update(_find_group_numbers(catalog, artist, album, force=force))
        subjects = {"artist": artist, "album": album, "song": ids and ", ".join(ids[:5])}
        subject = "; ".join(f"{kind} {name}" for kind, name in subjects.items() if name)
        change = Change(ChangeKind.LABEL, subject, resolve_author(author))
        changed_count = correct_labels(catalog, sorted(numbers), labels, change)
        prefix = f"Change {change.number}" if change.number else "No change"
        print(f"{prefix}: {changed_count:,} of {format_song_count(len(numbers))} relabelled.")
        write_back_labels(settings, catalog)


def write_back_labels(settings: "Settings", catalog: "Catalog") -> None:
    """Update siblings and connected tables. A failure is logged: the labels are stored."""
    from genretag.shared.catalog.context import refresh_context
    from genretag.worker.connectors.write_back import write_back_recent

    try:
        refresh_context(catalog)
        write_back_recent(settings, catalog, wait_for_lease=False)
    except GenretagError as error:
        log.warning("%s The next sync writes the labels back.", error)


def _find_group_numbers(
    catalog: "Catalog", artist: str | None, album: str | None, *, force: bool
) -> list[int]:
    from genretag.shared.catalog.songs import find_group_songs

    if not (songs := find_group_songs(catalog, artist=artist, album=album)):
        criteria = (f" by {artist!r}" if artist else "") + (f" on {album!r}" if album else "")
        raise GenretagError(f"The catalog has no song{criteria or ' with an empty name'}.")
    if (artist_count := len({song.artist_key for song in songs})) > 1 and not force:
        raise GenretagError(
            f"{artist_count:,} artists have songs on an album named {album!r}. Add --artist, or "
            "--force to label them all."
        )
    return [song.number for song in songs]
