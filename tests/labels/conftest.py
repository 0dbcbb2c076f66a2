import pytest

from tests.labels.workflow import Workflow


@pytest.fixture
def workflow(catalog, catalog_url, tmp_path, request, monkeypatch):
    """A team whose catalog and table are both in SQLite, or both in PostgreSQL."""
    table_url = f"sqlite:///{tmp_path}/tracks.db"
    if catalog_url.startswith("postgresql"):
        table_url = request.getfixturevalue("postgres").create_database()
    monkeypatch.setenv("GENRETAG_CATALOG_URL", catalog_url)
    monkeypatch.setenv("GENRETAG_HOME", str(tmp_path / "home"))
    workflow = Workflow(catalog, table_url, tmp_path)
    yield workflow
    workflow.engine.dispose()


@pytest.fixture
def is_postgresql(catalog_url):
    return catalog_url.startswith("postgresql")
