"""The catalog: songs, their jobs and their results, in SQLite or PostgreSQL.

Each module exposes named operations that take a `Catalog`. Callers select rows with a `SongFilter`
or a `ResultFilter`; no SQLAlchemy object crosses the package boundary.
"""

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import ResultFilter, SongFilter
from genretag.shared.catalog.job_types import JobBatch, JobState, Priority

__all__ = ["Catalog", "JobBatch", "JobState", "Priority", "ResultFilter", "SongFilter"]
