"""JSON Lines output."""

import json
import sys
from collections.abc import Iterable

from genretag.shared.result import Result

encode_json = json.JSONEncoder(ensure_ascii=False).encode


def write_jsonl(results: Iterable[Result]) -> None:
    """Write each result as one JSON object per line."""
    for result in results:
        sys.stdout.write(encode_json(result.as_dict()) + "\n")
