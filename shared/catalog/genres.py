"""Operations on the catalog's taxonomy: canonical genre names, aliases and parents.

A genre is `listed` if the user's table has it. Any other genre is registered by the first label
that uses it, and is deleted with the last.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from genretag.shared.catalog.database import AnyRow, Catalog
from genretag.shared.catalog.filters import IS_LABELLED
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.schema import genres, meta, results, songs
from genretag.shared.labels import Labels
from genretag.shared.taxonomy import Genre, Taxonomy, compute_genre_key, find_common_spellings

CLOSED_KEY = "closed genres"

_IS_CLOSED = select(meta.c.key).where(meta.c.key == CLOSED_KEY).exists()
_TAXONOMY_QUERY = select(genres, _IS_CLOSED.label("is_closed"))


def read_taxonomy(catalog: Catalog) -> Taxonomy:
    """Return the user's listed genres together with those derived from labels."""
    return _build_taxonomy(catalog.fetch_rows(_TAXONOMY_QUERY))


def count_labels(catalog: Catalog) -> Counter[str]:
    """Count the labelled songs of each genre."""
    query = select(genres.c.name, genres.c.song_count).where(genres.c.song_count > 0)
    return Counter(catalog.fetch_mapping(query))


def load_taxonomy(connection: Connection) -> Taxonomy:
    """`read_taxonomy`, within a transaction. Internal to the catalog."""
    return _build_taxonomy(connection.execute(_TAXONOMY_QUERY).all())


def register_labels(connection: Connection, label_counts: Mapping[Labels, int]) -> Taxonomy:
    """Add the unknown genres of `label_counts`, and return the taxonomy. Internal to the catalog.

    A new genre takes the spelling of the model, or else its most common one in `label_counts`.
    """
    taxonomy = load_taxonomy(connection)
    unknown_labels = [
        label
        for labels, song_count in label_counts.items()
        for label in labels
        if taxonomy.find_key(label) not in taxonomy.genres
        for _ in range(song_count)
    ]
    if not unknown_labels:
        return taxonomy
    model_names = find_common_spellings(_read_model_genres(connection))
    model_taxonomy = Taxonomy({key: Genre(name) for key, name in model_names.items()})
    names = model_taxonomy.resolve_labels(tuple(find_common_spellings(unknown_labels).values()))
    added = {compute_genre_key(name): Genre(name) for name in names}
    _insert_genres(connection, added, listed=False)
    return load_taxonomy(connection)


def update_song_counts(connection: Connection, deltas: Iterable[tuple[Labels, int]]) -> None:
    """Add each delta to the counts of its canonical labels. Internal to the catalog.

    A genre that is then neither used nor listed is deleted, so that its spelling is forgotten.
    """
    by_key: Counter[str] = Counter()
    for labels, delta in deltas:
        by_key.update(dict.fromkeys(map(compute_genre_key, labels), delta))
    if parameters := [{"genre": key, "delta": delta} for key, delta in by_key.items()]:
        statement = update(genres).where(genres.c.key == bindparam("genre"))
        new_count = genres.c.song_count + bindparam("delta")
        connection.execute(statement.values(song_count=new_count), parameters)
        connection.execute(delete(genres).where(~genres.c.listed, genres.c.song_count <= 0))


def store_listed_genres(
    catalog: Catalog, connection: Connection, listed_genres: Mapping[str, Genre], *, closed: bool
) -> None:
    """Replace the user's list. The labels must then be recomputed. Internal to the catalog."""
    is_redefined = catalog.dialect.build_in_clause(genres.c.key, [*listed_genres])
    connection.execute(delete(genres).where(genres.c.listed | is_redefined))
    _insert_genres(connection, listed_genres, listed=True)
    connection.execute(delete(meta).where(meta.c.key == CLOSED_KEY))
    if closed:
        connection.execute(insert(meta).values(key=CLOSED_KEY, value=""))


def recount_songs(connection: Connection) -> None:
    """Recompute every genre's song count from the songs. Internal to the catalog."""
    connection.execute(update(genres).values(song_count=0))
    query = select(songs.c.labels, func.count()).where(IS_LABELLED).group_by(songs.c.labels)
    rows = connection.execute(query).all()
    update_song_counts(connection, ((decode_list(labels), count) for labels, count in rows))


def _build_taxonomy(rows: Iterable[AnyRow]) -> Taxonomy:
    rows = list(rows)
    closed_keys = {row.key for row in rows if row.listed and row.is_closed}
    return Taxonomy({row.key: Genre(row.name, row.parent) for row in rows}, closed_keys or None)


def _read_model_genres(connection: Connection) -> list[str]:
    """Return the genres of the version that scored a song most recently."""
    query = select(results.c.scores, results.c.predicted).where(results.c.predicted != "[]")
    row = connection.execute(query.order_by(results.c.tagged_at.desc()).limit(1)).first()
    return [*json.loads(row.scores or row.predicted)] if row else []


def _insert_genres(connection: Connection, by_key: Mapping[str, Genre], *, listed: bool) -> None:
    if rows := [{"key": key, **genre._asdict(), "listed": listed} for key, genre in by_key.items()]:
        connection.execute(insert(genres), rows)
