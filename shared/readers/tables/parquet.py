"""Reads Parquet tables."""

from pathlib import Path

from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables.cells import is_blank
from genretag.shared.readers.tables.column_mapping import ColumnMapping, Records

ROW_BATCH_SIZE = 256  # a row can have 100,000 characters of lyrics


def read_parquet[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield a record for each non-blank row, loading only the columns that `mapping` recognizes."""
    import pyarrow.parquet  # slow to import

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            mapping.check_mapped_columns(file.schema_arrow.names)
            mapping.record_usage(file.schema_arrow.names, {})
            header = [
                name for name in file.schema_arrow.names if mapping.count_known_columns([name])
            ]
            parse_row, file_name = mapping.build_row_parser(header), path.name
            rows = (
                row
                for batch in file.iter_batches(ROW_BATCH_SIZE, columns=header)
                for row in zip(*(batch[column].to_pylist() for column in header), strict=True)
            )
            for row_number, row in enumerate(rows, start=1):
                if not is_blank(row):
                    yield f"{file_name}, row {row_number}", parse_row(row)
    except pyarrow.ArrowException as error:
        raise GenretagError(f"the file is corrupt or not Parquet ({str(error)[:200]})") from None
