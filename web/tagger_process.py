"""Runs the Try page's tagger in a child process: importing torch would block other requests."""

from typing import TYPE_CHECKING, Any

from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.lyrics.tokenization import split_words
from genretag.shared.models import Registry
from genretag.shared.models.resolution import resolve_version
from genretag.shared.result import FailureCode, Result
from genretag.shared.settings import Settings
from genretag.web.child_process import ChildProcess

if TYPE_CHECKING:
    from genretag.shared.inference.tagger import Tagger

MIN_LYRICS_WORDS = 5

_taggers: dict[str, "Tagger"] = {}  # in the child: at most one entry, for the production version


class TaggerProcess:
    """A tagger in a child process, which starts on first use and restarts after a crash."""

    def __init__(self, settings: Settings) -> None:
        """Use the CPU unless `settings.device` is set, which leaves the GPU to the workers."""
        overrides = {"device": settings.device or "cpu", "decoders": 1}
        self._settings = settings.model_copy(update=overrides)
        self._process = ChildProcess("tagger")

    def warm_up(self) -> None:
        """Start the process and load the model, without blocking."""
        self._process.submit_call(_tag_song, self._settings, None, "")

    def tag_song(self, audio_path: str | None, lyrics: str) -> dict[str, Any]:
        """Return the song's result as a dictionary, with its taggram if the audio was used."""
        return self._process.run_call(_tag_song, self._settings, audio_path, lyrics)

    def close(self) -> None:
        """Cancel pending requests, and stop the process."""
        self._process.close()


def _tag_song(settings: Settings, audio_path: str | None, lyrics: str) -> dict[str, Any]:
    from genretag.shared.inference.tagger import Tagger

    version_name = Registry(settings.models_url).get_production_name() or "starter"
    if version_name not in _taggers:
        while _taggers:
            _taggers.popitem()[1].close()
        _taggers[version_name] = Tagger(resolve_version(settings), settings=settings)
    tagger = _taggers[version_name]
    result = tagger.tag(audio_path, lyrics=lyrics)
    if result.used == ("lyrics",) and _count_words(lyrics) < MIN_LYRICS_WORDS:
        reason = f"the lyrics have fewer than {MIN_LYRICS_WORDS} different words"
        result = Result(
            "", "undecided", model=result.model, reason=reason, reason_code=FailureCode.TOO_SHORT
        )
    fields = result.as_dict() | {"id": "", "starts": [], "taggram": {}}
    if audio_path and "audio" in result.used:
        taggram = tagger.taggram(audio_path, language=result.language)
        fields |= {"starts": taggram.starts, "taggram": taggram.scores}
    return fields


def _count_words(lyrics: str) -> int:
    return len(set(split_words(normalize_lyrics(lyrics))))
