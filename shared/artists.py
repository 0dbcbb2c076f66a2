"""Artist identity, shared by context, review, search and the trainer's splits."""

import re

from genretag.shared.hashing import compute_digest
from genretag.shared.taxonomy import compute_genre_key

_GUEST_CREDIT = re.compile(
    r"[\s(\[]+(?:feat|ft|part)\..*|[\s(\[]+(?:feat|featuring)\s.*", re.IGNORECASE
)
_PLACEHOLDERS = (
    ";Unknown;[Unknown];<Unknown>;Unknown Artist;Various;Various Artists;VA;V/A;N/A;None;NULL;"
    "Vários;Vários Artistas;Vários Intérpretes;Diversos;Desconhecido;Artista Desconhecido;"
    "รวมศิลปิน;ศิลปินที่ไม่รู้จัก;ไม่ระบุ;ไม่ทราบ"
)
PLACEHOLDER_KEYS = frozenset(map(compute_genre_key, _PLACEHOLDERS.split(";")))
MAX_ARTIST_KEY_LENGTH = 100  # to fit the catalog's index


def compute_artist_key(name: str) -> str:
    """Normalize `name`, ignoring case, accents, separators and guest credits such as "feat. X".

    Catalogs store this key and model versions store its hash, so changing it requires a migration
    and changes which artists are held out.
    """
    if "." in name or "feat" in name.lower():  # skips the slower regex for most names of an import
        name = _GUEST_CREDIT.sub("", name)
    return compute_genre_key(name)


def compute_group_key(name: str | None) -> str | None:
    """Return the key that the songs of `name` share. None for no name or a placeholder."""
    key = compute_artist_key(name or "")[:MAX_ARTIST_KEY_LENGTH]
    return None if key in PLACEHOLDER_KEYS else key


def hash_artist(name: str | None) -> str | None:
    """Hash the key of `name`. Return None for no name or a placeholder such as "Unknown"."""
    key = compute_artist_key(name or "")
    return None if key in PLACEHOLDER_KEYS else compute_digest(key)
