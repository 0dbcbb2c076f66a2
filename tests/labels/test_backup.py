"""The documented backup and restore commands, with the real database tools."""

import os
import subprocess

import pytest

from harness.deployment import write_table
from harness.docs_runner import ROOT, extract_commands
from tests.conftest import require_program
from tests.released.restore import execute_sql

READ_ONLY_COMMANDS = [
    "status",
    "export",
    "genres",
    "history",
    "conflicts",
    "sources list",
    "sources sync",
    "cancel",
]


def run_documented_command(deployment, prefix, index=0):
    lines = [
        line for line, _ in extract_commands(ROOT / "docs/backup.md") if line.startswith(prefix)
    ]
    path = os.pathsep.join([os.path.dirname(require_program(prefix)), os.environ["PATH"]])
    environment = deployment.environment | {"PATH": path}
    subprocess.run(lines[index], shell=True, check=True, env=environment, cwd=deployment.home)


def read_state(deployment):
    return deployment.read_results(), deployment.run("history", "--json").stdout


@pytest.fixture
def table_path(tmp_path):
    return write_table(tmp_path / "songs.csv", [{"id": "1", "lyrics": "la", "genres": "Pop"}])


def test_postgresql_is_restored_although_commands_ran_before_the_restore(
    empty_deployment, postgres, table_path
):
    deployment = empty_deployment
    deployment.configure(catalog_url=postgres.create_database())
    deployment.run("import", table_path)
    deployment.run("label", "Jazz", "1")
    state = read_state(deployment)
    run_documented_command(deployment, "pg_dump")

    deployment.configure(catalog_url=(url := postgres.create_database()))
    for command in READ_ONLY_COMMANDS:
        deployment.run(*command.split())
    assert "1 song added" in deployment.run("import", table_path, "--dry-run").stdout
    assert execute_sql(url, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    run_documented_command(deployment, "pg_restore")
    assert read_state(deployment) == state
    deployment.run("label", "", "1")
    assert execute_sql(url, "SELECT genre FROM genretag_tags") == [{"genre": "Pop"}]
    deployment.run("sources", "add", "file", table_path)  # the sequence was restored too


def test_sqlite_is_restored(empty_deployment, table_path):
    empty_deployment.run("import", table_path)
    state = read_state(empty_deployment)
    run_documented_command(empty_deployment, "sqlite3")
    empty_deployment.run("label", "Jazz", "1")
    run_documented_command(empty_deployment, "sqlite3", 1)
    assert read_state(empty_deployment) == state
