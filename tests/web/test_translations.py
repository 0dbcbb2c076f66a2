"""The translations of the pages."""

import re
from pathlib import Path

import pytest

from genretag.shared.catalog import JobState
from genretag.shared.result import STATUSES
from genretag.web import templating


@pytest.mark.parametrize("language", ["th", "pt"])
def test_every_message_is_translated_with_the_same_placeholders(language):
    directory = Path(templating.__file__).parent
    paths = [*directory.glob("static/*.js"), *directory.glob("templates/*")]
    messages = {
        message
        for path in paths
        for message in re.findall(r'translate\("(.*?)"[,)]', path.read_text("utf-8"))
    }
    translations = templating.TRANSLATIONS[language]
    assert set(translations) == messages | {*STATUSES, *JobState, "stale", "audio", "lyrics"}
    for message, translation in translations.items():
        assert {*re.findall(r"{\w+}", message)} == {*re.findall(r"{\w+}", translation)}


@pytest.mark.parametrize(
    ("header", "expected"),
    [("th-TH,th;q=0.9", "th"), ("fr, PT-br;q=0.8, en;q=0.5", "pt"), ("en,th", "en"), ("", "en")],
)
def test_language_follows_the_browser(header, expected):
    assert templating.select_language(header) == expected
