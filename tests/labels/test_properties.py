"""Random sequences of a team's operations, against a reference model of their labels.

Every label that a person enters is unique, so a label outside the model was lost or invented.
"""

import copy
import itertools
import shutil
from dataclasses import dataclass, field

from hypothesis import settings, stateful
from hypothesis import strategies as st

from tests.labels.workflow import MODEL_GENRES

SONG_COUNT = 14  # enough for a partial read to be held
song_ids = st.sampled_from("0123")
indices = st.integers(0, 100)


@dataclass
class Entry:
    time: int
    change: int
    origin: str
    label: str | None


@dataclass
class ReferenceModel:
    """The newest value of any origin wins, by the time at which a person entered it."""

    entries: dict[str, list[Entry]] = field(default_factory=dict)
    undone_changes: set[int] = field(default_factory=set)
    synced_cells: dict[str, str | None] = field(default_factory=dict)
    written_values: set[tuple[str, str]] = field(default_factory=set)
    absent_ids: set[str] = field(default_factory=set)

    def find_values(self, id):
        entries = (e for e in self.entries.get(id, ()) if e.change not in self.undone_changes)
        return {entry.origin: entry for entry in entries}

    def compute_labels(self):
        labels = {}
        for id in self.entries.keys() - self.absent_ids:
            if entries := [entry for entry in self.find_values(id).values() if entry.label]:
                labels[id] = max(entries, key=lambda entry: entry.time).label
        return labels


class LabelMachine(stateful.RuleBasedStateMachine):
    def __init__(self, workflow, initial_catalog, initial_tracks):
        super().__init__()
        self.workflow, self.model, self.clock = workflow, ReferenceModel(), itertools.count(1)
        workflow.restore_catalog(initial_catalog)
        workflow.restore_tracks(initial_tracks)
        self.version, self.edit_times = 1, {}
        self.exports, self.dumps, self.backups, self.tables = [], [], [], {}
        self.model.written_values = {(str(id), cell) for id, *_, cell in initial_tracks}

    def create_label(self):
        return f"Label {next(self.clock)}"

    def read_last_change(self):
        return next((change["change"] for change in self.workflow.read_json("history")), 0)

    def record(self, id, origin, label, time=None):
        entry = Entry(time or next(self.clock), self.read_last_change(), origin, label)
        self.model.entries.setdefault(id, []).append(entry)
        return entry

    def observe_writes(self, operation):
        """Run `operation`, and check that it overwrites only values that write-back stored."""
        old_cells, result = self.workflow.read_cells(), operation()
        for id, cell in self.workflow.read_cells().items():
            if cell != old_cells[id]:
                assert old_cells[id] is None or (id, old_cells[id]) in self.model.written_values
                self.model.written_values.add((id, cell))
        return result

    @stateful.rule(id=song_ids, column=st.sampled_from(["", "album"]), is_blank=st.booleans())
    def import_table(self, id, column, is_blank):
        label, rows = None if is_blank else self.create_label(), self.tables.setdefault(column, {})
        rows[id] = {"id": id, "genres": label or ""} | ({column: "Album"} if column else {})
        previous = self.model.find_values(id).get(f"table {column}")
        self.workflow.import_rows(f"table-{column}.csv", [rows[id]])
        if label or (previous and previous.label):
            self.record(id, f"table {column}", label)

    @stateful.precondition(lambda self: self.tables and not self.model.undone_changes)
    @stateful.rule(index=indices)
    def reimport_table(self, index):
        column = sorted(self.tables)[index % len(self.tables)]
        self.workflow.import_rows(f"copy-{next(self.clock)}.csv", self.tables[column].values())

    @stateful.rule()
    def export_catalog(self):
        self.exports.append(self.workflow.export_rows())

    @stateful.precondition(lambda self: self.exports)
    @stateful.rule(index=indices)
    def import_old_export(self, index):
        self.workflow.import_rows("old.csv", self.exports[index % len(self.exports)])

    @stateful.rule(id=song_ids, is_withdrawal=st.booleans(), write_back=st.booleans())
    def save_correction(self, id, is_withdrawal, write_back):
        if id in self.model.absent_ids:
            return
        labels = () if is_withdrawal else (self.create_label(),)
        if self.observe_writes(lambda: self.workflow.correct(id, *labels, write_back=write_back)):
            self.record(id, "correction", next(iter(labels), None))

    @stateful.rule(id=song_ids, is_blank=st.booleans())
    def edit_cell(self, id, is_blank):
        self.workflow.set_cell(id, None if is_blank else self.create_label())
        self.edit_times[id] = next(self.clock)

    @stateful.rule()
    def sync_source(self, *options, expected_status=0):
        workflow, model, cells = self.workflow, self.model, self.workflow.read_cells()
        edits = {
            id: cell
            for id, cell in cells.items()
            if cell != model.synced_cells.get(id)
            and (cell is None or (id, cell) not in model.written_values)
        }
        self.observe_writes(lambda: workflow.sync(*options, expected_status=expected_status))
        if not expected_status:
            model.absent_ids = {str(i) for i in range(SONG_COUNT)} - cells.keys()
        labels, conflicts = workflow.read_labels(), workflow.read_json("conflicts")
        for id, cell in edits.items():
            assert cell not in MODEL_GENRES
            model.synced_cells[id] = cell
            entry = self.record(id, "cell", cell, self.edit_times.get(id))
            # A cell has no timestamp. Where it wins out of order, no label disappears silently.
            if cell and labels.get(id) == cell != model.compute_labels().get(id):
                assert any(conflict["id"] == id for conflict in conflicts)
            if cell and labels.get(id) == cell:
                entry.time = next(self.clock)

    @stateful.rule(row_count=st.sampled_from([1, 2, 12]), is_forced=st.booleans())
    def sync_partial_table(self, row_count, is_forced):
        dump = self.workflow.dump_tracks()
        self.workflow.restore_tracks(dump[-row_count:])
        is_held = row_count < 3 and not is_forced and not self.model.absent_ids
        self.sync_source(*[] if is_held else ["--force"], expected_status=int(is_held))
        self.check_labels()
        self.workflow.restore_tracks([*dump[:-row_count], *self.workflow.dump_tracks()])

    @stateful.rule(index=indices)
    def undo_change(self, index):
        changes = [c for c in self.workflow.read_json("history") if not c["undone_by"]]
        if changes := [change["change"] for change in changes if change["kind"] != "undo"]:
            change = changes[index % len(changes)]
            self.observe_writes(lambda: self.workflow.run("undo", change))
            self.model.undone_changes.add(change)

    @stateful.rule(ids=st.lists(song_ids, min_size=1, max_size=3))
    def label_and_undo(self, ids):
        if self.model.absent_ids:
            return
        labels, genre_table = self.workflow.read_labels(), self.workflow.run("genres").stdout
        self.observe_writes(lambda: self.workflow.run("label", self.create_label(), *ids))
        self.observe_writes(lambda: self.workflow.run("undo", self.read_last_change()))
        assert self.workflow.read_labels() == labels
        assert self.workflow.run("genres").stdout == genre_table

    @stateful.rule(write_back=st.booleans())
    def retag_songs(self, write_back):
        self.version += 1
        self.observe_writes(lambda: self.workflow.tag_songs(self.version, write_back=write_back))

    @stateful.rule()
    def write_back(self):
        self.observe_writes(self.workflow.write_back)

    @stateful.rule(id=song_ids)
    def move_file(self, id):
        name, music = f"moved-{id}-{next(self.clock)}.mp3", self.workflow.music_directory
        shutil.copy(music / f"{id}.mp3", music / name)  # dumps of the table keep the old path
        self.workflow.execute(f"UPDATE tracks SET audio = '{name}' WHERE id = {id}")

    @stateful.rule()
    def dump_table(self):
        self.dumps.append(self.workflow.dump_tracks())

    @stateful.precondition(lambda self: self.dumps)
    @stateful.rule(index=indices)
    def restore_table(self, index):
        old_cells = self.workflow.read_cells()
        self.workflow.restore_tracks(self.dumps[index % len(self.dumps)])
        for id, cell in self.workflow.read_cells().items():
            if cell != old_cells[id]:
                self.edit_times[id] = next(self.clock)

    @stateful.rule()
    def back_up_catalog(self):
        state = self.model, self.exports, self.dumps, self.tables
        self.backups = [(self.workflow.dump_catalog(), copy.deepcopy(state))]

    @stateful.precondition(lambda self: self.backups)
    @stateful.rule()
    def restore_catalog(self):
        """Follow the documented procedure: restore, retag with the current version, and sync."""
        backup, state = self.backups[0]
        self.sync_source()
        self.retag_songs(write_back=True)
        cells = self.workflow.read_cells()
        unlabelled_ids = cells.keys() - state[0].compute_labels().keys() - state[0].absent_ids
        if any(cell in MODEL_GENRES and id not in unlabelled_ids for id, cell in cells.items()):
            return  # a label withdrawn since the backup: the documented limit
        current_values = {item for item in cells.items() if item[1] in MODEL_GENRES}
        self.workflow.restore_catalog(backup)
        self.model, self.exports, self.dumps, self.tables = copy.deepcopy(state)
        self.model.written_values |= current_values
        self.edit_times = dict.fromkeys(cells, next(self.clock))
        self.workflow.tag_songs(self.version, write_back=False)
        self.sync_source()

    @stateful.invariant()
    def check_labels(self):
        assert self.workflow.read_labels() == self.model.compute_labels()


def test_no_label_is_lost_or_invented(workflow):
    workflow.create_tracks(SONG_COUNT)
    workflow.connect_tracks()
    workflow.tag_songs(1)
    initial_state = workflow.dump_catalog(), workflow.dump_tracks()
    stateful.run_state_machine_as_test(
        lambda: LabelMachine(workflow, *initial_state),
        settings=settings(max_examples=12, stateful_step_count=30),
    )
