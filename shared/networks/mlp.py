"""The multi-layer perceptron of BoW-MLP, and of the combined and DistilGPT2 classifiers."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


class Mlp(nn.Module):
    """Fully connected ReLU layers with dropout, and a linear output layer."""

    def __init__(self, widths: Sequence[int], output_count: int, dropout: float) -> None:
        """`widths` are those of the input and of each hidden layer."""
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(widths[-1], output_count)

    def compute_embedding(self, x: Tensor) -> Tensor:
        """Return the activations of the last hidden layer."""
        for layer in self.hidden:
            x = self.dropout(layer(x).relu())
        return x

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.output(self.compute_embedding(x))
        return logits
