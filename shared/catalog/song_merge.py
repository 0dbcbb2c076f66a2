"""Merges an imported song into its stored row. No database access."""

from typing import NamedTuple

from genretag.shared.artists import MAX_ARTIST_KEY_LENGTH, compute_artist_key
from genretag.shared.hashing import compute_digest
from genretag.shared.location import Audio
from genretag.shared.song import Song

FILE_METADATA_FIELDS = ("lyrics", "artist", "title", "album")


class SongRow(NamedTuple):
    """A row of `songs`."""

    number: int
    id: str
    audio_root: str | None = None
    audio_key: str | None = None
    audio_fingerprint: str | None = None
    lyrics_fingerprint: str | None = None
    language: str | None = None
    labels: str | None = None
    artist: str | None = None
    title: str | None = None
    lyrics: str | None = None
    scan: str | None = None
    row_key: str | None = None
    source: int | None = None
    artist_key: str | None = None
    label_revision: int = 0
    album: str | None = None
    isrc: str | None = None
    content_hash: str | None = None

    @property
    def model_inputs(self) -> tuple[object, ...]:
        """The values that a result depends on."""
        return self.audio_fingerprint, self.lyrics_fingerprint, self.language

    @property
    def context_inputs(self) -> tuple[object, ...]:
        """The values that its siblings' results depend on."""
        return self.artist_key, self.album, self.labels, self.model_inputs

    @property
    def search_fields(self) -> tuple[str, str | None, str | None, str | None]:
        """The arguments of `build_search_terms`."""
        return self.id, self.title, self.artist, self.album

    def has_audio_location(self, audio: Audio) -> bool:
        """Compare full locations: one file can be split into root and key in several ways."""
        stored = self.audio_root and self.audio_key and Audio(self.audio_root, self.audio_key)
        return bool(stored and stored.location == audio.location)

    def has_audio_version(self, audio: Audio) -> bool:
        """Compare locations, and signatures too if that of `audio` is known."""
        if not self.has_audio_location(audio):
            return False
        version = Audio(self.audio_root or "", self.audio_key or "", audio.signature)
        return not audio.signature or version.fingerprint == self.audio_fingerprint


def build_artist_index_key(artist: str | None) -> str | None:
    """Return the value of `songs.artist_key` for `artist`, truncated to fit the index."""
    return compute_artist_key(artist)[:MAX_ARTIST_KEY_LENGTH] if artist else None


def merge_song(
    song: Song,
    stored: SongRow,
    source_number: int | None,
    label_columns: tuple[str | None, int] | None,
) -> SongRow:
    """Return `stored` updated with the fields in `song.given`.

    `source_number` is the connected source that supplied `song`, or None for a one-off import.
    `label_columns` are the new `labels` and `label_revision`, or None if they are unchanged.
    """
    fields, scan = song.given, stored.scan
    if (
        song.file_signature
    ):  # a field that the previous scan supplied and this one lacks has been deleted
        fields |= {*(scan or "").split()[1:]}
        scan = " ".join(
            [song.file_signature, *(name for name in FILE_METADATA_FIELDS if name in song.given)]
        )

    root, key, audio_fingerprint = stored.audio_root, stored.audio_key, stored.audio_fingerprint
    if "audio" in fields:
        if not song.audio:
            root = key = audio_fingerprint = None
        elif not stored.has_audio_location(song.audio):
            root, key, audio_fingerprint = song.audio.root, song.audio.key, song.audio.fingerprint
        elif song.audio.signature:
            audio_fingerprint = Audio(root or "", key or "", song.audio.signature).fingerprint

    lyrics, lyrics_fingerprint = stored.lyrics, stored.lyrics_fingerprint
    if "lyrics" in fields and song.lyrics != lyrics:
        lyrics, lyrics_fingerprint = (
            song.lyrics,
            compute_digest(song.lyrics) if song.lyrics else None,
        )

    labels, label_revision = label_columns or (stored.labels, stored.label_revision)
    artist = song.artist if "artist" in fields else stored.artist
    return SongRow(
        number=stored.number,
        id=song.id,
        audio_root=root,
        audio_key=key,
        audio_fingerprint=audio_fingerprint,
        lyrics_fingerprint=lyrics_fingerprint,
        language=song.language if "language" in fields else stored.language,
        labels=labels,
        artist=artist,
        title=song.title if "title" in fields else stored.title,
        lyrics=lyrics,
        scan=scan,
        row_key=song.row_key or stored.row_key,
        source=source_number or stored.source,
        artist_key=build_artist_index_key(artist),
        label_revision=label_revision,
        album=song.album if "album" in fields else stored.album,
        isrc=song.isrc if "isrc" in fields else stored.isrc,
        content_hash=song.content_hash or stored.content_hash,
    )
