"""A probe: a classifier, defined by its tensors, from a song's vector to a logit per genre.

Dimensions: B songs, D vector, G genres, A anchors, N tree nodes, T trees.
"""

import itertools

import torch
from torch import Tensor, nn


class Probe(nn.Module):
    """The sum of `bias` (G) and any of:

    - a linear map `weight` (D, G), after the ReLU layers `weight1`, `bias1`, `weight2`, ...;
    - a kernel machine: `anchors` (A, D), `coefficients` (A, G), `mean` and `deviation` (D), and
      `degree` for a polynomial kernel or `gamma` for a radial one, in which `unit` selects
      L2 normalization of the input;
    - a forest: `roots` (T), and for each node its `children` (N, 2), `feature`, `threshold` and
      `shares` (N, G). A leaf is its own child.
    """

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(f"_{name}_", tensor)  # nn.Module has its own `children`

    def forward(self, x: Tensor) -> Tensor:
        """Map (B, D), dense or sparse, to (B, G)."""
        tensors = {name.strip("_"): tensor for name, tensor in self.named_buffers()}
        logits = tensors["bias"].expand(len(x), -1)
        if "weight" in tensors:
            logits = logits + _multiply_weight(_apply_hidden_layers(x, tensors), tensors["weight"])
        if "anchors" in tensors:
            logits = logits + compute_kernel(x, tensors) @ tensors["coefficients"]
        if "roots" in tensors:
            logits = logits + _predict_forest(x.to_dense(), tensors).logit(eps=0.005)
        return logits


def compute_kernel(x: Tensor, tensors: dict[str, Tensor]) -> Tensor:
    """Map (B, D) to the kernel value for each anchor, (B, A)."""
    z = (x - tensors["mean"]) / tensors["deviation"]
    if "degree" in tensors:
        return (z @ tensors["anchors"].T / z.shape[1]) ** tensors["degree"]
    z = nn.functional.normalize(z) if "unit" in tensors else z
    return (-tensors["gamma"] * torch.cdist(z, tensors["anchors"]).square()).exp()


def _multiply_weight(x: Tensor, weight: Tensor) -> Tensor:
    """Return `x @ weight`, with an embedding bag for a sparse `x`: it is several times faster."""
    if not x.is_sparse:
        return x @ weight
    rows, columns = x.indices()
    offsets = torch.searchsorted(rows, torch.arange(len(x), device=x.device))
    return nn.functional.embedding_bag(
        columns, weight, offsets, mode="sum", per_sample_weights=x.values()
    )


def _apply_hidden_layers(x: Tensor, tensors: dict[str, Tensor]) -> Tensor:
    for layer in itertools.takewhile(lambda n: f"weight{n}" in tensors, itertools.count(1)):
        x = (x @ tensors[f"weight{layer}"] + tensors[f"bias{layer}"]).relu()
    return x


def _predict_forest(x: Tensor, tensors: dict[str, Tensor]) -> Tensor:
    """Return the mean over trees of the class frequencies in each song's leaf, (B, G)."""
    nodes = tensors["roots"].expand(len(x), -1)
    while True:
        goes_right = x.gather(1, tensors["feature"][nodes].long()) > tensors["threshold"][nodes]
        next_nodes = tensors["children"][nodes, goes_right.long()]
        if torch.equal(next_nodes, nodes):
            return tensors["shares"][nodes].float().mean(dim=1)
        nodes = next_nodes
