"""Encoding detection for files and tags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genretag.shared.readers.encoding import (
    AmbiguousEncodingError,
    TagText,
    decode_tags,
    decode_text,
    open_text,
)

TEXTS = [
    ("ฝนตกลงทุ่งนาอ้ายยังรอน้อง", "cp874"),
    ("Ô Forró", "cp1252"),
    ("Forró", "cp850"),
    ("São João, coração, Axé e Música Gaúcha", "cp850"),
    ("São João, coração, Axé e Música Gaúcha", "mac-roman"),
    ("“Hi”said", "cp1252"),
    ("it costs£5, hola¡ Ærø, coração", "cp1252"),
    ("it’s late——— go\xa0\xa0\xa0\xa0home", "cp1252"),
    ("Паром ушёл, а я остался на берегу", "cp1251"),
    ("我在山下等你回家，月亮照着小路", "gbk"),
    ("我在山下等你回家，月亮照著門前的小路", "big5"),
    ("川の流れを見ながら君を待っている", "cp932"),
    ("나는 오늘도 강가에서 너를 기다린다", "cp949"),
]


@pytest.mark.parametrize(("text", "legacy_encoding"), TEXTS)
def test_encoding_is_detected(text, legacy_encoding):
    for encoding in legacy_encoding, "utf-8", "utf-8-sig", "utf-16":
        assert decode_text(text.encode(encoding)) == text


def test_sparse_thai_is_detected_after_a_long_ascii_prefix(tmp_path):
    text = "1,the same old song\n" * 100_000 + "2,ลูกทุ่ง\n"
    (path := tmp_path / "songs.csv").write_bytes(text.encode("cp874"))
    with open_text(path) as file:
        assert file.read() == text


def test_explicit_encoding_applies_only_to_text_that_is_not_unicode():
    for encoding in "cp850", "utf-8", "utf-16":
        assert decode_text("São João".encode(encoding), encoding="cp850") == "São João"
    values = [TagText("Łódź".encode("cp1250").decode("latin-1"), True), TagText("São João")]
    assert decode_tags(values, encoding="cp1250") == ["Łódź", "São João"]


def test_ambiguous_text_requires_an_explicit_encoding():
    with pytest.raises(AmbiguousEncodingError, match="--encoding"):
        decode_text("摇滚".encode("gbk"))
    assert decode_text("摇滚".encode("gbk"), encoding="gbk") == "摇滚"


WORDS = st.sampled_from("Forró NAÇÃO é Ô Björk þýðing ¡Olé! «É» ลูกทุ่ง Рок 流行 rock".split())


@given(st.lists(WORDS, min_size=1).map(" ".join))
def test_unicode_text_is_unchanged(text):
    assert decode_text(text.encode()) == text
    assert decode_tags([TagText(text)]) == [text]


@given(st.binary(max_size=40))
def test_any_bytes_decode_with_an_explicit_encoding(data):
    assert len(decode_text(data, encoding="cp850")) <= len(data)
