"""Splits normalized lyrics into words, with a word segmenter for Thai, which has no spaces."""

import functools
import importlib.metadata
import importlib.util
import os
import re
from collections.abc import Callable

from genretag.shared.errors import VersionError
from genretag.shared.preprocessing_specs import Tokenizer

THAI_PATTERN = re.compile(r"[\u0e01-\u0e5b]+")
_THAI_PHRASE = re.compile(f"({THAI_PATTERN.pattern})")
WINDOW_CHARACTERS, WINDOW_OVERLAP_WORDS = 100, 3


def split_words(text: str, tokenizer: Tokenizer = "newmm") -> list[str]:
    """Split `text` at whitespace, and segment its Thai phrases with `tokenizer`."""
    if text.isascii() or not THAI_PATTERN.search(text):
        return text.split()
    segment_phrase = _segment_with_deepcut if tokenizer == "deepcut" else _segment_with_newmm
    words: list[str] = []
    for index, part in enumerate(_THAI_PHRASE.split(text)):
        words += segment_phrase(part) if index % 2 else part.split()
    return words


def check_tokenizer_installed(tokenizer: Tokenizer) -> None:
    """Raise `VersionError` if an optional dependency of `tokenizer` is not installed."""
    if tokenizer == "deepcut" and not importlib.util.find_spec("onnxruntime"):
        raise VersionError(
            "deepcut needs onnxruntime, which has wheels for Python 3.14 but not 3.15. "
            "Run `pip install onnxruntime`."
        )


@functools.lru_cache(maxsize=256)  # choruses repeat
def _segment_with_newmm(phrase: str) -> list[str]:
    """Segment `phrase` in overlapping windows.

    newmm is very slow on a long ambiguous phrase, and its safe mode corrupts such a phrase.
    """
    words, start = [], 0
    while len(phrase) - start > WINDOW_CHARACTERS:
        window_words = _load_newmm_segmenter()(phrase[start : start + WINDOW_CHARACTERS])
        words += (stable_words := window_words[:-WINDOW_OVERLAP_WORDS] or window_words[:1])
        start += sum(map(len, stable_words))
    return words + _load_newmm_segmenter()(phrase[start:])


@functools.cache
def _load_newmm_segmenter() -> Callable[[str], list[str]]:
    """Return newmm over PyThaiNLP's dictionary: nlpo3's compiled one if installed, else Python's.

    nlpo3 reads the dictionary file directly, which avoids the slow import of `pythainlp`.
    """
    try:
        import nlpo3
    except ModuleNotFoundError:
        _disable_pythainlp_writes()
        from pythainlp.tokenize import newmm

        return newmm.segment

    file = importlib.metadata.distribution("pythainlp").locate_file("pythainlp/corpus/words_th.txt")
    nlpo3.load_dict(str(file), "genretag")
    return functools.partial(nlpo3.segment, dict_name="genretag")


@functools.lru_cache(maxsize=256)
def _segment_with_deepcut(phrase: str) -> list[str]:
    _disable_pythainlp_writes()
    from pythainlp.tokenize import deepcut

    return deepcut.segment(phrase)


def _disable_pythainlp_writes() -> None:
    """Keep the import of `pythainlp` from creating `~/pythainlp-data`."""
    if "PYTHAINLP_READ_MODE" not in os.environ:  # PyThaiNLP raises if both variables are set
        os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")
