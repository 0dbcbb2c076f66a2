"""The base class of encoders that run a Hugging Face model."""

from typing import Self

import torch
from torch import Tensor, nn

from genretag.shared.devices import supports_int8
from genretag.shared.encoders.base import Encoder
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks import huggingface
from genretag.shared.networks.quantization import quantize_layer


class TransformerEncoder(Encoder):
    """Holds a rebuilt Hugging Face model. Tensors: the model's. Options: `source`, `config`."""

    is_cached = True
    half_dtype: torch.dtype | None = torch.bfloat16  # some models overflow in float16

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        self.network = self.build_network(tensors)

    def build_network(self, tensors: dict[str, Tensor]) -> nn.Module:
        """Return the float32 network with the weights `tensors`."""
        return huggingface.rebuild_network(self.spec.options["config"], tensors)

    def prepare_for_inference(self, device: torch.device) -> Self:
        """Also replace the network's layers with the fastest equivalents on `device`."""
        super().prepare_for_inference(device)
        for parent in list(self.network.modules()):
            for name, layer in parent.named_children():
                setattr(parent, name, self._optimize_layer(layer))
        return self

    def _optimize_layer(self, layer: nn.Module) -> nn.Module:
        transformers = huggingface.import_transformers()
        if isinstance(layer, transformers.activations.NewGELUActivation):
            return nn.GELU()  # one kernel instead of eight; the functions differ by under 0.0005
        if isinstance(layer, transformers.Conv1D):  # GPT-2's linear layer, stored transposed
            linear = nn.Linear(layer.nx, layer.nf, device="meta")
            linear.weight = nn.Parameter(layer.weight.T, requires_grad=False)
            linear.bias = layer.bias
            layer = linear
        if self.half_dtype:  # autocast would cast the weights for each batch
            return layer.to(self.half_dtype) if isinstance(layer, nn.Linear) else layer
        return quantize_layer(layer) if supports_int8(self.device) else layer
