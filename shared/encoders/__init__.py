"""Encoders, which map a song's preprocessed audio or lyrics to a vector."""

from genretag.shared.encoders.audio_transformer import AudioTransformerEncoder
from genretag.shared.encoders.base import Encoder
from genretag.shared.encoders.bow_mlp import BowMlpEncoder
from genretag.shared.encoders.mfcc import MfccEncoder
from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.encoders.repetition import RepetitionEncoder
from genretag.shared.encoders.spectro_cnn import SpectroCnnEncoder
from genretag.shared.encoders.text_transformer import TextTransformerEncoder
from genretag.shared.encoders.tfidf import TfidfEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "musicnn": MusicnnEncoder,
    "ngrams": TfidfEncoder,
    "repetition": RepetitionEncoder,
    "audio-transformer": AudioTransformerEncoder,
    "text-transformer": TextTransformerEncoder,
    "spectro-cnn": SpectroCnnEncoder,
    "bow-mlp": BowMlpEncoder,
    "mfcc": MfccEncoder,
}

__all__ = ["ENCODERS", "Encoder"]
