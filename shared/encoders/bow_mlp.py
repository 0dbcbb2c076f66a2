"""Encodes lyrics as the last hidden layer of a trained BoW-MLP (Kamtue et al. 2019)."""

from collections.abc import Sequence

from torch import Tensor

from genretag.shared.encoders.vocabulary_base import VocabularyEncoder
from genretag.shared.lyrics.vectorizers import LogCountVectorizer, SparseVector
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.mlp import Mlp

HIDDEN_WIDTHS = (100, 100)


def build_bow_mlp(vocabulary_size: int, output_count: int) -> Mlp:
    """Return an untrained network with the paper's architecture."""
    return Mlp([vocabulary_size, *HIDDEN_WIDTHS], output_count, dropout=0.5)


class BowMlpEncoder(VocabularyEncoder):
    """Runs a multi-layer perceptron on log word counts.

    Additional tensors: the network's. Additional option: `word_weight`, `paper` or `log1p`.
    """

    width = HIDDEN_WIDTHS[-1]
    is_cached = True

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        vocabulary = tensors["vocabulary"].numpy()
        paper_weights = spec.options["word_weight"] == "paper"
        super().__init__(spec, tensors, LogCountVectorizer(vocabulary, paper_weights))
        self.network = build_bow_mlp(len(vocabulary), len(tensors["output.bias"])).eval()
        self.network.load_state_dict({k: v for k, v in tensors.items() if k != "vocabulary"})

    def encode_batch(self, inputs: Sequence[SparseVector]) -> Tensor:
        return self.network.compute_embedding(self.stack_vectors(inputs).to_dense())
