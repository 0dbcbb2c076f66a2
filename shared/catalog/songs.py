"""Operations that read songs."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select, update

from genretag.shared.catalog.database import AnyRow, Catalog
from genretag.shared.catalog.embeddings import read_embeddings
from genretag.shared.catalog.filters import (
    ALL_SONGS,
    IS_LABELLED,
    SongFilter,
    build_song_conditions,
)
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.pagination import (
    READ_PAGE_SIZE,
    SONGS_WITH_RESULTS,
    iter_page_conditions,
    iter_song_rows,
)
from genretag.shared.catalog.schema import meta, songs
from genretag.shared.catalog.song_merge import build_artist_index_key
from genretag.shared.errors import UnknownSongError
from genretag.shared.location import Audio
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_genre_key

SONG_COLUMNS = (
    *songs.c["number", "id", "audio_root", "audio_key", "lyrics", "labels", "artist", "title"],
    *songs.c["language", "album", "isrc"],
)
SAMPLE_MULTIPLIER, SAMPLE_MODULUS = random.Random(0).randrange(1 << 29, 1 << 30), 2147483647
SAMPLE_ORDER = songs.c.number * SAMPLE_MULTIPLIER % SAMPLE_MODULUS
SONG_COUNT_QUERY = select(meta.c.value).where(meta.c.key == "songs")


def build_song(row: AnyRow, embeddings: dict[str, bytes]) -> Song:
    """Build a song from a `row` that includes `SONG_COLUMNS`. Internal to the catalog."""
    return Song(
        id=row.id,
        audio=Audio(root, row.audio_key) if (root := row.audio_root) else None,
        lyrics=row.lyrics,
        labels=decode_list(row.labels),
        artist=row.artist,
        title=row.title,
        language=row.language,
        embeddings=embeddings,
        album=row.album,
        isrc=row.isrc,
    )


def lock_songs(connection: Connection) -> int:
    """Serialize transactions that modify songs; return the song count. Internal to the catalog."""
    return int(connection.execute(SONG_COUNT_QUERY.with_for_update()).scalar_one())


def store_song_count(connection: Connection, count: int) -> None:
    """Update the cached song count, under `lock_songs`. Internal to the catalog."""
    connection.execute(update(meta).where(meta.c.key == "songs").values(value=str(count)))


def count_songs(catalog: Catalog) -> int:
    """Return the number of songs, without scanning the table."""
    return int(catalog.fetch_scalar(SONG_COUNT_QUERY))


def read_songs(
    catalog: Catalog, song_filter: SongFilter = ALL_SONGS, *, numbers: Sequence[int] | None = None
) -> Iterator[Song]:
    """Yield the songs that match `song_filter`, in import order; only `numbers`, if given."""
    query = select(*SONG_COLUMNS).where(*build_song_conditions(catalog.dialect, song_filter))
    for rows in batched(iter_song_rows(catalog, query, numbers), READ_PAGE_SIZE):
        read_page = partial(read_embeddings, catalog.dialect, numbers=[row.number for row in rows])
        embeddings_by_song = catalog.run_query(read_page)
        yield from (build_song(row, embeddings_by_song[row.number]) for row in rows)


def sample_songs(catalog: Catalog, size: int, song_filter: SongFilter = ALL_SONGS) -> list[Song]:
    """Return a deterministic pseudorandom sample of up to `size` songs matching `song_filter`."""
    query = select(songs.c.number).select_from(SONGS_WITH_RESULTS)
    query = query.where(*build_song_conditions(catalog.dialect, song_filter))
    numbers = catalog.fetch_column(query.order_by(SAMPLE_ORDER).limit(size))
    return list(read_songs(catalog, numbers=numbers))


def list_labelled_artists(catalog: Catalog) -> list[tuple[str, str | None]]:
    """Return `(song id, artist)` once per artist of a labelled song, and per song without one."""
    number_if_no_artist = case((songs.c.artist.is_(None), songs.c.number))
    query = select(func.min(songs.c.id).label("id"), songs.c.artist).where(IS_LABELLED)
    rows = catalog.fetch_rows(query.group_by(songs.c.artist, number_if_no_artist))
    return [(row.id, row.artist) for row in rows]


def find_song_numbers(catalog: Catalog, ids: Sequence[str]) -> dict[str, int]:
    """Return the song number of each of `ids` that is in the catalog."""
    is_requested = catalog.dialect.build_in_clause(songs.c.id, ids)
    return catalog.fetch_mapping(select(songs.c.id, songs.c.number).where(is_requested))


def get_song_numbers(catalog: Catalog, ids: Sequence[str]) -> list[int]:
    """Return the sorted song numbers of `ids`. Raise `UnknownSongError` if any is missing."""
    numbers_by_id = find_song_numbers(catalog, ids)
    if unknown_ids := [id for id in ids if id not in numbers_by_id]:
        suffix = f" and {len(unknown_ids) - 1} more" if len(unknown_ids) > 1 else ""
        raise UnknownSongError(
            f"The catalog has no song {unknown_ids[0]!r}{suffix}. Import it first."
        )
    return sorted(numbers_by_id.values())


def list_song_numbers(catalog: Catalog, *, after: int = 0, limit: int | None = None) -> list[int]:
    """Return up to `limit` song numbers greater than `after`, in ascending order."""
    query = select(songs.c.number).where(songs.c.number > after).order_by(songs.c.number)
    return catalog.fetch_column(query.limit(limit))


class GroupSong(NamedTuple):
    """A song of an artist or album."""

    number: int
    id: str
    artist_key: str | None


def find_group_songs(catalog: Catalog, *, artist: str | None, album: str | None) -> list[GroupSong]:
    """Return the songs of `artist` and of `album`, where given.

    Names match in any letter case, and with or without accents and guest credits.
    """
    query = select(*songs.c[GroupSong._fields]).order_by(songs.c.number)
    if artist is not None:
        query = query.where(songs.c.artist_key == (build_artist_index_key(artist) or ""))
    if album is not None:
        albums = query.with_only_columns(songs.c.album).where(songs.c.album.is_not(None))
        albums = albums.order_by(None).distinct()
        album_key = compute_genre_key(album)
        names = [n for n in catalog.fetch_column(albums) if compute_genre_key(n) == album_key]
        query = query.where(catalog.dialect.build_in_clause(songs.c.album, names))
    return list(map(GroupSong._make, catalog.fetch_rows(query)))


def iter_source_song_pages(catalog: Catalog, source_number: int) -> Iterator[dict[str, int]]:
    """Yield the songs of a connected source, as pages of song numbers by id."""
    query = select(songs.c.id, songs.c.number).where(songs.c.source == source_number)
    for page in iter_page_conditions(catalog, songs.c.number):
        yield catalog.fetch_mapping(query.where(page))
