"""Hash functions for fingerprints and file integrity."""

import hashlib


def compute_digest(text: str) -> str:
    """Return the 64-bit BLAKE2b hash of `text`, in hexadecimal."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def compute_sha256(data: bytes) -> str:
    """Return the SHA-256 hash of `data`, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()
