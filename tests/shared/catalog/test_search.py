"""The review search."""

import pytest
from sqlalchemy import text

from genretag.shared.catalog import Catalog, search, text_index
from genretag.shared.catalog.deletion import remove_songs, soft_delete_songs
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.search import (
    SearchCursor,
    SearchQuery,
    filter_songs,
    search_songs,
)
from genretag.shared.catalog.songs import get_song_numbers, read_songs
from genretag.shared.song import Song
from tests.released.restore import restore_catalog
from tests.shared.catalog.editing import save_correction
from tests.shared.catalog.fake_worker import tag_waiting_songs


def find_all(catalog, **criteria):
    numbers, cursor = [], SearchCursor()
    while cursor:
        page, cursor = search_songs(catalog, SearchQuery(**criteria), cursor, 3)
        numbers += page
    return numbers


def test_search_finds_every_match_across_windows_and_pages(catalog, monkeypatch):
    monkeypatch.setattr(search, "WINDOW_SIZE", 4)
    monkeypatch.setattr(search, "MAX_ARTIST_MATCHES", 8)
    monkeypatch.setattr(search, "TIME_LIMIT_SECONDS", 0.004)
    scores = {"100%": 0.1, "Pop": 0.15, "Rock": 0.01}
    for first_number, fields in {
        1: {},
        11: {"status": "undecided", "predicted": (), "scores": scores},
    }.items():
        songs = (
            Song(
                str(number),
                lyrics="x",
                artist=("João", "Joana", "ไผ่")[number % 3],
                language="pt" if number % 2 else None,
            )
            for number in range(first_number, first_number + 10)
        )
        import_songs(catalog, songs)
        tag_waiting_songs(catalog, language="th", **fields)
    save_correction(catalog, 3, ["Samba"])

    assert find_all(catalog) == [*range(1, 21)]
    assert find_all(catalog, genre="Rock", language="th") == [2, 4, 6, 8, 10]
    assert find_all(catalog, genre="100%", artist="JOAO") == [12, 15, 18]
    assert find_all(catalog, artist="jo", language="pt") == [1, 3, 7, 9, 13, 15, 19]
    assert find_all(catalog, genre="Samba") == [3]
    assert filter_songs(catalog, SearchQuery(language="pt"), [9, 2, 1]) == [9, 1]

    for number in (7, 2, 9, 5, 7, 20):
        save_correction(catalog, number, [f"Genre {len(find_all(catalog, labelled=True))}"])
    save_correction(catalog, 9, [])
    assert find_all(catalog, labelled=True) == [20, 7, 5, 2, 3]
    assert find_all(catalog, labelled=True, genre="Samba") == [3]


def test_search_matches_words_of_any_name_including_pending_songs(catalog):
    songs = [
        Song("x-17", lyrics="x", title="Águas de Março", artist="Elis Regina", album="Elis & Tom"),
        Song("2", lyrics="x", title="ฝนตกในทะเล", artist="ไผ่ พงศธร"),
        Song("3", lyrics="x", title="100% Tom"),
        Song("/music/R.E.M./07_Drive.mp3", lyrics="x", title="Gota d'Água", artist="R.E.M."),
    ]
    import_songs(catalog, songs)
    for words, expected in {
        "MARCO regina": [1],
        "tom": [1, 3],
        "x-17": [1],
        "ทะเล": [2],
        "พงศธร ฝน": [2],
        "%": [3],
        "marcoelis": [],
        "reg": [1],
        "gina": [],
        "ล": [2],
        "ฝนตกในทะเล": [2],
        "ตกฝน": [],
        "agua": [1, 4],
        "d’agua": [4],
        "rem": [4],
        "07_drive.mp3": [4],
        'tom" OR "gota': [],
        "tom' | 'gota": [],
        "x" * 200: [],
    }.items():
        assert find_all(catalog, text=words) == expected, words


def test_index_follows_renames_soft_deletes_and_removals(catalog, monkeypatch):
    monkeypatch.setattr(search, "INDEX_WINDOW_SIZE", 4)
    monkeypatch.setattr(text_index, "DENSE_WINDOW_SIZE", 5)
    import_songs(catalog, [Song(str(n), lyrics="x", title=f"Amor {n}") for n in range(1, 13)])
    tag_waiting_songs(catalog)
    import_songs(catalog, [Song(id, lyrics="x", title="Saudade") for id in ("2", "13")])
    soft_delete_songs(catalog, [3, 4])
    remove_songs(catalog, ["5"])
    import_songs(catalog, [Song("4", lyrics="x", title="Amor 4")])
    for number in (2, 12, 1):
        save_correction(catalog, number, ["Samba"])

    assert find_all(catalog, text="amor") == [1, 4, *range(6, 13)]
    assert find_all(catalog, text="amor", labelled=True) == [1, 12]
    assert find_all(catalog, text="saudade", labelled=True) == [2]
    assert find_all(catalog, text="saudade", status="pending") == [13]
    assert find_all(catalog, text="saudade", status="tagged") == [2]
    assert catalog.fetch_scalar(text("SELECT count(*) FROM genretag_search")) == 11


def test_released_songs_are_indexed_by_the_migration(catalog_url):
    restore_catalog(catalog_url)
    with Catalog(catalog_url) as catalog:
        songs = list(read_songs(catalog))
        assert any(song.title for song in songs)
        for song in songs:
            words = f"{song.id} {song.title or ''} {song.artist or ''}"
            assert get_song_numbers(catalog, [song.id])[0] in find_all(catalog, text=words)


def test_failed_songs_are_found_by_reason(catalog):
    for id, status in {"a": "failed", "b": "undecided", "c": "failed"}.items():
        import_songs(catalog, [Song(id, lyrics="x")])
        tag_waiting_songs(catalog, status=status, reason=f"reason {id}")
    assert find_all(catalog, status="failed") == [1, 3]
    assert find_all(catalog, status="failed", reason="reason c") == [3]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [("Ana", [1, 2]), ("Ana ft. Rui", [1, 2]), ("va", [3, 4]), ("Various Artists", [4])],
)
def test_artist_search_ignores_guests_and_includes_placeholders(catalog, prefix, expected):
    artists = ["Ana", "Ana (feat. Bia)", "Vanessa", "Various Artists"]
    import_songs(catalog, [Song(artist, lyrics="x", artist=artist) for artist in artists])
    tag_waiting_songs(catalog)
    assert find_all(catalog, artist=prefix) == expected
