"""Loads labelled songs from a source or the catalog."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from genretag.shared.batching import count_song_characters, split_into_batches
from genretag.shared.catalog import Catalog, SongFilter
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.catalog.songs import list_labelled_artists, read_songs
from genretag.shared.catalog.write_back_log import find_matching_entries, read_log_entries
from genretag.shared.errors import GenretagError
from genretag.shared.readers import read_source
from genretag.shared.readers.options import DEFAULT_OPTIONS, SourceOptions
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_genre_key
from genretag.trainer.data.splits import hash_song_artist, is_held_out

log = logging.getLogger(__name__)

MAX_UNLABELLED_SONGS = 100_000
LOG_BATCH_SIZE = 2000


def load_labelled_songs(
    source: str | None,
    catalog: Catalog,
    on_error: Callable[[str], None],
    *,
    include_unlabelled: bool = False,
    trust_tags: bool = False,
    options: SourceOptions = DEFAULT_OPTIONS,
) -> list[Song]:
    """Load the labelled songs of `source`, or of `catalog` if `source` is None.

    Labels are resolved through the catalog's taxonomy. `include_unlabelled` appends the lyrics of
    up to `MAX_UNLABELLED_SONGS` unlabelled songs. Raise `GenretagError` if no song has a label,
    or if no song of `source` has audio or lyrics.
    """
    songs: Iterable[Song] = read_songs(catalog, SongFilter(labelled=True))
    if source:
        songs = read_source(source, on_error=on_error, trust_tags=trust_tags, options=options)
        songs = _clear_written_predictions(songs, catalog)
    elif include_unlabelled:
        lyrics_filter = SongFilter(labelled=False, has_lyrics=True)
        songs = chain(songs, islice(read_songs(catalog, lyrics_filter), MAX_UNLABELLED_SONGS))
    taxonomy = read_taxonomy(catalog)
    labelled_songs: list[Song] = []
    unlabelled_songs: list[Song] = []
    song_count = input_count = 0
    for song in songs:
        song_count += 1
        input_count += bool(song.audio or song.lyrics)
        if song.labels:
            song.labels = taxonomy.resolve_labels(song.labels)
            labelled_songs.append(song)
        elif include_unlabelled and song.lyrics and len(unlabelled_songs) < MAX_UNLABELLED_SONGS:
            unlabelled_songs.append(Song(song.id, lyrics=song.lyrics))
    if source and song_count and not input_count:
        raise GenretagError(
            f"{source} has no audio or lyrics. Pass a table with an `audio` or a `lyrics` column. "
            "An export has neither: to use the catalog's songs, omit SOURCE."
        )
    if not labelled_songs:
        raise GenretagError(
            "No song has a label. Pass a table with a `genres` column, or import one first. "
            "--trust-tags uses the genre tags of audio files as labels."
        )
    if source and not any(song.audio or song.lyrics for song in labelled_songs):
        raise GenretagError(
            f"The labelled songs of {source} have no audio or lyrics. Fill in their `audio` or "
            "`lyrics` cells."
        )
    return labelled_songs + unlabelled_songs


def _clear_written_predictions(songs: Iterable[Song], catalog: Catalog) -> Iterator[Song]:
    """Remove the labels that write-back stored as predictions, as in a dump of its table."""
    cleared_count = 0
    for batch in split_into_batches(songs, LOG_BATCH_SIZE, count_song_characters):
        entries_by_id = read_log_entries(catalog, [song.id for song in batch if song.labels])
        for song in batch:
            matches = find_matching_entries(entries_by_id.get(song.id, ()), "; ".join(song.labels))
            if matches and all(entry.by_model and not entry.suspected for entry in matches):
                song.labels, cleared_count = (), cleared_count + 1
            yield song
    if cleared_count:
        log.warning("Ignoring the genres of %d songs, which write-back predicted.", cleared_count)


def exclude_held_out(songs: Sequence[Song], catalog: Catalog) -> list[Song]:
    """Return `songs` without those by the catalog's held-out artists; see `is_held_out`."""
    catalog_artists = {
        hash_song_artist(Song(song_id, artist=artist))
        for song_id, artist in list_labelled_artists(catalog)
    }
    held_out_artists = set(filter(is_held_out, catalog_artists))
    training_songs = [song for song in songs if hash_song_artist(song) not in held_out_artists]
    if len(training_songs) < len(songs):
        log.info("Holding out %d songs for the promotion check.", len(songs) - len(training_songs))
    training_genre_keys = {
        compute_genre_key(label) for song in training_songs for label in song.labels
    }
    if missing_genres := {
        label
        for song in songs
        for label in song.labels
        if compute_genre_key(label) not in training_genre_keys
    }:
        log.warning(
            "Only held-out artists have %s; label another artist.",
            ", ".join(sorted(missing_genres)),
        )
    return training_songs
