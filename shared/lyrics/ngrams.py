"""Counts a song's n-grams. Each is identified by a 62-bit hash followed by 2 bits for its kind."""

import unicodedata
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genretag.shared.preprocessing_specs import NgramSpec

CHARACTER_NGRAM, WORD, WORD_NGRAM = NGRAM_KINDS = range(3)
KIND_BITS, KIND_MASK = 2, 0b11

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_PUNCTUATION = bytes.maketrans(b'.,;:!?"()*', b" " * 10)
_BASE_LETTERS = {
    letter: unicodedata.normalize("NFD", letter)[0] for letter in "áàâãäçéèêëíìîïñóòôõöúùûü"
}


class NgramCounts(NamedTuple):
    """The distinct n-grams of one song, and the number of occurrences of each."""

    hashes: NDArray[np.int64]
    """Sorted."""
    counts: NDArray[np.int32]


def count_ngrams(words: list[str], spec: NgramSpec) -> NgramCounts:
    """Count the character n-grams, words and word n-grams of `words` that `spec` selects."""
    text = fold_accents(" ".join(words)) if spec.fold_accents else " ".join(words)
    encoded_words = text.replace("…", " ").encode(errors="replace").translate(_PUNCTUATION).split()
    if spec.max_word_length:
        encoded_words = [w for w in encoded_words if len(w.decode()) <= spec.max_word_length]
    character_ngrams = _hash_character_ngrams(f" {text} ", spec.max_character_ngram)
    word_hashes, *word_ngrams = _hash_word_ngrams(encoded_words, spec.max_word_ngram)
    hashes = np.concatenate([*character_ngrams, word_hashes, *word_ngrams]).view(np.int64)
    hashes <<= KIND_BITS
    word_start = sum(map(len, character_ngrams))
    hashes[word_start : word_start + len(word_hashes)] |= WORD
    hashes[word_start + len(word_hashes) :] |= WORD_NGRAM
    return _count_hashes(hashes)


def fold_accents(text: str) -> str:
    """Replace the accented Latin-1 letters of lower-case `text`. Thai marks are preserved."""
    if text.isascii():
        return text
    for letter, base_letter in _BASE_LETTERS.items():  # faster than str.translate
        text = text.replace(letter, base_letter)
    return text


def _hash_character_ngrams(text: str, max_n: int) -> list[NDArray[np.uint64]]:
    """Hash the n-grams of 2 to `max_n` characters that have no interior space."""
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    is_nonspace = codes != ord(" ")
    hashes, is_within_word = codes, np.ones(len(codes) - 1, bool)
    hash_arrays = []
    for n in range(2, max_n + 1):
        hashes = hashes[:-1] * _MULTIPLIER + codes[n - 1 :]
        if n == 2:  # a bigram has no interior
            hash_arrays.append(hashes)
        else:
            is_within_word = is_within_word[:-1] & is_nonspace[n - 2 : -1]
            hash_arrays.append(hashes.compress(is_within_word))
    return hash_arrays


def _hash_word_ngrams(words: list[bytes], max_n: int) -> list[NDArray[np.uint64]]:
    """Hash the n-grams of 1 to `max_n` words."""
    codes = np.fromiter(map(zlib.crc32, words), np.uint64, len(words))
    hash_arrays = [codes]
    for n in range(2, max_n + 1):
        hash_arrays.append(hash_arrays[-1][:-1] * _MULTIPLIER + codes[n - 1 :])
    return hash_arrays


def _count_hashes(hashes: NDArray[np.int64]) -> NgramCounts:
    """Sort `hashes` in place and count them. `np.unique` is slower on one song."""
    hashes.sort()
    is_boundary = np.ones(len(hashes) + 1, bool)
    np.not_equal(hashes[1:], hashes[:-1], out=is_boundary[1:-1])
    (boundaries,) = is_boundary.nonzero()
    counts = (boundaries[1:] - boundaries[:-1]).astype(np.int32)
    return NgramCounts(hashes.take(boundaries[:-1]), counts)
