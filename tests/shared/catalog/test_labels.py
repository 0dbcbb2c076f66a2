"""Genre spellings, aliases, parents and corrections, and how they are exported."""

import json
from dataclasses import replace

import pytest
from sqlalchemy import text

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.import_options import ImportCounts
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.label_edits import replace_taxonomy
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import read_songs
from genretag.shared.catalog.statistics import count_genres
from genretag.shared.errors import GenretagError
from genretag.shared.readers.taxonomy_file import read_taxonomy_file
from genretag.shared.result import FailureCode
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.shared.taxonomy import Taxonomy
from genretag.trainer.evaluation.evaluator import tag_songs
from tests.shared.catalog.editing import save_correction
from tests.shared.catalog.fake_worker import tag_waiting_songs
from tests.trainer.synthetic_songs import remove_audio, train_version

TAXONOMY_CSV = "Genre;Aliases;Parent\nLukthung;ลูกทุ่ง, luk thung;Thai\nThai;;Asian\nThai Rock;;thai\n"


def write_taxonomy(directory, content, encoding="utf-8"):
    path = directory / "genres.csv"
    path.write_bytes(content.encode(encoding))
    return path


def read_labels(catalog):
    return [result.labels for result in read_results(catalog)]


def build_labelled_songs(*label_sets):
    return [Song(str(i), lyrics="x", labels=labels) for i, labels in enumerate(label_sets)]


def test_spellings_are_merged_and_a_taxonomy_can_be_loaded_and_removed(catalog, tmp_path):
    songs = build_labelled_songs(
        ("hip-hop",), ("Hip Hop", "ลูกทุ่ง"), ("Hip Hop",), ("LUK THUNG", "Thai Rock")
    )
    import_songs(catalog, songs)
    without_taxonomy = [("Hip Hop",), ("Hip Hop", "ลูกทุ่ง"), ("Hip Hop",), ("LUK THUNG", "Thai Rock")]
    assert read_labels(catalog) == without_taxonomy
    listed_genres = read_taxonomy_file(write_taxonomy(tmp_path, TAXONOMY_CSV, "cp874"))
    assert replace_taxonomy(catalog, listed_genres) == 2
    assert read_labels(catalog)[1::2] == [
        ("Hip Hop", "Lukthung", "Thai", "Asian"),
        ("Lukthung", "Thai Rock", "Thai", "Asian"),
    ]
    assert import_songs(catalog, songs) == ImportCounts(unchanged=4)
    replace_taxonomy(catalog, {})
    assert read_labels(catalog) == without_taxonomy


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,x,\nB,X,", "line 3: 'X' already maps to 'A'"),
        ("A,,B\nB,,a", "cycle in column `parent`: A, B, A"),
        ("A,,B\nA,,C", "already has the parent"),
        (",x,", "line 2: a row requires exactly one genre"),
    ],
)
def test_inconsistent_taxonomy_is_rejected(tmp_path, rows, message):
    with pytest.raises(GenretagError, match=message):
        read_taxonomy_file(write_taxonomy(tmp_path, f"genre,aliases,parent\n{rows}\n"))


def test_model_predicts_a_genre_before_its_parent(labelled_songs, tmp_path):
    taxonomy = Taxonomy(read_taxonomy_file(write_taxonomy(tmp_path, TAXONOMY_CSV)))
    songs = [
        replace(s, labels=taxonomy.resolve_labels(s.labels)) for s in remove_audio(labelled_songs)
    ]
    results = tag_songs(Settings(), train_version(songs, taxonomy=taxonomy), songs)
    assert results[0].predicted == ("Lukthung", "Thai", "Asian")
    assert [result.predicted for result in results] == [song.labels for song in songs]


def test_correction_persists_until_the_source_labels_change(catalog):
    import_songs(catalog, songs := build_labelled_songs(("Pop",), ()))
    for number in (1, 2):
        save_correction(catalog, number, ["Samba"])
    assert import_songs(catalog, songs) == ImportCounts(unchanged=2)
    assert read_labels(catalog) == [("Samba",), ("Samba",)]
    import_songs(catalog, build_labelled_songs(("Jazz",), ()))
    save_correction(catalog, 2, [])
    assert read_labels(catalog) == [("Jazz",), ()]


def test_view_matches_the_export(catalog):
    import_songs(catalog, build_labelled_songs(("ลูกทุ่ง", "Pop"), ()))
    reason = {"reason": "the audio is silent", "reason_code": FailureCode.SILENT}
    tag_waiting_songs(catalog, scores={"Rock": 0.9}, language="th", **reason)
    import_songs(catalog, [Song("new", lyrics="x")])
    rows = [
        row._asdict() for row in catalog.fetch_rows(text("SELECT * FROM genretag_tags ORDER BY id"))
    ]
    assert [(row.pop("genre"), bool(row.pop("tagged_at"))) for row in rows] == [
        ("ลูกทุ่ง", True),
        ("Rock", True),
        (None, False),
    ]
    for row, result in zip(rows, read_results(catalog), strict=True):
        for name in ("genres", "predicted", "labels", "scores", "raw_scores"):
            row[name] = json.loads(row[name]) if isinstance(row[name], str) else row[name]
        assert row | {"used": []} == result.as_dict()


def test_importing_an_export_changes_nothing(empty_deployment, tmp_path):
    songs = [
        Song("=cmd|' /C calc'!A0", lyrics="x", labels=("Rock", "+Pop, Soul")),
        Song("007", lyrics="x", labels=("luk thung",)),
        Song("'-;@1", lyrics="x"),
        Song("corrected", lyrics="x", labels=("Pop",)),
    ]
    with Catalog(empty_deployment.settings.catalog_url) as catalog:
        import_songs(catalog, songs)
        tag_waiting_songs(catalog, scores={"Rock": 0.9})
        save_correction(catalog, 4, ["Jazz"])
        assert (
            "relabels 1 song"
            in empty_deployment.run("genres", write_taxonomy(tmp_path, TAXONOMY_CSV)).stdout
        )
        before = list(read_songs(catalog))
        for format in ("csv", "jsonl", "parquet"):
            path = empty_deployment.run_to_file(
                tmp_path / f"tags.{format}", "export", "--format", format
            )
            assert (
                "0 songs added, 0 updated, 4 unchanged."
                in empty_deployment.run("import", path).stdout
            )
        assert list(read_songs(catalog)) == before


def test_genre_counts_prefer_labels_to_predictions(catalog):
    import_songs(catalog, build_labelled_songs(("Pop", "Jazz"), ("Pop",), (), ()))
    tag_waiting_songs(catalog)
    import_songs(catalog, [Song("pending", lyrics="x"), Song("labelled", labels=("Pop",))])
    assert list(count_genres(catalog).items()) == [("Pop", 3), ("Rock", 2), ("Jazz", 1)]
