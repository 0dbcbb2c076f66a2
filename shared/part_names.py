"""Parses and formats the stored names of a model version's encoders, heads and probes."""

from dataclasses import dataclass
from typing import Self

_LANGUAGE_SEPARATOR = "-"
_ENCODER_SEPARATOR = "+"


@dataclass(frozen=True)
class PartName:
    """The name of an encoder or a head, stored as `<base>` or `<base>-<language>`."""

    base: str
    language: str | None = None
    """The language of the specialist that owns the part; None for the generalist's parts."""

    @classmethod
    def parse_name(cls, name: str) -> Self:
        """Parse a stored name. This is the inverse of `str`."""
        base, _, language = name.partition(_LANGUAGE_SEPARATOR)
        return cls(base, language or None)

    def __str__(self) -> str:
        return f"{self.base}{_LANGUAGE_SEPARATOR}{self.language}" if self.language else self.base


@dataclass(frozen=True)
class ProbeName:
    """The name of a probe, stored as the names of its encoders joined by `+`."""

    encoders: tuple[str, ...]
    """The stored names of the encoders, in the order in which their vectors are concatenated."""

    @classmethod
    def parse_name(cls, name: str) -> Self:
        """Parse a stored name. This is the inverse of `str`."""
        return cls(tuple(name.split(_ENCODER_SEPARATOR)))

    @property
    def is_joint(self) -> bool:
        """Whether the probe's input concatenates the vectors of several encoders."""
        return len(self.encoders) > 1

    def __str__(self) -> str:
        return _ENCODER_SEPARATOR.join(self.encoders)


def format_head_name(language: str | None = None) -> str:
    """Return the stored name of the head for `language`, or of the generalist's head for None."""
    return str(PartName("head", language))
