"""Write-back does not disturb the users of a table, and reports the rows that it cannot write."""

import pytest
from sqlalchemy import text

from genretag.worker.connectors.cell_updates import MAX_CONSECUTIVE_REJECTIONS
from tests.labels.workflow import MODEL_GENRES

postgresql_only = pytest.mark.parametrize("catalog_url", ["postgresql"], indirect=True)

RAISE_FUNCTION = (
    "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
    "$$BEGIN IF NEW.id = 2 THEN RAISE 'row is frozen'; END IF; RETURN NEW; END$$;"
)


def predict_rock(*_):
    return "Rock"


def list_unwritten_ids(workflow):
    return sorted(id for id, cell in workflow.read_cells().items() if not cell)


@postgresql_only
def test_locked_rows_are_skipped_and_written_later(workflow):
    workflow.create_tracks(6)
    workflow.connect_tracks()
    with workflow.engine.begin() as editor:
        editor.execute(text("SET LOCAL lock_timeout = '5s'"))
        editor.execute(text("UPDATE tracks SET title = 'First edit' WHERE id = 4"))
        workflow.tag_songs(1, predict=predict_rock)
        assert list_unwritten_ids(workflow) == ["4"]
        assert "1 rows are locked" in workflow.sync().log
        editor.execute(text("UPDATE tracks SET title = 'Second edit' WHERE id = 1"))
    assert workflow.write_back().written_count == 1
    assert list_unwritten_ids(workflow) == []
    assert [title for *_, title, _ in workflow.dump_tracks() if "edit" in title] == [
        "Second edit",
        "First edit",
    ]


@postgresql_only
def test_a_lock_that_a_trigger_needs_is_not_waited_for(workflow):
    workflow.create_tracks(2)
    workflow.execute(
        "CREATE TABLE totals AS SELECT 0 AS edit_count;"
        "CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN UPDATE totals SET edit_count = edit_count + 1; RETURN NEW; END$$;"
        "CREATE TRIGGER t AFTER UPDATE ON tracks FOR EACH ROW EXECUTE FUNCTION count_edit()"
    )
    workflow.connect_tracks()
    with workflow.engine.begin() as editor:
        editor.execute(text("UPDATE totals SET edit_count = 0"))
        workflow.tag_songs(1, predict=predict_rock)
        assert list_unwritten_ids(workflow) == ["0", "1"]
    assert workflow.write_back().written_count == 2


@postgresql_only
@pytest.mark.parametrize(
    ("ddl", "message"),
    [
        (
            f"{RAISE_FUNCTION} CREATE TRIGGER t BEFORE UPDATE ON tracks "
            "FOR EACH ROW EXECUTE FUNCTION refuse()",
            "row is frozen",
        ),
        (
            f"{RAISE_FUNCTION} CREATE CONSTRAINT TRIGGER t AFTER UPDATE ON tracks "
            "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()",
            "row is frozen",
        ),
        (
            "CREATE TABLE allowed AS SELECT id, text 'Rock' AS genre FROM tracks WHERE id <> 2;"
            "ALTER TABLE allowed ADD UNIQUE (id, genre); ALTER TABLE tracks ADD FOREIGN KEY "
            "(id, genre) REFERENCES allowed (id, genre) INITIALLY DEFERRED",
            "foreign key",
        ),
    ],
)
def test_a_refused_row_blocks_no_other(workflow, ddl, message):
    workflow.create_tracks(9)
    workflow.execute(ddl)
    workflow.connect_tracks()
    workflow.tag_songs(1, predict=predict_rock)
    assert list_unwritten_ids(workflow) == ["2"]
    log = workflow.sync(expected_status=1).log
    assert "for 1 rows" in log
    assert message in log


@pytest.mark.parametrize("catalog_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("action", "message"), [("ABORT, 'row is frozen'", "row is frozen"), ("IGNORE", "no effect")]
)
def test_a_row_refused_by_a_sqlite_trigger_blocks_no_other(workflow, action, message):
    workflow.create_tracks(9)
    workflow.execute(
        f"CREATE TRIGGER t BEFORE UPDATE ON tracks WHEN NEW.id = 2 "
        f"BEGIN SELECT RAISE({action}); END"
    )
    workflow.connect_tracks()
    workflow.tag_songs(1, predict=predict_rock)
    assert list_unwritten_ids(workflow) == ["2"]
    assert message in workflow.sync(expected_status=1).log


def test_a_value_that_every_row_refuses_is_counted_for_all(workflow):
    count = 3 * MAX_CONSECUTIVE_REJECTIONS
    workflow.create_tracks(count, "TEXT CHECK (genre <> 'Rock')")
    workflow.connect_tracks()
    workflow.tag_songs(1, predict=predict_rock, write_back=False)
    assert workflow.write_back().rejections.total() == count


@postgresql_only
def test_rows_hidden_by_row_level_security_are_reported(workflow):
    role = workflow.table_url.rpartition("/")[2]
    workflow.create_tracks(4)
    workflow.execute(
        f"CREATE ROLE {role} LOGIN; GRANT SELECT, UPDATE ON tracks TO {role};"
        "ALTER TABLE tracks ENABLE ROW LEVEL SECURITY;"
        "CREATE POLICY reading ON tracks FOR SELECT USING (true);"
        "CREATE POLICY writing ON tracks FOR UPDATE USING (id < 2)"
    )
    workflow.table_url = f"postgresql://{role}@{workflow.table_url.partition('@')[2]}"
    workflow.connect_tracks()
    workflow.tag_songs(1)
    assert list_unwritten_ids(workflow) == ["2", "3"]
    log = workflow.sync(expected_status=1).log
    assert "row-level security" in log


@postgresql_only
@pytest.mark.parametrize(
    "type_definition",
    ["DOMAIN genre_name AS varchar(40)", f"TYPE genre_name AS ENUM {(*MODEL_GENRES, 'jazz')}"],
)
def test_domains_and_enums_can_be_written(workflow, type_definition):
    workflow.execute(f"CREATE {type_definition}")
    workflow.create_tracks(3, "genre_name")
    workflow.connect_tracks()
    for version in (1, 2):
        workflow.tag_songs(version)
    workflow.correct("0", "Jazz", "Rock")
    workflow.sync()
    assert (list_unwritten_ids(workflow), workflow.read_labels()) == ([], {"0": "Jazz; Rock"})
    assert workflow.read_cells()["0"] == ("jazz" if "ENUM" in type_definition else "Jazz; Rock")
    assert workflow.read_json("conflicts") == []
