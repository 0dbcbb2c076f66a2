import html
import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from genretag.shared.lyrics.language import detect_language, normalize_language_code
from genretag.shared.lyrics.ngrams import (
    CHARACTER_NGRAM,
    KIND_MASK,
    WORD,
    WORD_NGRAM,
    count_ngrams,
    fold_accents,
)
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.lyrics.tokenization import (
    _load_newmm_segmenter,
    _segment_with_newmm,
    split_words,
)
from genretag.shared.preprocessing_specs import NgramSpec
from genretag.trainer.recipes.default import NGRAM_SPEC
from harness.deployment import read_table, write_table

NORMALIZED_LYRICS = "a canção é d'água & sal\nน้ำคำแม่"


@pytest.mark.parametrize(
    "raw_lyrics",
    [
        "A Canção é d’água & sal\r\n\r\n  น้ำคำแม่  ",
        unicodedata.normalize("NFKD", NORMALIZED_LYRICS),
        "a can\u200bção é d'água\u00a0& sal\nน\u0e4d\u0e49าคำเเม่\ufeff",
        "[ar:Someone]\n[00:12.34]a canção é d'água & sal\n[00:15.123]น้ำคำแม่",
        "[00:12.34]<00:12.34>a <00:12.90>canção é d'água & sal\nน้ำ<00:16.100>คำแม่",
        "[Verse 1: Someone]\na canção é d'água & sal\n(Refrão 2x)\nChorus:\nน้ำคำแม่",
        "Intro: Am G/B C7M\n  Am   F#m7(b5)  G\na can[Dm]ção é d'água & sal\nC | G\nน้ำคำแม่",
        "<p>a can&ccedil;&#227;o é d&amp;#39;água &amp; sal<br />น้ำคำแม่</p>",
    ],
)
def test_markup_and_encoding_variants_normalize_to_the_same_text(raw_lyrics):
    assert normalize_lyrics(raw_lyrics) == NORMALIZED_LYRICS


@pytest.mark.parametrize(
    "line", ["A bad day", "E a Bahia", "Bridge over the river", "i <3 you > all"]
)
def test_lines_that_resemble_annotations_are_preserved(line):
    assert normalize_lyrics(line) == line.lower()


@pytest.mark.parametrize(
    "text", ["[Instrumental]", "(instrumental)", "Sem letra", "♪", "เพลงบรรเลง"]
)
def test_instrumental_placeholder_normalizes_to_empty_text(text):
    assert normalize_lyrics(text) == ""


def test_thai_is_segmented_with_composed_or_decomposed_sara_am():
    for text in ("ฉันดื่มน้ำ oh baby", unicodedata.normalize("NFKC", "ฉันดื่มน้ำ oh baby")):
        assert split_words(normalize_lyrics(text)) == ["ฉัน", "ดื่ม", "น้ำ", "oh", "baby"]


@pytest.fixture(params=["nlpo3", "pythainlp"])
def segmenter(request, monkeypatch):
    """Run the test with each implementation of newmm."""
    if request.param == "nlpo3":
        pytest.importorskip("nlpo3")
    else:
        monkeypatch.setitem(sys.modules, "nlpo3", None)
    clear_segmenter_caches()
    yield
    clear_segmenter_caches()


def clear_segmenter_caches():
    _load_newmm_segmenter.cache_clear()
    _segment_with_newmm.cache_clear()


@pytest.fixture
def without_nlpo3(tmp_path):
    """Environment variables under which a subprocess cannot import nlpo3."""
    (modules := tmp_path / "modules").mkdir()
    (modules / "nlpo3.py").write_text(
        "import pathlib\n"
        f"pathlib.Path({str(tmp_path / 'import-attempted')!r}).touch()\n"
        "raise ModuleNotFoundError(name='nlpo3')\n"
    )
    paths = filter(None, [str(modules), os.environ.get("PYTHONPATH")])
    yield {"PYTHONPATH": os.pathsep.join(paths)}
    assert (tmp_path / "import-attempted").exists()


def test_scores_are_the_same_without_nlpo3(deployment, sample_directory, without_nlpo3):
    rows = read_table(sample_directory / "train.csv")
    lyrics = [row["lyrics"] for row in rows if row["language"] == "th"]
    lyrics += ["".join(text.split()) for text in lyrics]  # longer than one window
    songs = [{"id": index, "lyrics": text} for index, text in enumerate(lyrics)]
    table = write_table(deployment.home / "thai.csv", songs)
    deployment.configure(decoders=1)
    expected = deployment.read_results("tag", table)
    deployment.environment |= without_nlpo3
    actual = deployment.read_results("tag", table)
    assert len(expected) == 24
    for song_id, result in expected.items():
        assert max(result["scores"].values()) > 0.3
        assert actual[song_id]["scores"] == pytest.approx(result["scores"], abs=1e-4)


def test_pythainlp_creates_nothing_in_the_home_directory(tmp_path, without_nlpo3):
    (home := tmp_path / "user").mkdir()
    code = "from genretag.shared.lyrics.tokenization import split_words\n"
    code += "print(*split_words('ฉันดื่มน้ำ'))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=without_nlpo3 | {"HOME": str(home)}, encoding="utf-8"
    )
    assert output.split() == ["ฉัน", "ดื่ม", "น้ำ"]
    assert list(home.iterdir()) == []


@pytest.mark.usefixtures("segmenter")
@pytest.mark.parametrize("unit", ["ด้านหน้า", "สารกรม", "ฮ"])
def test_segmenting_a_long_thai_repetition_is_lossless(unit):
    assert "".join(split_words(unit * 3000)) == unit * 3000


@pytest.mark.usefixtures("segmenter")
def test_windowed_segmentation_matches_pythainlp(monkeypatch):
    monkeypatch.setenv("PYTHAINLP_READ_ONLY", "1")
    from pythainlp.tokenize import newmm

    text = "ฝนตกลงทุ่งนาอ้ายยังรอน้องกลับมาบ้านเราคิดถึงความรักที่เคยมีให้กันทุกคืนวัน" * 9
    assert split_words(text) == newmm.segment(text)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("ฝนตกลงทุ่งนา oh baby อ้ายยังรอน้อง", "th"),
        ("a porteira velha range de saudade, minha viola conhece o caminho", "pt"),
        ("la puerta vieja suena y mi guitarra conoce el camino", "es"),
        ("iron gates are buckling in the storm", "en"),
        ("a porteira velha range de saudade, minha viola conhece o caminho\n" * 9, "pt"),
        # The snippets are all "na na", so the longer sample decides.
        (f"{'na ' * 20}minha viola conhece o caminho da saudade ".join(["", "", "", "", ""]), "pt"),
        ("la la", None),
    ],
)
def test_language_is_detected(text, language):
    assert detect_language(text) == language


def test_language_names_normalize_to_iso_codes():
    names = ["pt-BR", "ＰＯＲ.", "Português (Brasil)", "TH", "ไทย", "und", ""]
    assert list(map(normalize_language_code, names)) == ["pt", "pt", "pt", "th", "th", None, None]


def test_ngram_counts_match_scikit_learn():
    text = "the rain the road and the rain again ฝน ตก"
    hashes, counts = count_ngrams(text.split(), NgramSpec(max_character_ngram=4, max_word_ngram=2))
    for kind, analyzer, n in (
        (CHARACTER_NGRAM, "char_wb", (2, 4)),
        (WORD, "word", (1, 1)),
        (WORD_NGRAM, "word", (2, 2)),
    ):
        expected = CountVectorizer(analyzer=analyzer, ngram_range=n).fit_transform([text]).data
        assert sorted(counts[hashes & KIND_MASK == kind]) == sorted(expected)


def test_accent_folding_changes_only_latin_letters():
    assert fold_accents("você é a canção à noite น้ำ й") == "voce e a cancao a noite น้ำ й"


def test_accents_affect_ngrams_only_in_a_spec_without_folding():
    for spec, is_equal in (NgramSpec(4, 2), False), (NGRAM_SPEC, True):
        accented, plain = (count_ngrams(text.split(), spec) for text in ("você não", "voce nao"))
        assert (accented.hashes.tolist() == plain.hashes.tolist()) == is_equal


@pytest.mark.parametrize("words", [["a"], ["..."]])
def test_single_token_lyrics_yield_ngrams(words):
    assert count_ngrams(words, NgramSpec(max_character_ngram=4, max_word_ngram=2)).counts.sum() >= 3


WORD_LISTS = st.lists(
    st.sampled_from("coração d'água r&b love น้ำ คำ แม่ ทุ่ง não 1999".split()), min_size=1
)
ANNOTATIONS = st.sampled_from(
    ["", "", "[Chorus: Someone]", "Am  G/B  C7", "(Refrão)", "[ti:Title]"]
)
LINE_TRANSFORMS = [
    str.upper,
    html.escape,
    lambda line: unicodedata.normalize("NFKD", line),
    lambda line: "\u200b".join(line.split(" ")).replace("\u200b", "\u200b \u00a0"),
    lambda line: f"[01:02.345]<01:02.35>{line}  ",
]


@given(
    lines=st.lists(
        st.tuples(WORD_LISTS.map(" ".join), ANNOTATIONS, st.sets(st.integers(0, 4))), min_size=1
    ),
    line_ending=st.sampled_from(["\n", "\r\n", "\n\n", "<br>", "\r"]),
)
def test_any_combination_of_variants_normalizes_to_the_same_text(lines, line_ending):
    raw_lyrics = []
    for line, annotation, transform_indices in lines:
        for index in sorted(transform_indices):
            line = LINE_TRANSFORMS[index](line)
        raw_lyrics += [annotation, line]
    assert normalize_lyrics(line_ending.join(raw_lyrics)) == "\n".join(line for line, _, _ in lines)


@given(st.text())
def test_any_text_normalizes_to_trimmed_lines_with_positive_ngram_counts(text):
    normalized = normalize_lyrics(text)
    assert all(line == line.strip() != "" for line in normalized.splitlines())
    counts = count_ngrams(split_words(normalized), NgramSpec(4, 2)).counts
    assert (counts > 0).all()
