"""The classification head, which maps the encoders' vectors to calibrated scores.

Dimensions: B songs, P probes, G genres, M modalities (audio, lyrics, both).
"""

from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from genretag.shared.networks.probe import Probe

CALIBRATION_KEYS = ("mix", "bias", "rivalry", "offset")
"""The safetensors key of each field of `Calibration`, in field order."""


class Calibration(NamedTuple):
    """Combines the probes' logits into calibrated log-odds.

    A genre's evidence is the weighted sum of its logits, plus `bias`. Its log-odds are its
    evidence, minus `competition` times the log-sum-exp of the other genres' evidence, plus
    `offset`. A `competition` of 0 gives independent genres; 1, with no offset, gives a softmax.
    """

    probe_weights: Tensor  # (..., P, G)
    bias: Tensor  # (..., G)
    competition: Tensor  # (..., 1)
    offset: Tensor  # (..., G)

    def compute_log_odds(self, logits: Tensor) -> Tensor:
        """Map the probes' `logits`, (B, P, G), to calibrated log-odds, (B, G)."""
        evidence = (logits * self.probe_weights).sum(dim=1) + self.bias
        return evidence - self.competition * _compute_logsumexp_of_others(evidence) + self.offset


def _compute_logsumexp_of_others(evidence: Tensor) -> Tensor:
    """Return, for each genre, the log-sum-exp of the other genres' `evidence`."""
    if evidence.shape[1] == 1:
        return torch.zeros_like(evidence)
    # Subtracting a genre from the total is accurate for every genre but the top one.
    top_evidence, top_genre = evidence.detach().max(dim=1, keepdim=True)
    terms = (evidence - top_evidence).exp()
    others = (terms.sum(dim=1, keepdim=True) - terms).clamp(min=0.5).log() + top_evidence
    without_top = evidence.scatter(1, top_genre, -1e4).logsumexp(dim=1, keepdim=True)
    return others.scatter(1, top_genre, without_top)


class Head(nn.Module):
    """The probes, and a `Calibration` for each modality.

    Tensors: each probe's, as `<probe>.<tensor>`, where `<probe>` is a `ProbeName`; and
    `CALIBRATION_KEYS`, each with a first dimension of M.
    """

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.tensors = tensors
        tensors_by_probe: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            probe, _, name = key.rpartition(".")
            tensors_by_probe.setdefault(probe, {})[name] = tensor
        for name, tensor in tensors_by_probe.pop("").items():
            self.register_buffer(name, tensor)
        self.probes = nn.ModuleDict(
            {probe: Probe(tensors_by_probe[probe]) for probe in sorted(tensors_by_probe)}
        )

    @property
    def serialized_tensors(self) -> bytes:
        """The tensors, in the safetensors format."""
        return safetensors.torch.save(self.tensors)

    def forward(
        self, probe_inputs: dict[str, tuple[list[int], Tensor]], modality_indices: list[int]
    ) -> Tensor:
        """Return scores, (B, G). `probe_inputs` has each probe's row indices and vectors."""
        calibration = Calibration(
            *(self.get_buffer(key)[modality_indices] for key in CALIBRATION_KEYS)
        )
        logits = torch.zeros_like(calibration.probe_weights)
        for probe_index, (name, probe) in enumerate(self.probes.items()):
            if name in probe_inputs:
                rows, x = probe_inputs[name]
                logits[rows, probe_index] = probe(x)
        return calibration.compute_log_odds(logits).sigmoid()
