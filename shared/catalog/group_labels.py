"""Expands labels of artists and albums to the catalog's songs."""

from collections.abc import Callable, Iterable, Iterator

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.song_merge import build_artist_index_key
from genretag.shared.catalog.songs import find_group_songs
from genretag.shared.readers.group_labels import GroupLabels
from genretag.shared.readers.records import RecordError
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_genre_key

_LABELS_ONLY = frozenset({"labels"})


def expand_group_labels(
    catalog: Catalog,
    records: Iterable[tuple[str, GroupLabels | RecordError]],
    on_error: Callable[[str], None],
) -> Iterator[Song]:
    """Yield each song that a row labels. An album's row takes precedence over its artist's."""
    by_artist: dict[str | None, dict[str, tuple[str, GroupLabels]]] = {}
    for location, row in records:
        if isinstance(row, RecordError):
            on_error(f"{location}: {row.reason}")
            continue
        rows = by_artist.setdefault(build_artist_index_key(row.artist), {})
        first_location, first = rows.setdefault(compute_genre_key(row.album or ""), (location, row))
        if first.labels != row.labels:
            on_error(f"{location}: {first_location} has other genres for {row.artist!r}")
    for rows in by_artist.values():
        labelled_ids = set()
        for _, (location, row) in sorted(rows.items(), reverse=True):
            if not (songs := find_group_songs(catalog, artist=row.artist, album=row.album)):
                album_text = f" on {row.album!r}" if row.album else ""
                on_error(f"{location}: the catalog has no song by {row.artist!r}{album_text}")
            for song in songs:
                if song.id not in labelled_ids:
                    labelled_ids.add(song.id)
                    yield Song(song.id, labels=row.labels, given=_LABELS_ONLY)
