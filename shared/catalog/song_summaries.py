"""Operations that read a few columns of songs, without their lyrics, scores and embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.pagination import SONGS_WITH_RESULTS
from genretag.shared.catalog.schema import results, songs
from genretag.shared.catalog.song_merge import build_artist_index_key
from genretag.shared.labels import Labels
from genretag.shared.location import Audio


class SongSummary(NamedTuple):
    """A song's names and tags."""

    id: str
    title: str | None
    album: str | None
    labels: Labels
    predicted: Labels
    label_revision: int


def list_artist_songs(catalog: Catalog, artist: str, limit: int) -> list[SongSummary]:
    """Return up to `limit` songs of `artist`, in import order."""
    columns = *songs.c["id", "title", "album", "labels", "label_revision"], results.c.predicted
    query = select(*columns).select_from(SONGS_WITH_RESULTS).order_by(songs.c.number)
    query = query.where(songs.c.artist_key == build_artist_index_key(artist)).limit(limit)
    return [
        SongSummary(id, title, album, decode_list(labels), decode_list(predicted), revision)
        for id, title, album, labels, revision, predicted in catalog.fetch_rows(query)
    ]


def read_audio_locations(catalog: Catalog, ids: Sequence[str]) -> dict[str, Audio]:
    """Return the audio of each of the songs `ids` that has any."""
    query = select(*songs.c["id", "audio_root", "audio_key"])
    rows = catalog.fetch_rows(query.where(catalog.dialect.build_in_clause(songs.c.id, ids)))
    return {id: Audio(root, key) for id, root, key in rows if root}
