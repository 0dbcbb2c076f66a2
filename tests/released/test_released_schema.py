"""The initial migration creates the schema that release 0.1.0 created."""

import json
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool, create_engine, inspect

from genretag.shared.catalog import migrations
from tests.released.restore import SQLITE_PREFIX, execute_sql, restore_catalog


def create_unpooled_engine(url):
    return create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)


def serialize_reflected(value):
    """Types serialize with their collation, and index predicates as SQL."""
    return getattr(value, "text", None) or repr(value)


def describe_schema(url):
    inspector = inspect(create_unpooled_engine(url))
    tables = {
        table: {
            "columns": inspector.get_columns(table),
            "primary_key": inspector.get_pk_constraint(table),
            "unique_constraints": inspector.get_unique_constraints(table),
            "indexes": inspector.get_indexes(table),
        }
        for table in inspector.get_table_names()
    }
    views = {view: inspector.get_view_definition(view) for view in inspector.get_view_names()}
    return json.loads(json.dumps(tables | views, default=serialize_reflected))


def test_revision_0003_creates_the_released_schema(catalog_url, tmp_path, request):
    if catalog_url.startswith(SQLITE_PREFIX):
        released_url = f"{SQLITE_PREFIX}{tmp_path}/released.db"
    else:
        released_url = request.getfixturevalue("postgres").create_database()
    restore_catalog(released_url)
    execute_sql(released_url, "DROP TABLE tracks")  # the connected source's table

    with create_unpooled_engine(catalog_url).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0003")

    released_schema = describe_schema(released_url)
    assert {"genretag_songs", "genretag_tags"} < released_schema.keys()
    assert describe_schema(catalog_url) == released_schema
