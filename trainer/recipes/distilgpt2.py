"""`distilgpt2`: DistilGPT2, fine-tuned on primary and secondary genres (Haw and Zhang 2022)."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from genretag.shared.encoders import text_transformer
from genretag.shared.lyrics.ngrams import WORD
from genretag.shared.networks import huggingface
from genretag.shared.networks.mlp import Mlp
from genretag.shared.preprocessing_specs import NgramSpec
from genretag.shared.settings import Settings
from genretag.trainer.data import extractors
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Indices
from genretag.trainer.recipes.base import Recipe
from genretag.trainer.training.loop import Schedule
from genretag.trainer.training.networks import LossFunction, train_network
from genretag.trainer.training.outputs import FitResult
from genretag.trainer.training.vocabulary import fit_tfidf_encoder

DEFAULT_MODEL = "distilbert/distilgpt2"
# These select fused kernels: an equivalent GELU, and attention without dropout.
CONFIG_OVERRIDES = {
    "activation_function": "gelu_pytorch_tanh",
    "attn_pdrop": 0.0,
    "use_cache": False,
}


class DistilGpt2(Recipe):
    """Fine-tunes `text_model` with an MLP over its mean hidden state."""

    loss: Literal["larger", "smaller", "primary"] = "larger"
    tokens: int = Field(default=256, ge=8, le=1024)
    epochs: PositiveInt = 3
    text_model: str = DEFAULT_MODEL

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, extractors.Extractor]:
        """Return the extractors of normalized text and word counts."""
        return {
            "text": extractors.build_text_extractor(text_transformer.build_text_spec(self.tokens)),
            "words": extractors.build_ngram_extractor(NgramSpec(0, 1)),
        }

    def fit(self, data: TrainingData, settings: Settings) -> FitResult:
        """Fine-tune the transformer as the encoder, with the MLP as its probe."""
        torch.manual_seed(data.seed)
        tokenizer = text_transformer.load_pretrained_tokenizer(self.text_model, self.tokens)
        body, config = huggingface.load_pretrained(self.text_model, 1, **CONFIG_OVERRIDES)
        width = huggingface.get_hidden_size(config)
        probe_layers = Mlp([width, width], data.targets.shape[1], dropout=0.1)

        def compute_logits(rows: Indices, _: object) -> Tensor:
            lyrics = [str(text) for text in data.features["text"].iter_arrays(rows)]
            tokens = text_transformer.tokenize_lyrics(tokenizer, lyrics)
            logits: Tensor = probe_layers(huggingface.compute_mean_state(body, tokens))
            return logits

        probe, curve = train_network(
            "distilgpt2",
            nn.ModuleDict({"body": body, "output": probe_layers}),
            compute_logits,
            probe_layers,
            data,
            Schedule(
                self.epochs,
                batch_size=16,
                learning_rate=1e-4,
                early_stopping_patience=2,
                use_cpu_bfloat16=True,
            ),
            feature_names=["text"],
            checkpoint_key=(self.loss, self.tokens, self.text_model),
            compute_loss=build_label_loss(data, self.loss) if data.targets.shape[1] > 1 else None,
        )
        encoders = {
            "text": text_transformer.TextTransformerEncoder.from_network(
                self.text_model, body, config, tokenizer
            ),
            # Has no probe: it only rejects lyrics in a language absent from training.
            "words": fit_tfidf_encoder(data, "words", {WORD: 30_000}, shares=[0, 1, 0]),
        }
        return FitResult(dict(encoders), {"text": probe}, {"distilgpt2": curve})


def build_label_loss(data: TrainingData, variant: str) -> LossFunction:
    """Return class-weighted softmax cross-entropy over each song's first two labels.

    `variant` selects the loss of the `primary` label, or the `larger` or `smaller` of the two.
    """
    primary, secondary = data.top_label_indices.T
    labels = np.stack([primary, np.where(secondary < 0, primary, secondary)], axis=1)
    class_weights = (
        1 + np.bincount(primary[data.train_mask] + 1, minlength=len(data.targets.T) + 1)
    ) ** -0.5
    class_weights[0] = 0  # index -1: the song has none of the model's genres
    targets = torch.from_numpy(labels.clip(min=0)).to(data.device)
    weights = torch.from_numpy(class_weights[primary + 1]).float().to(data.device)

    def compute_loss(logits: Tensor, rows: Indices) -> Tensor:
        label_losses = -logits.log_softmax(dim=1).gather(1, targets[rows])
        loss_by_variant = {
            "primary": label_losses[:, 0],
            "larger": label_losses.amax(dim=1),
            "smaller": label_losses.amin(dim=1),
        }
        return (loss_by_variant[variant] * weights[rows]).sum() / weights[rows].sum().clamp(
            min=1e-9
        )

    return compute_loss
