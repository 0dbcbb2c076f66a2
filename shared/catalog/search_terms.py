"""Splits names and queries into the terms of the full-text index. No database access.

Catalogs store these terms, so changing them requires a migration that rebuilds the index.
"""

import functools
import re
import unicodedata
from typing import NamedTuple

MAX_TERM_LENGTH = 40
NGRAM_LENGTH = 3
MAX_QUERY_TERMS = 6

# Thai, Lao, Myanmar, Khmer, kana and Han, which have no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[^\W_{_UNSPACED}]{{1,{MAX_TERM_LENGTH}}}")
_IGNORED = re.compile("[\u0300-\u036f\u200b-\u200f\u2060\ufeff]")
_JOINER = re.compile(r"[-‐-―_.'’]")


class QueryTerm(NamedTuple):
    """A term that a matching song must have."""

    text: str
    is_prefix: bool


def build_search_terms(id: str, title: str | None, artist: str | None, album: str | None) -> str:
    """Return the terms of a song, separated by spaces."""
    return (
        f"{_split_text(id)} {_split_name(title)} "
        f"{_split_group_name(artist)} {_split_group_name(album)}"
    )


def parse_query_terms(query: str) -> list[QueryTerm]:
    """Return the most selective terms of `query`. It has none if it is only punctuation.

    A short prefix expands to much of the index, so it is used only if there is no longer term.
    """
    query = _fold_text(query)
    terms = [QueryTerm(word, True) for word in _WORD.findall(query)]
    for run in _UNSPACED_RUN.findall(query):
        ngrams = _list_ngrams(run)[: max(1, len(run) - NGRAM_LENGTH + 1)]
        terms += (QueryTerm(ngram, len(ngram) < NGRAM_LENGTH) for ngram in ngrams)
    terms = sorted(dict.fromkeys(terms), key=lambda term: -len(term.text))
    return [term for term in terms[:MAX_QUERY_TERMS] if len(term.text) >= NGRAM_LENGTH] or terms[:1]


def _split_name(name: str | None) -> str:
    """Also index the words without their inner punctuation, so that `REM` finds `R.E.M.`."""
    if not name:
        return ""
    joined_words = (_JOINER.sub("", word) for word in name.split() if _JOINER.search(word))
    return _split_text(" ".join([name, *joined_words]) if _JOINER.search(name) else name)


_split_group_name = functools.lru_cache(maxsize=4096)(_split_name)


def _split_text(text: str) -> str:
    text = _fold_text(text)
    terms = _WORD.findall(text)
    if not text.isascii():
        terms += (ngram for run in _UNSPACED_RUN.findall(text) for ngram in _list_ngrams(run))
    return " ".join(terms)


def _fold_text(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())


def _list_ngrams(run: str) -> list[str]:
    """Return the n-gram at each character; the last ones are shorter."""
    return [run[start : start + NGRAM_LENGTH] for start in range(len(run))]
