"""Alembic migrations. `Catalog` applies them when it opens an older database."""
