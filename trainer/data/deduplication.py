"""Content fingerprints that identify duplicate songs regardless of id and artist."""

import hashlib
import os
import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from genretag.shared.audio.files import find_file
from genretag.shared.location import Audio

SHINGLE_LENGTH = 12
MIN_LETTERS, MIN_LETTERS_FOR_MINHASH = 42, 300  # shorter lyrics collide by chance
BAND_COUNT, HASHES_PER_BAND = 8, 4
SAMPLED_BYTES = 4096
# The distance, relative to their norm, within which two embeddings differ only by rounding.
EMBEDDING_TOLERANCE = 0.005
PROJECTION_WIDTH, NEIGHBOUR_COUNT = 8, 8

_NON_WORD_CHARACTERS = re.compile(r"[^\w\u0e01-\u0e5b]+")
_ROLLING_HASH_POWERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(
    1, SHINGLE_LENGTH + 1, dtype=np.uint64
)


def compute_fingerprints(
    normalized_lyrics: str, audio: Audio | None, *, read_audio: bool = True
) -> list[int]:
    """Return 64-bit hashes of a song's content. Songs with any hash in common are duplicates.

    Without `read_audio`, only the location of `audio` is hashed.
    """
    signatures = _compute_lyrics_signatures(normalized_lyrics)
    if audio:
        signatures.append(
            _compute_audio_signature(audio) if read_audio else os.fsencode(audio.location)
        )
    return [
        int.from_bytes(hashlib.blake2b(signature, digest_size=8).digest(), signed=True)
        for signature in signatures
    ]


def compute_embedding_fingerprints(embeddings: NDArray[np.float32]) -> list[int]:
    """Return an integer per row of `embeddings`, equal for rows that differ only by rounding."""
    vectors, indices = np.unique(embeddings, axis=0, return_inverse=True)
    tolerances = EMBEDDING_TOLERANCE * np.linalg.norm(vectors, axis=1)
    # An orthonormal projection never lengthens a distance, and keeps the tree's dimension low.
    rng = np.random.default_rng(0)
    points = vectors @ np.linalg.qr(rng.normal(size=(vectors.shape[1], PROJECTION_WIDTH))).Q
    distances, neighbours = KDTree(points).query(
        points, NEIGHBOUR_COUNT, distance_upper_bound=tolerances.max()
    )
    rows, ranks = np.nonzero(
        np.isfinite(distances) & (neighbours != np.arange(len(points))[:, None])
    )
    columns = neighbours[rows, ranks]
    is_close = np.linalg.norm(vectors[rows] - vectors[columns], axis=1) <= tolerances[rows]
    edges = np.ones(is_close.sum()), (rows[is_close], columns[is_close])
    _, components = connected_components(coo_array(edges, shape=(len(vectors),) * 2))
    return list(map(int, components[indices]))


def _compute_lyrics_signatures(lyrics: str) -> list[bytes]:
    """Return an exact signature and banded MinHash signatures of the character shingles.

    Lyrics with 80% of their shingles in common nearly always have a signature in common.
    """
    letters = _NON_WORD_CHARACTERS.sub("", lyrics)
    if len(letters) < MIN_LETTERS:
        return []
    code_points = np.frombuffer(letters.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    hashes = np.unique(np.correlate(code_points, _ROLLING_HASH_POWERS))
    if len(letters) < MIN_LETTERS_FOR_MINHASH:
        return [hashes.tobytes()]
    bands = (hashes >> np.uint64(32)) % BAND_COUNT
    band_minima = (hashes[bands == band][:HASHES_PER_BAND] for band in range(BAND_COUNT))
    return [
        hashes.tobytes(),
        *(minima.tobytes() for minima in band_minima if len(minima) == HASHES_PER_BAND),
    ]


def _compute_audio_signature(audio: Audio) -> bytes:
    """Return a local file's size and middle bytes, which survive a rename; or else the location."""
    with suppress(OSError, ValueError):
        if not audio.is_remote:
            path, stat = find_file(audio.location)
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    file.seek(stat.st_size // 2)
                    # A sample with few distinct bytes may be silence, which many files have.
                    if len(set(sample := file.read(SAMPLED_BYTES))) > 16:
                        return stat.st_size.to_bytes(8) + sample
    return os.fsencode(audio.location)
