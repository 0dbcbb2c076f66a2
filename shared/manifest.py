"""The types of a model version: its manifest, and the files whose hashes the manifest lists."""

import functools
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from genretag.shared.preprocessing_specs import PreprocessingSpec
from genretag.shared.song import InputKind

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MODEL_FORMAT = 3
CONTEXT_MODALITY = "context"
"""The key of the thresholds for scores after context, whatever the song's inputs."""

MODALITIES: dict[str, tuple[InputKind, ...]] = {
    "audio": ("audio",),
    "lyrics": ("lyrics",),
    "both": ("audio", "lyrics"),
}
"""The input combinations that a song can be scored from. Each has a calibration and thresholds."""


# Fields of the manifest's dataclasses whose JSON key differs from their name. The keys determine a
# version's digest and `Encoder.identity`, so they cannot change.
_JSON_KEYS = {
    "preprocessing": "preparation",
    "max_character_ngram": "most_characters",
    "max_word_ngram": "most_words",
    "max_word_length": "longest_word",
}


def _get_json_key(field_name: str) -> str:
    return _JSON_KEYS.get(field_name, field_name)


@dataclass(frozen=True)
class EncoderSpec:
    """The configuration of an encoder. `kind` is a key of `encoders.ENCODERS`."""

    kind: str
    preprocessing: PreprocessingSpec
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class DecisionRule:
    """The thresholds and constraints that convert scores to genres."""

    thresholds: dict[str, list[float]]
    """Keyed by modality, in the order of `Manifest.genres`."""
    floor: float
    """The minimum score of the top-ranked genre. In a one-vs-rest model, a lower score is a
    negative, and a score between `floor` and the threshold is undecided."""
    exclusive: bool
    """Whether a song has exactly one genre."""
    parents: list[int | None] = field(default_factory=list)
    """For each genre, the index of its parent in `Manifest.genres`, or None."""


@dataclass(frozen=True)
class Specialist:
    """A model for the songs of one language. `format_head_name` gives the name of its head."""

    encoders: list[str]
    decision: DecisionRule


@dataclass(frozen=True)
class ContextWeights:
    """The parameters of `postprocessing.context.adjust_scores`."""

    songs: float
    """The number of siblings at which their scores have half of their full effect."""
    labels: float
    """The number of siblings' labels that a song's scores are worth."""
    album: float
    """The additional weight of a sibling on the same album."""
    own: float
    """The change in the weight of a song's own log-odds, given many siblings."""
    siblings: float
    """The weight of the siblings' mean log-odds."""
    bias: float
    deviation: float
    """Given labels, the weight of a song's difference from its siblings' mean."""
    sharpness: float
    """Given labels, the additional scale of the log-odds."""
    normalize: bool = False
    """Whether a song's scores sum to 1."""


@dataclass(frozen=True)
class ContextRule:
    """How a song's siblings change its scores, and how those scores become genres."""

    weights: ContextWeights
    prior: list[float]
    """Each genre's log-odds among the training songs."""
    decision: DecisionRule


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The metadata of a model version, stored as `manifest.json`."""

    # pydantic applies this to the nested dataclasses too. A plain dict avoids importing it.
    __pydantic_config__: ClassVar = {"alias_generator": _get_json_key}

    format: int = MODEL_FORMAT
    recipe: str
    options: dict[str, Any] = field(default_factory=dict)
    """The training options."""
    created: str
    genres: list[str]
    encoders: dict[str, EncoderSpec]
    """Keyed by `PartName`, which has a language if only that specialist uses the encoder."""
    decision: DecisionRule
    specialists: dict[str, Specialist] = field(default_factory=dict)
    context: ContextRule | None = None
    scores: dict[str, float] = field(default_factory=dict)
    """Validation metrics, on artists that were held out from fitting."""
    data: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """Each file's SHA-256."""


@dataclass(frozen=True)
class ModelVersion:
    """A named manifest and, unless only the metadata was read, its files."""

    name: str
    digest: str
    """The SHA-256 of the manifest, and so of the whole version."""
    manifest: Manifest
    files: dict[str, bytes] = field(default_factory=dict, repr=False)


@functools.cache
def _get_manifest_adapter() -> "TypeAdapter[Manifest]":
    from pydantic import TypeAdapter  # imported lazily: inference must work without it

    return TypeAdapter(Manifest)


def serialize_manifest(manifest: Manifest) -> bytes:
    """Return `manifest` as JSON. A version's digest is the SHA-256 of these bytes."""
    return _get_manifest_adapter().dump_json(manifest, indent=2, by_alias=True)


def parse_manifest(data: bytes) -> Manifest:
    """Parse the JSON `data`. Raise `ValueError` if it is not a valid manifest."""
    return _get_manifest_adapter().validate_json(data)


def convert_to_json_dict(value: Manifest | EncoderSpec) -> dict[str, Any]:
    """Return `value` as nested dictionaries, with the keys of `manifest.json`."""
    return asdict(value, dict_factory=lambda items: {_get_json_key(k): v for k, v in items})
