"""`genretag remove`."""

from typing import Annotated

import typer

from genretag.cli.options import read_settings
from genretag.cli.terminal import format_song_count


def remove_songs_by_id(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    deleted_only: Annotated[
        bool, typer.Option("--deleted", help="Only songs that have left their source.")
    ] = False,
) -> None:
    """Permanently delete songs from the catalog, with their results and label history."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.context import refresh_context
    from genretag.shared.catalog.deletion import remove_songs
    from genretag.shared.readers.song_columns import normalize_id

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        removed_count = remove_songs(catalog, [*map(normalize_id, ids)], deleted_only=deleted_only)
        refresh_context(catalog)
    print(f"Removed {format_song_count(removed_count)}.")
