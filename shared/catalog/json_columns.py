"""Cached conversion between tuples and the JSON stored in text columns."""

import functools
import json
from typing import Any

import pydantic_core

from genretag.shared.result import ContextCounts

encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode_scores(scores: dict[str, float]) -> str:
    """Serialize `scores` as a JSON object, several times faster than `encode_json`."""
    return pydantic_core.to_json(scores).decode()


def decode_scores(text: str) -> dict[str, float]:
    """Parse the value of `encode_scores`."""
    scores: dict[str, float] = pydantic_core.from_json(text)
    return scores


@functools.lru_cache(maxsize=4096)
def encode_labels(labels: tuple[str, ...]) -> str | None:
    """Serialize `labels` as a JSON list, or as NULL if there are none."""
    return json.dumps(labels, ensure_ascii=False) if labels else None


@functools.lru_cache(maxsize=4096)
def decode_list(text: str | None) -> tuple[Any, ...]:
    """Parse a JSON list. NULL gives an empty tuple."""
    return tuple(json.loads(text)) if text else ()


@functools.lru_cache(maxsize=4096)
def encode_context(counts: ContextCounts | None) -> str | None:
    """Serialize `counts` as a JSON object, or as NULL."""
    return encode_json(counts._asdict()) if counts else None


@functools.lru_cache(maxsize=4096)
def decode_context(text: str | None) -> ContextCounts | None:
    """Parse the value of `encode_context`."""
    return ContextCounts(**json.loads(text)) if text else None
