"""A worker whose pipeline returns a constant, so that only queue and catalog work remains."""

from concurrent.futures import Future

import numpy as np

from genretag.cli.main import main
from genretag.shared.inference.model import ScoredSong
from genretag.shared.inference.pipeline import Pipeline
from genretag.shared.preprocessing_specs import PreprocessedSong

# The same size as the starter's output.
CONSTANT_OUTPUT = ScoredSong(
    PreprocessedSong(embeddings={"musicnn": np.ones(200, np.float16)}),
    "audio",
    [0.7114] + [0.0222] * 13,
)


def create_completed_future(*_, **__):
    future = Future()
    future.set_result(CONSTANT_OUTPUT)
    return future


if __name__ == "__main__":
    Pipeline.submit_song = create_completed_future
    main()
