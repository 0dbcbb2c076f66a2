"""Add `reason_code` to results, and remove guest credits from `artist_key`."""

import sqlalchemy as sa
from alembic import op

from genretag.shared.artists import compute_artist_key

revision = "0004"
down_revision = "0003"

PAGE_SIZE = 10_000
MAX_ARTIST_KEY_LENGTH = 100
GUEST_CREDIT_MARKERS = ("feat", "ft.", "part.")

# The messages of release 0.1.0. A reason that lists several causes gets the code of the first.
CODES_BY_PREFIX = {
    "no genre scored high enough": "low_score",
    "the audio file is missing": "missing",
    "the audio file is empty": "empty",
    "the audio file is unreadable": "unreadable",
    "the audio file is over ": "too_large",
    "the lyrics are longer than ": "too_large",
    "the song crashed the decoder": "decoder_died",
    "the song hung the decoder": "decoder_died",
    "a worker died ": "worker_died",
    "the audio is silent": "silent",
    "the audio is shorter than ": "too_short",
    "the model knows too few words": "unknown_words",
    "the song has no ": "no_input",
}


def upgrade() -> None:
    op.add_column("genretag_results", sa.Column("reason_code", sa.Text))
    _backfill_reason_codes()
    _recompute_artist_keys()


def _backfill_reason_codes() -> None:
    results = sa.table("genretag_results", sa.column("reason", sa.Text), sa.column("reason_code"))
    cases = ((results.c.reason.like(f"{text}%"), code) for text, code in CODES_BY_PREFIX.items())
    statement = results.update().values(reason_code=sa.case(*cases, else_="other"))
    op.execute(statement.where(results.c.reason.is_not(None)))


def _recompute_artist_keys() -> None:
    """Only names that may contain a guest credit are read, and only changed keys are written."""
    songs = sa.table("genretag_songs", *map(sa.column, ("number", "artist", "artist_key")))
    artist = sa.func.lower(songs.c.artist)
    may_have_guests = sa.or_(*(artist.like(f"%{marker}%") for marker in GUEST_CREDIT_MARKERS))
    query = sa.select(songs).where(may_have_guests).order_by(songs.c.number).limit(PAGE_SIZE)
    statement = songs.update().where(songs.c.number == sa.bindparam("song"))
    connection, last_number = op.get_bind(), 0
    while rows := connection.execute(query.where(songs.c.number > last_number)).all():
        changes = [
            {"song": row.number, "artist_key": key}
            for row in rows
            if (key := compute_artist_key(row.artist)[:MAX_ARTIST_KEY_LENGTH]) != row.artist_key
        ]
        if changes:
            connection.execute(statement, changes)
        last_number = rows[-1].number
