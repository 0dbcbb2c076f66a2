"""Reads JSON Lines tables."""

import json
from pathlib import Path

from genretag.shared.readers.encoding import open_text, read_lines
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.tables.column_mapping import ColumnMapping, Records
from genretag.shared.readers.tables.objects import Objects, parse_objects

_decode_json = json.JSONDecoder(strict=False).decode
_NOT_AN_OBJECT_ERROR = RecordError("the line is not a single JSON object")


def read_json_lines[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield a record for each non-blank line. The keys of each object are its own header."""
    return parse_objects(lambda: _read_objects(path, mapping.options.encoding), mapping)


def _read_objects(path: Path, encoding: str | None) -> Objects:
    file_name = path.name
    with open_text(path, encoding=encoding) as file:
        for line_number, line in enumerate(read_lines(file), start=1):
            try:
                row = _decode_json(line) if line.strip() else {}
            except (ValueError, RecursionError):
                row = None
            location = f"{file_name}, line {line_number}"
            yield location, row if isinstance(row, dict) else _NOT_AN_OBJECT_ERROR
