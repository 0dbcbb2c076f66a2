"""Builds each kind of encoder with random weights. `small` shrinks the Hugging Face models."""

import json

import tokenizers
import torch
import transformers

from genretag.shared.encoders.audio_transformer import AudioTransformerEncoder
from genretag.shared.encoders.bow_mlp import BowMlpEncoder, build_bow_mlp
from genretag.shared.encoders.mfcc import MfccEncoder
from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.encoders.repetition import RepetitionEncoder
from genretag.shared.encoders.spectro_cnn import SpectroCnnEncoder
from genretag.shared.encoders.text_transformer import TextTransformerEncoder
from genretag.shared.encoders.tfidf import TfidfEncoder
from genretag.shared.lyrics.ngrams import count_ngrams
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.musicnn import Musicnn
from genretag.shared.networks.spectro_cnn import SpectroCnn
from genretag.shared.preprocessing_specs import NgramSpec

NGRAM_SPEC = NgramSpec(max_character_ngram=4, max_word_ngram=2)
WORDS = [f"w{index}" for index in range(2000)]
NONZERO_FILTER_COUNTS = (23, 14, 3, 7, 17)  # as in the pretrained weights


@torch.no_grad()
def build_random_musicnn():
    """Return a musicnn with as many zeroed front-end filters as the pretrained one."""
    network = Musicnn().eval()
    for branch, nonzero_count in zip(network.front, NONZERO_FILTER_COUNTS, strict=True):
        branch.conv.weight[nonzero_count:] = 0
        branch.norm.weight.normal_()
    return network


def build_musicnn_encoder(small):
    return MusicnnEncoder.from_network(build_random_musicnn())


def build_dense_musicnn_encoder(small):
    """Return a musicnn encoder with no zeroed filter, as after training from scratch."""
    return MusicnnEncoder.from_network(Musicnn())


def build_spectro_cnn_encoder(small):
    return SpectroCnnEncoder.from_network(SpectroCnn(1))


def build_mfcc_encoder(small):
    return MfccEncoder.create_default()


def build_repetition_encoder(small):
    return RepetitionEncoder(EncoderSpec("repetition", NGRAM_SPEC), {})


def build_tfidf_encoder(small):
    vocabulary = torch.from_numpy(count_ngrams(WORDS, NGRAM_SPEC).hashes)
    spec = EncoderSpec(
        "ngrams", NGRAM_SPEC, {"shares": [0.5, 0.25, 0.25], "least_known": 0, "languages": []}
    )
    return TfidfEncoder(spec, {"vocabulary": vocabulary, "idf": torch.ones(len(vocabulary))})


def build_bow_mlp_encoder(small):
    vocabulary = torch.from_numpy(count_ngrams(WORDS, NgramSpec(0, 1)).hashes)
    spec = EncoderSpec(
        "bow-mlp", NgramSpec(0, 1), {"word_weight": "log1p", "least_known": 0, "languages": []}
    )
    return BowMlpEncoder(
        spec, {**build_bow_mlp(len(WORDS), 1).state_dict(), "vocabulary": vocabulary}
    )


def build_whisper_encoder(small):
    width, layer_count = (32, 1) if small else (512, 3)
    sizes = {"d_model": width, "encoder_ffn_dim": 4 * width, "encoder_layers": layer_count}
    config = transformers.WhisperConfig(
        **sizes, encoder_attention_heads=8, decoder_attention_heads=8, decoder_layers=1
    )
    network, extractor = transformers.WhisperModel(config), transformers.WhisperFeatureExtractor()
    return AudioTransformerEncoder.from_network(
        "random", network.encoder, _serialize_config(config), extractor
    )


def build_minilm_encoder(small):
    width, layer_count = (48, 1) if small else (384, 8)
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layer_count}
    return _build_text_encoder(transformers.BertConfig(vocab_size=len(WORDS), **sizes))


def build_gpt2_encoder(small):
    width, layer_count = (48, 1) if small else (768, 6)
    sizes = {"n_embd": width, "n_layer": layer_count, "activation_function": "gelu_pytorch_tanh"}
    return _build_text_encoder(
        transformers.GPT2Config(vocab_size=len(WORDS), use_cache=False, **sizes)
    )


def _build_text_encoder(config):
    word_model = tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, WORDS[0])
    tokenizer = tokenizers.Tokenizer(word_model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(256)
    network = transformers.AutoModel.from_config(config)
    return TextTransformerEncoder.from_network(
        "random", network, _serialize_config(config), tokenizer
    )


def _serialize_config(config):
    return json.loads(config.to_json_string(use_diff=False))


ENCODER_BUILDERS = {
    "musicnn": build_musicnn_encoder,
    "scratch": build_dense_musicnn_encoder,
    "spectro": build_spectro_cnn_encoder,
    "mfcc": build_mfcc_encoder,
    "repetition": build_repetition_encoder,
    "ngrams": build_tfidf_encoder,
    "bow": build_bow_mlp_encoder,
    "whisper": build_whisper_encoder,
    "minilm": build_minilm_encoder,
    "gpt2": build_gpt2_encoder,
}
