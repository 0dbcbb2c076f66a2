"""Parquet and xlsx tables, size limits, and equivalence of all table formats."""

import csv
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genretag.shared.csv_escaping import escape_cell, unescape_cell
from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables import dispatch, xlsx
from tests.shared.readers.table_files import (
    BRAZILIAN_ROWS,
    HEADER,
    THAI_ROWS,
    assert_table_contains,
    format_csv,
    read_with_errors,
    write_text_file,
)


def write_xlsx(path, *sheets):
    workbook = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet(f"S{index}")
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type in ("f", "e")):
            cell.data_type = "s"
    workbook.save(path)
    return path


def write_parquet(path, header, rows):
    pyarrow.parquet.write_table(
        pyarrow.table(dict(zip(header, zip(*rows, strict=True), strict=True))), path
    )
    return path


@pytest.mark.parametrize("rows", [THAI_ROWS, BRAZILIAN_ROWS])
def test_xlsx_skips_titles_blank_rows_and_unrelated_sheets(tmp_path, rows):
    header = ["Track ID", "PATH", "Artista", "Genre", "Letra"]
    notes = [["id", "what"], [1, "not a song"]]
    sheets = notes, [["Catálogo"], [], header, rows[0], [None, " "]], [header, rows[1]]
    assert_table_contains(write_xlsx(tmp_path / "t.XLSX", *sheets), rows)


def test_xlsx_numbers_are_read_as_displayed(tmp_path):
    path = write_xlsx(
        tmp_path / "t.xlsx", [["id", "title"], [7, 1999], [8.0, "a_x000D_\nb"], [1e17]]
    )
    workbook = openpyxl.load_workbook(path)
    workbook["S0"]["A2"].number_format = "00000"
    workbook.save(path)
    songs, (error,) = read_with_errors(path)
    assert [(song.id, song.title) for song in songs] == [("00007", "1999"), ("8", "a\nb")]
    assert error.startswith("t.xlsx, sheet S0, row 4: a spreadsheet rounded the id")


def test_parquet_typed_columns_are_converted_to_text(tmp_path):
    assert_table_contains(write_parquet(tmp_path / "t.parquet", HEADER, THAI_ROWS), THAI_ROWS)
    rows = [[1.0, ["Samba", "MPB"], b"Ana", [0.5]], [None] * 4, [1.0, None, None, None]]
    songs, errors = read_with_errors(
        write_parquet(tmp_path / "t.parquet", ["ID", "genre", "artist", "x"], rows)
    )
    assert [(song.id, song.labels, song.artist) for song in songs] == [
        ("1", ("Samba", "MPB"), "Ana")
    ]
    assert errors == ["t.parquet, row 3: duplicate id '1'; only its first occurrence is kept"]


def test_legacy_encoding_is_detected_after_a_long_ascii_prefix(tmp_path):
    rows = [["id", "lyrics"], *([i, "la " * 400] for i in range(1200)), ["x", THAI_ROWS[0][4]]]
    assert (
        read_with_errors(write_text_file(tmp_path / "t.csv", format_csv(rows), "cp874"))[0][
            -1
        ].lyrics
        == THAI_ROWS[0][4]
    )


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.xls"])
def test_content_that_does_not_match_the_suffix_is_rejected(tmp_path, name):
    with pytest.raises(GenretagError, match=r"corrupt|save it as"):
        read_with_errors(write_text_file(tmp_path / name, "id,audio\n1,a.mp3\n"))


def test_input_that_exceeds_a_limit_is_rejected(tmp_path, monkeypatch):
    rows = [["id", "artist", "genres"], [1, "a" * 4001, ""], [2, "", "g" * 201]]
    rows.append([3, "", ";".join(map(str, range(101)))])
    songs, errors = read_with_errors(write_text_file(tmp_path / "t.csv", format_csv(rows)))
    assert (songs, len(errors)) == ([], 3)
    monkeypatch.setattr(xlsx, "MAX_UNCOMPRESSED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2 * 10**6))
    with pytest.raises(GenretagError, match="uncompressed size exceeds"):
        read_with_errors(tmp_path / "bomb.xlsx")
    monkeypatch.setattr(dispatch, "MAX_TABLE_BYTES", 10)
    with pytest.raises(GenretagError, match="split it"):
        read_with_errors(tmp_path / "t.csv")


CELLS = st.one_of(
    st.sampled_from(["NA", "null", "007", "1e5", "=1+1", "#N/A", '"', "id"]),
    st.text("aã ก่,;|\t\n\"'=\\", max_size=12).map(str.strip),
)


@settings(max_examples=60)
@given(
    cells=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=5),
    order=st.permutations(range(4)),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
    preamble=st.lists(st.sampled_from([[], ["Catálogo 2026"], ["", ""]]), max_size=3),
)
def test_cells_round_trip_through_every_format(
    tmp_path_factory, cells, order, delimiter, encoding, preamble
):
    directory = tmp_path_factory.mktemp("tables")
    expected = [[f"00{i}", *row] for i, row in enumerate(cells)]
    header, *rows = (
        [row[i] for i in order] for row in (["ID", "Artist", "title", "letra"], *expected)
    )
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    for path in (
        write_text_file(
            directory / "t.csv", format_csv([*preamble, header, *rows], delimiter), encoding
        ),
        write_text_file(directory / "t.jsonl", lines),
        write_parquet(directory / "t.parquet", header, rows),
        write_xlsx(directory / "t.xlsx", [*preamble, header, *rows]),
    ):
        songs, errors = read_with_errors(path)
        actual = [
            [song.id, song.artist or "", song.title or "", song.lyrics or ""] for song in songs
        ]
        assert (actual, errors) == (expected, []), path.name


@given(st.text("a=+-@';,\t\n\r \"", max_size=10))
def test_escaped_cell_is_not_a_formula_under_any_delimiter(text):
    assert unescape_cell(escape_cell(text)) == text
    line = format_csv([["x", escape_cell(text)]])
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(line.splitlines(), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
