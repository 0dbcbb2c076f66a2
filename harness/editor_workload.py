"""Label saves, edits of a connected table and write-back, concurrent with the injected faults."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle

import psycopg
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from genretag.shared.catalog.label_edits import correct_labels
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import find_song_numbers, read_songs
from genretag.shared.errors import UnavailableError
from harness.servers import wait_until

INITIAL_ROW_COUNT = 40
EDIT_INTERVAL_SECONDS = 0.25
CONVERGENCE_TIMEOUT_SECONDS = 90  # a killed scheduler's lease on the source lasts 20 s

# Every edit is idempotent, so it can be repeated if the outcome of its commit is unknown.
_retry_during_outage = Retrying(
    retry=retry_if_exception_type((psycopg.OperationalError, UnavailableError)),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(300),
    reraise=True,
)


class EditorWorkload:
    """Owns a table in `database_url`, which the scheduler syncs and writes genres back to."""

    def __init__(self, deployment, catalog, database_url, lyrics, genres, random):
        self._catalog, self._database_url = catalog, database_url
        self._lyrics, self._genres, self._random = lyrics, genres, random
        self.lyrics_by_id, self.expected_labels = {}, {}
        self.grouped_ids, self.grouped_labels = [], {}
        """Songs outside the table that have siblings, and the labels that were saved on them."""
        self._edits = cycle(
            (
                self._add_row,
                self._save_label,
                self._edit_lyrics,
                self._edit_cell,
                self._label_sibling,
            )
        )
        self._execute("CREATE TABLE tracks (id text PRIMARY KEY, lyrics text, auto text)")
        for _ in range(INITIAL_ROW_COUNT):
            self._add_row()
        deployment.run("sources", "add", "tracks", database_url, "--table", "tracks", "--every", 1)
        deployment.run("sources", "write-back", "tracks", "auto")

    @contextmanager
    def run_edits(self):
        """Edit on a background thread for the duration of the block."""
        stop_event = threading.Event()

        def run_loop():
            while not stop_event.wait(EDIT_INTERVAL_SECONDS):
                next(self._edits)()

        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(run_loop)
            try:
                yield
            finally:
                stop_event.set()
            future.result()

    def wait_for_convergence(self):
        """Wait until the table and the catalog agree, and return any remaining differences."""
        with suppress(TimeoutError):
            wait_until(
                lambda: not self._find_differences(), "write-back", CONVERGENCE_TIMEOUT_SECONDS, 1
            )
        return self._find_differences()

    def _find_differences(self):
        cells = dict(self._execute("SELECT id, auto FROM tracks"))
        numbers = [*find_song_numbers(self._catalog, [*cells]).values()]
        results = {result.id: result for result in read_results(self._catalog, numbers=numbers)}
        lyrics = {song.id: song.lyrics for song in read_songs(self._catalog, numbers=numbers)}
        differences = []
        for id, cell in cells.items():
            result, labels = results.get(id), self.expected_labels.get(id, ())
            if not result or result.status == "pending" or lyrics[id] != self.lyrics_by_id[id]:
                differences.append(f"{id} has no result for its current lyrics")
            elif result.labels != labels:
                differences.append(f"{id} has labels {result.labels}; expected {labels}")
            elif (cell or "") != "; ".join(result.genres):
                differences.append(f"{id} has the cell {cell!r}; expected {result.genres}")
        return differences

    def _add_row(self):
        id, lyrics = f"row-{len(self.lyrics_by_id)}", self._random.choice(self._lyrics)
        self._execute("INSERT INTO tracks VALUES (%s, %s) ON CONFLICT DO NOTHING", id, lyrics)
        self.lyrics_by_id[id] = lyrics

    def _edit_lyrics(self):
        id, lyrics = self._random.choice([*self.lyrics_by_id]), self._random.choice(self._lyrics)
        self._execute("UPDATE tracks SET lyrics = %s WHERE id = %s", lyrics, id)
        self.lyrics_by_id[id] = lyrics

    def _edit_cell(self):
        if choice := self._choose_song(parity=0):
            id, _, genre = choice
            self._execute("UPDATE tracks SET auto = %s WHERE id = %s", genre, id)
            self.expected_labels[id] = (genre,)

    def _save_label(self):
        if choice := self._choose_song(parity=1):
            id, number, genre = choice
            self._correct_label(number, genre)
            self.expected_labels[id] = (genre,)

    def _label_sibling(self):
        if self.grouped_ids:
            id, genre = self._random.choice(self.grouped_ids), self._random.choice(self._genres)
            self._correct_label(
                _retry_during_outage(find_song_numbers, self._catalog, [id])[id], genre
            )
            self.grouped_labels[id] = (genre,)

    def _correct_label(self, number, genre):
        _retry_during_outage(
            lambda: correct_labels(self._catalog, [number], [genre], Change(ChangeKind.API))
        )

    def _choose_song(self, *, parity):
        """Return the id and number of a synced song, and a genre that was never used, or None.

        A song is labelled through either the table or the catalog, according to the `parity` of
        its row, so that its expected label does not depend on the timing of a sync.
        """
        id = self._random.choice([*self.lyrics_by_id][parity::2])
        number = _retry_during_outage(find_song_numbers, self._catalog, [id]).get(id)
        return number and (id, number, f"Genre {self._random.getrandbits(48)}")

    def _execute(self, statement, *parameters):
        def execute_once():
            with psycopg.connect(self._database_url, connect_timeout=5) as connection:
                cursor = connection.execute(statement, parameters)
                return cursor.fetchall() if cursor.description else None

        return _retry_during_outage(execute_once)
