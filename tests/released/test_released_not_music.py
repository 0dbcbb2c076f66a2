"""Released versions with the pretrained musicnn reject audio that is not music."""

import numpy as np
import pytest

from genretag.shared.sample.generate import SAMPLE_RATE, write_audio
from genretag.worker import Tagger
from tests.released.restore import read_expected

NAME_BY_RECIPE = {version["recipe"]: name for name, version in read_expected("scores").items()}


@pytest.mark.parametrize("recipe", ["default", "accurate"])
def test_released_version_rejects_a_tone(recipe, released_registry, tmp_path, monkeypatch):
    monkeypatch.setenv("GENRETAG_MODELS_URL", str(released_registry))
    monkeypatch.setenv("GENRETAG_DECODERS", "1")
    tone = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(5 * SAMPLE_RATE) / SAMPLE_RATE)
    with Tagger(NAME_BY_RECIPE[recipe]) as tagger:
        result = tagger.tag(write_audio(tmp_path / "tone.mp3", tone.astype(np.float32)))
    assert (result.status, result.scores, result.reason_code) == ("undecided", None, "not_music")
