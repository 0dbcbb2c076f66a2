import numpy as np
import pytest

from genretag.shared.errors import GenretagError
from genretag.shared.inference.music_detection import load_packaged_head
from genretag.trainer.not_music import fit
from genretag.trainer.not_music.clips import degrade_recording, synthesize_singing
from genretag.trainer.not_music.embedding import ClipEmbedder, ClipSource
from genretag.trainer.not_music.signals import SAMPLE_RATE, SIGNAL_GENERATORS
from genretag.trainer.not_music.sources import find_recordings


def test_fitted_head_separates_unseen_clips(monkeypatch):
    monkeypatch.setattr(fit, "STEP_COUNT", 100)
    rng = np.random.default_rng(0)
    music, non_music = (rng.normal(mean, 10, (60, 4, 200)).astype(np.float32) for mean in (50, 55))
    head = fit.fit_head(list(music[:40]), list(non_music[:40]))
    assert (head.compute_margins(music[40:].mean(1)) < 0).all()
    assert (head.compute_margins(non_music[40:].mean(1)) > 0).all()


def test_packaged_head_rejects_generated_signals_and_accepts_generated_singing(tmp_path):
    generators, times = list(SIGNAL_GENERATORS.values()), np.arange(2**16) / SAMPLE_RATE
    signals = ClipSource("a", False, len(generators), lambda rng, i: generators[i](rng, times))
    singing = ClipSource(
        "b", True, 4, lambda rng, _: degrade_recording(rng, synthesize_singing(rng, 8.1))
    )
    embedder = ClipEmbedder(tmp_path)
    for source in (signals, singing):
        embeddings = np.stack([clip.mean(0) for clip in embedder.embed_source(source)])
        is_music = load_packaged_head().compute_margins(embeddings) <= 0
        assert is_music.tolist() == [source.is_music] * source.clip_count


def test_missing_debian_package_is_reported(tmp_path):
    with pytest.raises(GenretagError, match="Extract the Debian packages"):
        find_recordings(tmp_path, "asterisk/moh/*.g722")
