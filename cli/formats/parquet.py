"""Parquet output, with list columns and a map of scores."""

import sys
from collections.abc import Iterable
from itertools import batched

from genretag.shared.errors import GenretagError
from genretag.shared.result import ContextCounts, Result

ROW_BATCH_SIZE = 20_000


def write_parquet(results: Iterable[Result]) -> None:
    """Write one row group per `ROW_BATCH_SIZE` results. Standard output must not be a terminal."""
    import pyarrow.parquet  # slow to import

    if sys.stdout.isatty():
        raise GenretagError("Parquet is a binary format. Redirect it to a file: `> tags.parquet`.")
    string_type = pyarrow.string()
    arrow_types: dict[type, object] = {
        list: pyarrow.list_(string_type),
        int: pyarrow.int64(),
        dict: pyarrow.map_(string_type, pyarrow.float64()),
    }
    prototype = Result("", "pending", scores={}, label_revision=0, raw_scores={}).as_dict()
    types = {name: arrow_types.get(type(value), string_type) for name, value in prototype.items()}
    types["context"] = pyarrow.struct((name, pyarrow.int64()) for name in ContextCounts._fields)
    schema = pyarrow.schema(types)
    with pyarrow.parquet.ParquetWriter(sys.stdout.buffer, schema) as writer:
        for batch in batched(map(Result.as_dict, results), ROW_BATCH_SIZE):
            writer.write_table(pyarrow.Table.from_pylist(list(batch), schema))
