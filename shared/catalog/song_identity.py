"""Decides whether an imported song and a stored one are the same recording. No database access."""

from collections.abc import Iterable

from genretag.shared.artists import hash_artist
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.song import Song
from genretag.shared.taxonomy import compute_genre_key

SHINGLE_LENGTH = 8
MIN_LYRICS_OVERLAP = 0.5

type Match = bool | None
"""None if either side lacks the value."""


def has_same_content(song: Song, stored: SongRow) -> bool:
    """Compare content hashes. A song migrated from schema 0003 has its file signature instead."""
    return bool(stored.content_hash) and stored.content_hash in (
        song.content_hash,
        song.file_signature,
    )


def is_replaced(song: Song, stored: SongRow) -> bool:
    """Return whether the id of the live song `stored` now names another recording.

    Editors retitle songs, move files and replace masters, so no single difference is enough.
    """
    if (song.title == stored.title and song.isrc == stored.isrc) or has_same_content(song, stored):
        return False
    same_lyrics, same_artist = _compare_lyrics(song, stored), _compare_artists(song, stored)
    same_location = (
        stored.has_audio_location(song.audio) if song.audio and stored.audio_key else None
    )
    if same_lyrics or same_location or False not in (same_lyrics, same_location):
        return False
    if (same_isrc := _compare_names(song.isrc, stored.isrc)) is not None:
        return not same_isrc
    has_other_content = same_lyrics is False or bool(song.content_hash and stored.content_hash)
    return _compare_names(song.title, stored.title) is False and (
        same_artist is False or (same_artist is None and has_other_content)
    )


def select_deleted_song(song: Song, candidates: Iterable[SongRow]) -> SongRow | None:
    """Return the one of the soft-deleted `candidates` that `song` most likely is, if any.

    Each candidate has the id or the content of `song`.
    """

    def rank_candidate(row: SongRow) -> tuple[bool, bool, bool, bool, int]:
        has_same_name = row.id.rpartition("/")[2] == song.id.rpartition("/")[2]
        has_same_title = bool(_compare_names(song.title, row.title))
        return (
            has_same_content(song, row),
            row.id == song.id,
            has_same_title,
            has_same_name,
            row.number,
        )

    matches = (row for row in candidates if _is_returning(song, row))
    return max(matches, key=rank_candidate, default=None)


def _is_returning(song: Song, deleted: SongRow) -> bool:
    """Without evidence of the same recording, any difference indicates another one."""
    same_title = _compare_names(song.title, deleted.title)
    same_artist = _compare_artists(song, deleted)
    if has_same_content(song, deleted):
        # Rows can share a file, such as a placeholder or a whole album.
        return deleted.id == song.id or bool(song.file_signature) or same_title is not False
    if (same_isrc := _compare_names(song.isrc, deleted.isrc)) is not None:
        return same_isrc
    same_lyrics = _compare_lyrics(song, deleted)
    if same_artist is not False and (same_lyrics or (same_title and same_lyrics is None)):
        return True
    same_audio = None
    if song.audio and deleted.audio_key:
        has_hashes = song.content_hash and deleted.content_hash
        same_audio = not has_hashes and deleted.has_audio_location(song.audio)
    return False not in (same_title, same_artist, same_lyrics, same_audio)


def _compare_names(first: str | None, second: str | None) -> Match:
    return compute_genre_key(first) == compute_genre_key(second) if first and second else None


def _compare_artists(song: Song, stored: SongRow) -> Match:
    first, second = hash_artist(song.artist), hash_artist(stored.artist)
    return first == second if first and second else None


def _compare_lyrics(song: Song, stored: SongRow) -> Match:
    if not song.lyrics or not stored.lyrics:
        return None
    if song.lyrics == stored.lyrics:
        return True
    first, second = _build_shingles(song.lyrics), _build_shingles(stored.lyrics)
    return len(first & second) >= MIN_LYRICS_OVERLAP * max(len(first), len(second))


def _build_shingles(lyrics: str) -> set[str]:
    text = "".join(lyrics.casefold().split())
    return {text[i : i + SHINGLE_LENGTH] for i in range(max(1, len(text) - SHINGLE_LENGTH + 1))}
