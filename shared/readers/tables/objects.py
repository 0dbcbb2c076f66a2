"""Parses formats in which each row names its own columns, such as JSON Lines and XML."""

import functools
from collections.abc import Callable, Mapping

from genretag.shared.errors import GenretagError
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.tables.cells import is_blank
from genretag.shared.readers.tables.column_mapping import ColumnMapping, Records

type Objects = Records[Mapping[str, object]]

MAX_CACHED_HEADERS = 1024
MAX_LISTED_KEYS = 100


def parse_objects[T](read_objects: Callable[[], Objects], mapping: ColumnMapping[T]) -> Records[T]:
    """Yield a record for each non-blank object. `read_objects` starts a new pass over the file."""
    if mapping.options.columns:
        mapping.check_mapped_columns(_list_keys(read_objects(), mapping))
    get_row_parser = functools.lru_cache(MAX_CACHED_HEADERS)(mapping.build_row_parser)
    for location, row in read_objects():
        try:
            if isinstance(row, RecordError):
                yield location, row
            elif not is_blank(row.values()):
                yield location, get_row_parser(tuple(row))(list(row.values()))
        except GenretagError as error:
            yield location, RecordError(str(error))
        except RecursionError:
            yield location, RecordError("a value is nested too deeply")


def _list_keys(objects: Objects, mapping: ColumnMapping[object]) -> list[str]:
    """Return the keys of the first `objects`, reading until every mapped column has occurred."""
    keys: dict[str, None] = {}
    for _, row in objects:
        if isinstance(row, RecordError) or row.keys() <= keys.keys():
            continue
        for key in row:
            if len(keys) < MAX_LISTED_KEYS or mapping.count_known_columns([key]):
                keys[key] = None
        if not mapping.list_missing_columns([*keys]):
            break
    return [*keys]
