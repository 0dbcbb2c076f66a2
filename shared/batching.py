"""Splits a stream into batches that are bounded in both item count and text size."""

from collections.abc import Callable, Iterable, Iterator

from genretag.shared.song import Song

MAX_BATCH_CHARACTERS = 8_000_000  # at most 32 MB, in memory or as UTF-8


def split_into_batches[T](
    items: Iterable[T], max_count: int, count_characters: Callable[[T], int]
) -> Iterator[list[T]]:
    """Yield `items` in order. A batch ends at `max_count` items or `MAX_BATCH_CHARACTERS`."""
    batch: list[T] = []
    character_count = 0
    for item in items:
        batch.append(item)
        character_count += count_characters(item)
        if len(batch) >= max_count or character_count >= MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def count_song_characters(song: Song) -> int:
    """Return the total length of the text fields of `song`."""
    path = song.audio.key if song.audio else None
    texts = song.id, song.lyrics, path, song.artist, song.title, song.album, song.isrc, *song.labels
    return sum(map(len, filter(None, texts)))
