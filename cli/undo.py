"""`genretag undo`."""

from typing import Annotated

import typer

from genretag.cli.label import write_back_labels
from genretag.cli.options import AuthorOption, read_settings, resolve_author
from genretag.cli.terminal import format_song_count


def undo_label_change(
    change: Annotated[
        int, typer.Argument(metavar="CHANGE", min=0, help="A number from `genretag history`.")
    ],
    author: AuthorOption = None,
) -> None:
    """Revert the labels of one change. Later changes keep their effect."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.label_edits import undo_change

    settings = read_settings()
    with Catalog(settings.catalog_url, create=False) as catalog:
        undo, changed_count = undo_change(catalog, change, resolve_author(author))
        print(
            f"Change {undo.number} undoes change {change}: "
            f"{format_song_count(changed_count)} relabelled."
        )
        write_back_labels(settings, catalog)
