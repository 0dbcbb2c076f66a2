"""The interface of a recipe."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from pydantic import BaseModel, ConfigDict

from genretag.shared.settings import Settings
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.extractors import Extractor
from genretag.trainer.training.outputs import FitResult


class Recipe(BaseModel, ABC):
    """A way to train a model. Its pydantic fields are the options that `--option` sets."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cross_validates: ClassVar[bool] = False
    """Whether every fold is validated in turn. Otherwise only one is."""
    uses_unlabelled_lyrics: ClassVar[bool] = False
    """Whether `fit` reads the features of unlabelled songs, in `Features.excluded_keys`."""

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the audio extractors by name. Only called if a song has audio: it may download."""
        return {}

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the lyrics extractors by name. Only called if a song has lyrics."""
        return {}

    @abstractmethod
    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Fit encoders and probes. `data.features` omits an input that too few songs have."""
