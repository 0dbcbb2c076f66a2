"""The filters that callers select songs and results with, and their translation to SQL."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import or_

from genretag.shared.catalog.dialects import Dialect
from genretag.shared.catalog.schema import Condition, results, songs

SCORED_STATUSES = ("tagged", "undecided")
"""The statuses of results that become stale when another version is promoted."""

IS_LABELLED = songs.c.labels.is_not(None)
# Inequalities, so that the planner does not choose the index on `status`, which most rows match.
IS_SCORED = (results.c.status != "failed") & (results.c.status != "pending")


@dataclass(frozen=True, kw_only=True)
class ResultFilter:
    """Selects the results that match every field that is set."""

    failed: bool = False
    """Only failures."""
    reason: str | None = None
    """Only those whose `reason` contains this text or whose code equals it, ignoring case."""
    stale_for: str | None = None
    """Only those tagged or left undecided by a version whose digest is not this one."""
    model: str | None = None
    """Only those of the version with this name."""
    tagged_since: float | None = None
    """Only those written at or after this time on the database's clock."""
    song_numbers: Sequence[int] | None = None
    """Only those of these songs."""


@dataclass(frozen=True, kw_only=True)
class SongFilter:
    """Selects the songs that match every field that is not None."""

    labelled: bool | None = None
    has_audio: bool | None = None
    has_lyrics: bool | None = None
    source_number: int | None = None
    """Only the songs of this connected source."""
    result: ResultFilter | None = None
    """Only songs whose result matches."""


ALL_RESULTS = ResultFilter()
ALL_SONGS = SongFilter()


def build_result_conditions(dialect: Dialect, result_filter: ResultFilter) -> list[Condition]:
    """Translate `result_filter` into conditions on `results`. Internal to the catalog."""
    conditions = []
    if result_filter.failed:
        conditions.append(results.c.status == "failed")
    if result_filter.reason:
        text = result_filter.reason.replace("\0", "")
        matches_text = results.c.reason.icontains(text, autoescape=True)
        conditions.append(or_(matches_text, results.c.reason_code == text.lower()))
    if result_filter.stale_for is not None:
        conditions.append(results.c.status.in_(SCORED_STATUSES))
        conditions.append(results.c.model_digest != result_filter.stale_for)
    if result_filter.model is not None:
        conditions.append(results.c.model == result_filter.model)
    if result_filter.tagged_since is not None:
        conditions.append(results.c.tagged_at >= result_filter.tagged_since)
    if result_filter.song_numbers is not None:
        conditions.append(dialect.build_in_clause(results.c.song, result_filter.song_numbers))
    return conditions


def build_song_conditions(dialect: Dialect, song_filter: SongFilter) -> list[Condition]:
    """Translate `song_filter` into conditions on `songs` and `results`. Internal to the catalog."""
    conditions: list[Condition] = [
        column.is_not(None) if is_present else column.is_(None)
        for column, is_present in (
            (songs.c.labels, song_filter.labelled),
            (songs.c.audio_root, song_filter.has_audio),
            (songs.c.lyrics_fingerprint, song_filter.has_lyrics),
        )
        if is_present is not None
    ]
    if song_filter.source_number is not None:
        conditions.append(songs.c.source == song_filter.source_number)
    return conditions + build_result_conditions(dialect, song_filter.result or ALL_RESULTS)
