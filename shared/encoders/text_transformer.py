"""Encodes lyrics as the mean hidden state of a Hugging Face text model."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from typing import Any, Self

import torch
from torch import Tensor, nn

from genretag.shared.devices import pad_row_count
from genretag.shared.encoders.transformer_base import TransformerEncoder
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks import huggingface
from genretag.shared.preprocessing_specs import TextSpec

CHARACTERS_PER_TOKEN = 12  # an upper bound on a tokenizer's mean token length
TOKEN_BATCH_SIZE = {"cpu": 1024, "cuda": 16384}
LENGTH_STEP = {"cpu": 16, "cuda": 128}


class TextTransformerEncoder(TransformerEncoder):
    """Mean-pools a text transformer. Additional tensor: `tokenizer`, the bytes of its JSON."""

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        from tokenizers import Tokenizer

        super().__init__(spec, tensors)
        self.tokenizer: Any = Tokenizer.from_str(tensors["tokenizer"].numpy().tobytes().decode())
        self.width = huggingface.get_hidden_size(spec.options["config"])

    @classmethod
    def from_network(
        cls, source: str, network: nn.Module, config: dict[str, Any], tokenizer: Any
    ) -> Self:
        """Build the encoder from `network`, its `config` and a `tokenizer` that truncates."""
        text_spec = build_text_spec(tokenizer.truncation["max_length"])
        spec = EncoderSpec("text-transformer", text_spec, {"source": source, "config": config})
        tokenizer_bytes = torch.frombuffer(
            bytearray(tokenizer.to_str().encode()), dtype=torch.uint8
        )
        return cls(spec, huggingface.export_tensors(network) | {"tokenizer": tokenizer_bytes})

    def encode_batch(self, inputs: Sequence[str]) -> Tensor:
        """Encode `inputs` in buckets of similar length, to limit padding and distinct shapes."""
        sequences, step = (
            tokenize_lyrics(self.tokenizer, inputs),
            LENGTH_STEP.get(self.device.type, 64),
        )
        indices_by_length = defaultdict(list)
        for index, sequence in enumerate(sequences):
            length = min(step * -(-len(sequence) // step), self.tokenizer.truncation["max_length"])
            indices_by_length[length].append(index)
        vectors: dict[int, Tensor] = {}
        for length, indices in indices_by_length.items():
            batch_size = max(1, TOKEN_BATCH_SIZE.get(self.device.type, 4096) // length)
            for batch_indices in batched(indices, batch_size):
                batch = [sequences[index] for index in batch_indices]
                batch += batch[:1] * (
                    pad_row_count(len(batch_indices), self.device) - len(batch_indices)
                )
                with self.create_autocast():
                    means = huggingface.compute_mean_state(self.network, batch, length)
                vectors.update(zip(batch_indices, means, strict=False))
        return torch.stack([vectors[index] for index in range(len(sequences))])


def build_text_spec(max_tokens: int) -> TextSpec:
    """Return a spec with enough characters to yield `max_tokens` tokens."""
    return TextSpec(CHARACTERS_PER_TOKEN * max_tokens)


def load_pretrained_tokenizer(name: str, max_tokens: int) -> Any:
    """Load the tokenizer of the model `name`, without padding and truncating to `max_tokens`."""
    with huggingface.translate_load_errors(name) as transformers:
        wrapper = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        tokenizer = wrapper.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(max_tokens, wrapper.model_max_length))
    return tokenizer


def tokenize_lyrics(tokenizer: Any, lyrics: Sequence[str]) -> list[list[int]]:
    """Return each text's token ids. Line breaks become commas, since most tokenizers drop them."""
    encodings = tokenizer.encode_batch_fast([text.replace("\n", ", ") for text in lyrics])
    return [encoding.ids or [0] for encoding in encodings]
