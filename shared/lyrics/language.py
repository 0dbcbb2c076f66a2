"""Detects a song's language, and normalizes language names to lower-case ISO 639 codes."""

import functools
import re
import unicodedata
from typing import Any

from genretag.shared.lyrics.tokenization import THAI_PATTERN

SAMPLE_CHARACTERS = 400
MIN_CHARACTERS = 12
# Snippets are classified first. Above this margin of log-probability, they are as accurate as
# `SAMPLE_CHARACTERS`.
SNIPPET_COUNT, SNIPPET_CHARACTERS, MIN_SNIPPET_MARGIN = 3, 32, 40
# Excludes minority languages that are close to a major one: slang is often misclassified as them.
DETECTABLE_LANGUAGES = (
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id is it ja km ko lo lt lv my nl no pl "
    "pt ro ru sk sl sq sv sw ta te tl tr uk ur vi zh"
).split()
_NAMES_BY_CODE = {
    "th": "tha thai ไทย ภาษาไทย tailandês",
    "pt": "por portuguese português portugues br",
    "en": "eng english inglês ingles อังกฤษ",
    "es": "spa spanish español espanol espanhol",
    "de": "deu ger german deutsch",
    "fr": "fra fre french français",
    "it": "ita italian italiano",
    "ja": "jpn japanese",
    "ko": "kor korean",
    "ru": "rus russian",
    "zh": "zho chi chinese",
    "": "und unknown none null n/a xxx zxx",
}
_LANGUAGE_TAG = re.compile(r"[^\W\d_]+(?:[-_][^\W_]{2,4}){0,2}")
_CODES_BY_NAME = {name: code for code, names in _NAMES_BY_CODE.items() for name in names.split()}


@functools.lru_cache(maxsize=1024)
def normalize_language_code(name: str) -> str | None:
    """Return the code for `name`, such as `pt` for `pt-BR`, `POR` or `Português`; None if unset."""
    first_token = re.split(r"[-_ (.,;]", unicodedata.normalize("NFKC", name).strip().lower())[0]
    return _CODES_BY_NAME.get(first_token, first_token) or None


def is_language_tag(text: str) -> bool:
    """Return whether `text` is only a known language code or name, such as `en` or `pt-BR`."""
    code = normalize_language_code(text) if _LANGUAGE_TAG.fullmatch(text) else None
    return code == "th" or code in DETECTABLE_LANGUAGES


def detect_language(text: str) -> str | None:
    """Return the language code of `text`, or None if it is shorter than `MIN_CHARACTERS`."""
    if len(text) < MIN_CHARACTERS:
        return None
    if not text.isascii() and 4 * sum(map(len, THAI_PATTERN.findall(text))) > len(text):
        return "th"
    if len(text) > SAMPLE_CHARACTERS:
        (language, score), (_, second_score), *_ = _load_identifier().rank(_join_snippets(text))
        if score - second_score > MIN_SNIPPET_MARGIN:
            return str(language)
    start = max(0, (len(text) - SAMPLE_CHARACTERS) // 2)
    return str(_load_identifier().classify(text[start : start + SAMPLE_CHARACTERS])[0])


def _join_snippets(text: str) -> str:
    """Return the whole words of `SNIPPET_COUNT` evenly spaced snippets of `text`."""
    starts = (len(text) * (i + 1) // (SNIPPET_COUNT + 1) for i in range(SNIPPET_COUNT))
    snippets = (text[start : start + SNIPPET_CHARACTERS] for start in starts)
    return " ".join(snippet.partition(" ")[2].rpartition(" ")[0] for snippet in snippets)


@functools.cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(DETECTABLE_LANGUAGES)
    # Scoring gathers rows of this table, which `set_languages` leaves in column-major float16.
    identifier.nb_ptc = identifier.nb_ptc.astype("float32", order="C")
    return identifier
