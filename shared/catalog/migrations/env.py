"""Runs the migrations inside the transaction that `upgrade_schema` runs in."""

from alembic import context

from genretag.shared.catalog.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
