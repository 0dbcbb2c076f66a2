"""Resolves the audio paths that a table, library export or playlist contains."""

import os

from genretag.shared.audio.files import list_path_variants
from genretag.shared.location import Audio, is_absolute_path, normalize_path

MAX_REBASED_COMPONENTS = 32


class AudioPathResolver:
    """Resolves relative paths against `audio_root`, or else against `base`.

    With a local `audio_root`, an absolute path of another computer is rebased: its longest suffix
    that exists under `audio_root` determines the prefix that `audio_root` replaces, for that path
    and for the later ones with the same prefix.
    """

    def __init__(self, base: str, audio_root: str | None = None) -> None:
        self._base = audio_root or base
        self._can_rebase = bool(audio_root and "://" not in audio_root)
        self._replaced_prefixes: tuple[str, ...] = ()

    def resolve_path(self, location: str) -> Audio:
        """Return the audio at `location`: a path, a `file://` URI or an `s3://` URL."""
        audio = Audio.at(location, self._base)
        if not (self._can_rebase and is_absolute_path(normalize_path(location))):
            return audio
        if _is_file(path := audio.file.location):
            return audio
        if not path.startswith(self._replaced_prefixes):
            directories = path.split("/")[:-1]
            first_count = max(1, len(directories) - MAX_REBASED_COMPONENTS)
            for count in range(first_count, len(directories) + 1):
                prefix = "/".join(directories[:count]) + "/"
                if _is_file(os.path.join(self._base, path[len(prefix) :])):
                    self._replaced_prefixes += (prefix,)
                    break
        for prefix in self._replaced_prefixes:
            if path.startswith(prefix):
                return Audio.at(audio.location[len(prefix) :], self._base)
        return audio


def _is_file(path: str) -> bool:
    return any(map(os.path.isfile, dict.fromkeys(list_path_variants(path))))
