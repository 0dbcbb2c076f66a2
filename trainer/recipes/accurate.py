"""`accurate`: `default`, plus frozen Hugging Face encoders of audio and of text."""

import torch
from pydantic import Field

from genretag.shared.encoders.audio_transformer import AudioTransformerEncoder
from genretag.shared.encoders.text_transformer import (
    TextTransformerEncoder,
    load_pretrained_tokenizer,
)
from genretag.shared.networks import huggingface
from genretag.shared.settings import Settings
from genretag.trainer.data.extractors import Extractor, build_embedding_extractor
from genretag.trainer.recipes.default import Default
from genretag.trainer.training.classifiers import (
    average_classifiers,
    build_logistic_regression,
    build_rbf_ridge,
)
from genretag.trainer.training.probes import Classifier


class Accurate(Default):
    """Adds an audio and a text transformer, each truncated to a fraction of its layers.

    `audio_depth` and `text_depth` are those fractions. The last layers specialize in the
    pretraining task, and carry less information about genre.
    """

    audio_model: str = "openai/whisper-base"
    audio_depth: float = Field(default=0.5, gt=0, le=1)
    text_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    text_depth: float = Field(default=0.67, gt=0, le=1)
    tokens: int = Field(default=256, ge=8)

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractors of musicnn's and `audio_model`'s embeddings."""
        encoder = AudioTransformerEncoder.from_pretrained(
            self.audio_model, self.audio_depth, device
        )
        return super().build_audio_extractors(settings, device) | {
            "audio": build_embedding_extractor(encoder, device)
        }

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the extractors of `default`, and that of `text_model`'s embedding."""
        tokenizer = load_pretrained_tokenizer(self.text_model, self.tokens)
        network, config = huggingface.load_pretrained(self.text_model, self.text_depth)
        with huggingface.translate_load_errors(self.text_model):
            encoder = TextTransformerEncoder.from_network(
                self.text_model, network, config, tokenizer
            )
            # Raises if the model does not accept text.
            encoder.prepare_for_inference(device).encode_batch(["test input"])
        return super().build_lyrics_extractors(settings, device) | {
            "text": build_embedding_extractor(encoder, device)
        }

    def build_classifiers(self) -> dict[str, Classifier]:
        """Return the classifiers of `default`, and one for each transformer."""
        return super().build_classifiers() | {
            "audio": average_classifiers(
                build_logistic_regression(0.005),
                build_rbf_ridge(gamma=0.5, penalty=0.2, normalize=True),
            ),
            "text": build_rbf_ridge(gamma=0.5, penalty=1.5, normalize=True),
        }
