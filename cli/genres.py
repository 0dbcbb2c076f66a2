"""`genretag genres`."""

from pathlib import Path
from typing import Annotated

import typer

from genretag.cli.options import EncodingOption, parse_encoding, read_settings
from genretag.cli.terminal import format_song_count, print_table
from genretag.shared.errors import GenretagError


def list_or_load_genres(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]",
            help="A table of genre, aliases and parent. Replaces the previous one.",
        ),
    ] = None,
    closed: Annotated[
        bool, typer.Option("--closed", help="Refuse new labels that FILE does not list.")
    ] = False,
    encoding: EncodingOption = None,
) -> None:
    """List the genres of the labels, or load your own names, aliases and parents for them."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.context import refresh_context
    from genretag.shared.catalog.genres import count_labels, read_taxonomy
    from genretag.shared.catalog.label_edits import replace_taxonomy
    from genretag.shared.readers.taxonomy_file import read_taxonomy_file
    from genretag.shared.taxonomy import compute_genre_key

    if closed and not file:
        raise GenretagError("--closed requires the FILE of genres.")
    with Catalog(read_settings().catalog_url, create=bool(file)) as catalog:
        if file:
            listed_genres = read_taxonomy_file(file, parse_encoding(encoding))
            changed_count = replace_taxonomy(catalog, listed_genres, closed=closed)
            refresh_context(catalog)
            print(
                f"Loaded {len(set(listed_genres.values()))} genres, "
                f"which relabels {format_song_count(changed_count)}."
            )
            return
        genres_by_key, counts = read_taxonomy(catalog).genres, count_labels(catalog)
    aliases: dict[str, list[str]] = {}
    for key, genre in genres_by_key.items():
        if key != compute_genre_key(genre.name):
            aliases.setdefault(genre.name, []).append(key)
    parents = {genre.name: genre.parent for genre in genres_by_key.values() if genre.parent}
    names = sorted({*counts, *aliases, *parents}, key=lambda name: (-counts[name], name))
    rows = (
        (name, counts[name], parents.get(name), ", ".join(aliases.get(name, ()))) for name in names
    )
    print_table([("genre", "songs", "parent", "aliases"), *rows])
