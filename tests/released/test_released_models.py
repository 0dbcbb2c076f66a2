"""Model versions of format 2, published by release 0.1.0, load and give the same scores."""

import pytest

from genretag.worker import Tagger
from tests.released.comparison import SCORE_TOLERANCE, assert_equivalent_result
from tests.released.restore import read_expected

VERSIONS = read_expected("scores")
# Transformer encoders run in bfloat16 on hardware that supports it.
BFLOAT16_TOLERANCES = {"accurate": 0.02, "distilgpt2": 0.02}


@pytest.mark.parametrize("name", VERSIONS, ids=lambda name: VERSIONS[name]["recipe"])
def test_released_version_gives_released_scores(
    name, released_registry, music_directory, monkeypatch
):
    monkeypatch.setenv("GENRETAG_MODELS_URL", str(released_registry))
    monkeypatch.setenv("GENRETAG_DEVICE", "cpu")
    monkeypatch.setenv("GENRETAG_DECODERS", "1")
    tolerance = BFLOAT16_TOLERANCES.get(VERSIONS[name]["recipe"], SCORE_TOLERANCE)
    with Tagger(name) as tagger:
        for case in VERSIONS[name]["cases"]:
            song = case["input"]
            result = tagger.tag(
                music_directory / song["audio"] if "audio" in song else None,
                lyrics=song.get("lyrics"),
                language=song.get("language"),
            ).as_dict()
            result["id"] = result["id"].replace(str(music_directory), "/music")
            assert_equivalent_result(result, case["result"], tolerance)
