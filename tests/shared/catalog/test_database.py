"""Opening a catalog: schema creation, version checks and connection errors."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from genretag.shared.catalog import Catalog, schema
from genretag.shared.catalog.claims import ResultRow
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.settings import Settings
from harness.servers import PgBouncer
from tests.shared.catalog.fake_worker import tag_waiting_songs
from tests.worker.connectors.external_table import ExternalTable

SETTINGS_QUERY = "SELECT name, setting FROM pg_settings"


def test_migrations_produce_the_schema_with_prefixed_tables(catalog):
    def check_schema(connection):
        options = {
            "version_table": schema.VERSION_TABLE,
            "include_name": lambda name, *_: not (name or "").startswith("genretag_search"),
        }
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
        assert all(name.startswith("genretag_") for name in inspect(connection).get_table_names())

    catalog.run_transaction(check_schema)
    assert list(SongRow._fields) == schema.songs.c.keys()
    assert set(ResultRow._fields) == set(schema.results.c.keys())


def test_concurrent_processes_create_one_schema(catalog_url):
    code = "import sys; from genretag.shared.catalog import Catalog; print(Catalog(sys.argv[1]).id)"
    processes = [
        subprocess.Popen([sys.executable, "-c", code, catalog_url], stdout=subprocess.PIPE)
        for _ in range(6)
    ]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0] * 6


def test_newer_schema_is_rejected(catalog, catalog_url):
    catalog.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(GenretagError, match="Upgrade genretag"):
        Catalog(catalog_url)


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_unreleased_schema_is_rejected(catalog, catalog_url, revision):
    catalog.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '{revision}'"))
    with pytest.raises(GenretagError, match=f"schema {revision}.*oldest supported schema is 0003"):
        Catalog(catalog_url)


def test_no_setting_leaks_to_other_clients_of_pgbouncer(postgres, require_servers):
    require_servers(PgBouncer)
    with PgBouncer(postgres) as pgbouncer:
        catalog_url, external_url = pgbouncer.create_database(), pgbouncer.create_database()

        def read_session_state(url):
            queries = (
                "SELECT pg_backend_pid()",
                SETTINGS_QUERY,
                "SELECT name FROM pg_prepared_statements",
                "SELECT name FROM pg_cursors",
                "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()",
            )
            with psycopg.connect(url) as connection:
                return [connection.execute(query).fetchall() for query in queries]

        expected_states = [*map(read_session_state, (catalog_url, external_url))]
        with Catalog(catalog_url) as catalog:
            external = ExternalTable(external_url, Settings(catalog_url=catalog_url), catalog)
            external.connect_source(target_column="auto")
            assert tag_waiting_songs(catalog) == 3
            external.retag_songs("Samba")
            assert external.read_column("auto") == ["Samba"] * 3
            external.engine.dispose()
            assert [*map(read_session_state, (catalog_url, external_url))] == expected_states

            query = text(SETTINGS_QUERY)
            for settings in map(
                dict, (catalog.fetch_rows(query), catalog.execute_returning(query))
            ):
                assert settings["idle_in_transaction_session_timeout"] == "10000"
                assert settings["jit"] == "off"


def test_failed_or_uncommitted_transaction_is_rolled_back(catalog):
    def update_revision(connection):
        connection.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))

    catalog.run_transaction(update_revision, commit=False)
    with pytest.raises(ZeroDivisionError):
        catalog.run_transaction(lambda connection: (update_revision(connection), 1 / 0))
    assert catalog.fetch_scalar(text(f"SELECT * FROM {schema.VERSION_TABLE}")) == schema.REVISION


def test_callers_beyond_the_connection_limit_wait(postgres):
    def hold_connection(connection):
        time.sleep(0.02)
        return connection.scalar(text("SELECT pg_backend_pid()"))

    with Catalog(postgres.create_database()) as catalog, ThreadPoolExecutor(12) as executor:
        catalog.limit_connections(2)
        backend_ids = list(executor.map(catalog.run_transaction, [hold_connection] * 24))
    assert len(set(backend_ids)) == 2


@pytest.mark.parametrize("file_system", ["nfs4", "cifs", "fuse.sshfs"])
def test_sqlite_on_a_network_file_system_is_refused(tmp_path, monkeypatch, file_system):
    share = tmp_path.resolve() / "share"
    mounts = [("/", "ext4"), (share, "autofs"), (share, file_system), (share / "disk", "xfs")]
    partitions = [SimpleNamespace(mountpoint=str(path), fstype=name) for path, name in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: partitions)
    share.mkdir()
    (tmp_path / "link").symlink_to(share)
    for directory in ("share/new", "link"):
        with pytest.raises(GenretagError, match=rf"\({file_system}\).*GENRETAG_CATALOG_URL"):
            Catalog(f"sqlite:///{tmp_path}/{directory}/catalog.db")
    assert list(share.iterdir()) == []
    for directory in ("share/disk", "share2"):
        Catalog(f"sqlite:///{tmp_path}/{directory}/catalog.db").close()


def test_connection_error_omits_the_password():
    with pytest.raises(UnavailableError, match="GENRETAG_CATALOG_URL") as exc_info:
        Catalog("postgresql://me:hunter2@127.0.0.1:1/music")
    assert "hunter2" not in str(exc_info.value)


def test_an_unescaped_at_sign_in_the_password_is_refused_without_quoting_it():
    with pytest.raises(GenretagError, match="%40") as error:
        Catalog("postgresql://me:first@second@127.0.0.1:1/music")
    assert "second" not in str(error.value)
