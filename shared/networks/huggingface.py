"""Loads Hugging Face models by name for training, and rebuilds them from a version's tensors."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from genretag.shared.devices import allocate_host_buffer
from genretag.shared.errors import GenretagError

_LOAD_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ImportError,
    RuntimeError,
)
_IGNORED_CONFIG_KEYS = ("_name_or_path", "transformers_version", "auto_map", "dtype")


def import_transformers() -> Any:
    """Import and return `transformers`, with its warnings and progress bars disabled."""
    import transformers  # imported lazily: it takes seconds, and most versions do not need it

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def translate_load_errors(name: str) -> Iterator[Any]:
    """Yield `transformers`, and convert errors in loading the model `name` to `GenretagError`."""
    try:
        yield import_transformers()
    except _LOAD_ERRORS as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise GenretagError(
            f"Can't use the Hugging Face model {name!r}: {cause} Specify the name or directory "
            "of a model for this input that does not require `trust_remote_code`."
        ) from error


def load_pretrained(
    name: str, depth: float = 1, **config_overrides: Any
) -> tuple[nn.Module, dict[str, Any]]:
    """Return the encoder of `name`, truncated to `depth` (a fraction of layers), and its config."""
    with translate_load_errors(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(
            name, trust_remote_code=False, **config_overrides
        )
        config.num_hidden_layers = max(1, round(depth * config.num_hidden_layers))
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        model = transformers.AutoModel.from_pretrained(
            name, config=config, dtype=torch.float32, trust_remote_code=False
        )
    config_dict = json.loads(config.to_json_string(use_diff=False))
    stored_config = {
        key: value for key, value in config_dict.items() if key not in _IGNORED_CONFIG_KEYS
    }
    return _get_encoder(model), stored_config


def get_hidden_size(config: dict[str, Any]) -> int:
    """Return the hidden size of the model that `config` describes."""
    return int(import_transformers().AutoConfig.for_model(**config).hidden_size)


def export_tensors(encoder: nn.Module) -> dict[str, Tensor]:
    """Return the parameters of `encoder` in float16, to halve their size, and its buffers."""
    weights = {name: weight.detach().half().cpu() for name, weight in encoder.named_parameters()}
    return weights | {name: buffer.cpu().clone() for name, buffer in encoder.named_buffers()}


def rebuild_network(config: dict[str, Any], tensors: dict[str, Tensor]) -> nn.Module:
    """Build the encoder that `config` describes, from the output of `export_tensors`."""
    transformers = import_transformers()
    with torch.device("meta"):  # skips weight initialization
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config))
    encoder = _get_encoder(model).to_empty(device="cpu").requires_grad_(False)
    for name, tensor in (*encoder.named_parameters(), *encoder.named_buffers()):
        tensor.copy_(tensors[name])
    return encoder.eval()


def compute_mean_state(
    encoder: nn.Module, sequences: Sequence[Sequence[int]], length: int = 0
) -> Tensor:
    """Return the mean of the last hidden states over the tokens of each of `sequences`.

    Sequences are padded to `length`, by default the longest one's. Padding is masked.
    """
    device, length = next(encoder.parameters()).device, length or max(map(len, sequences))
    padded = allocate_host_buffer(device, (2, len(sequences), length), torch.long).zero_()
    for sequence, token_ids, is_token in zip(sequences, *padded.numpy(), strict=True):
        token_ids[: len(sequence)], is_token[: len(sequence)] = sequence, 1
    ids, mask = padded.to(device, non_blocking=True)
    states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
    means: Tensor = (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
    return means


def _get_encoder(model: Any) -> nn.Module:
    encoder: nn.Module = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder
