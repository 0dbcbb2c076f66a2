"""Compares two versions' tags on a sample of the catalog: coverage, lost genres and changes."""

from genretag.shared.catalog import Catalog, ResultFilter, SongFilter
from genretag.shared.catalog.songs import sample_songs
from genretag.shared.errors import UnavailableError
from genretag.shared.manifest import ModelVersion
from genretag.shared.result import Result
from genretag.shared.song import Song
from genretag.trainer.comparison.version_pair import Finding, Verdict, VersionPair

SAMPLE_SIZE = 500
MIN_SAMPLE_SIZE = 30
# The limits, as fractions of the sample. Each also tolerates `TOLERATED_SONG_COUNT` songs.
MAX_COVERAGE_DECREASE, MAX_LOST_GENRE_SONGS, MAX_CHANGED_SONGS = 0.1, 0.05, 0.25
TOLERATED_SONG_COUNT = 2
MAX_LOST_GENRES = 0.25  # a fraction of the genres; applies below `MIN_SAMPLE_SIZE`
MAX_LISTED_GENRES = 10


def compare_tags(pair: VersionPair, catalog: Catalog, accuracy: Verdict) -> Finding:
    """Return `WORSE` if the candidate would remove too many tags, and otherwise `NOT_WORSE`.

    If `accuracy` is `INCONCLUSIVE`, changing too many tags is also `WORSE`.
    """
    candidate_genres = pair.index_genres(pair.candidate)
    current_genres = {} if pair.replaces_starter else pair.index_genres(pair.current)
    lost_genres = {key: name for key, name in current_genres.items() if key not in candidate_genres}
    sentences = []
    if lost_genres:
        names = [*lost_genres.values()]
        names[MAX_LISTED_GENRES:] = ["..."] * (len(names) > MAX_LISTED_GENRES)
        sentences.append(
            f"{pair.candidate.name} lacks {len(lost_genres)} of {pair.current.name}'s "
            f"{len(current_genres)} genres: {', '.join(names)}."
        )
    songs, result_pairs = _sample_catalog(pair, catalog), []
    unreadable_text = "Every song failed."
    try:
        if songs:
            all_pairs = zip(*pair.tag_with_both(songs), strict=True)
            result_pairs = [(new, old) for new, old in all_pairs if old.status != "failed"]
    except UnavailableError as error:
        unreadable_text = str(error)

    is_worse = len(result_pairs) < MIN_SAMPLE_SIZE and (
        len(lost_genres) > MAX_LOST_GENRES * len(current_genres)
    )
    if result_pairs:
        verdict, text = _compare_results(pair, result_pairs, set(lost_genres), accuracy)
        is_worse |= verdict is Verdict.WORSE
        sentences.append(text)
    elif songs:
        loses_input = not _list_inputs(pair.current) <= _list_inputs(pair.candidate)
        is_worse |= accuracy is Verdict.INCONCLUSIVE or bool(lost_genres) or loses_input
        sentences.append(f"This host cannot compare their tags on the catalog. {unreadable_text}")
    else:
        sentences.append("The catalog is empty, so no stored tag changes.")
    return Finding(Verdict.WORSE if is_worse else Verdict.NOT_WORSE, " ".join(sentences))


def _sample_catalog(pair: VersionPair, catalog: Catalog) -> list[Song]:
    """Prefer unlabelled songs with a result: they show predictions and have stored embeddings."""
    is_stale = ResultFilter(stale_for=pair.candidate.digest)
    for song_filter in (
        SongFilter(labelled=False, result=is_stale),
        SongFilter(labelled=False),
        SongFilter(),
    ):
        if len(songs := sample_songs(catalog, SAMPLE_SIZE, song_filter)) >= MIN_SAMPLE_SIZE:
            break
    return songs


def _compare_results(
    pair: VersionPair,
    result_pairs: list[tuple[Result, Result]],
    lost_keys: set[str],
    accuracy: Verdict,
) -> Finding:
    """Compare each song's results, of which the candidate's is the first."""
    candidate, current = pair.candidate, pair.current
    candidate_precision, current_precision = (
        version.manifest.options.get("precision") or 0 for version in (candidate, current)
    )
    # A higher `--precision` is a request to leave songs with low scores undecided.
    is_stricter = candidate_precision > current_precision
    tagged_count = current_tagged_count = abstained_count = lost_count = changed_count = 0
    for new, old in result_pairs:
        new_keys, old_keys = ([*map(pair.resolve_genre_key, r.predicted)] for r in (new, old))
        has_abstained = is_stricter and new.status == "undecided" and bool(new.scores)
        tagged_count += new.status == "tagged"
        current_tagged_count += old.status == "tagged"
        abstained_count += has_abstained and old.status == "tagged"
        lost_count += not lost_keys.isdisjoint(old_keys)
        changed_count += bool(old_keys) and old_keys[0] not in new_keys and not has_abstained

    def exceeds_limit(song_count: int, max_fraction: float) -> bool:
        return song_count > max(TOLERATED_SONG_COUNT, max_fraction * len(result_pairs))

    text = (
        f"Of {len(result_pairs):,} sampled songs, {candidate.name} tags {tagged_count:,} and "
        f"{current.name} {current_tagged_count:,}; {changed_count:,} would lose their top genre."
    )
    if exceeds_limit(current_tagged_count - tagged_count - abstained_count, MAX_COVERAGE_DECREASE):
        problem = f"Coverage would fall by over {MAX_COVERAGE_DECREASE:.0%} of the songs."
    elif exceeds_limit(lost_count, MAX_LOST_GENRE_SONGS):
        problem = f"{lost_count:,} have a genre that {candidate.name} lacks."
    elif accuracy is Verdict.INCONCLUSIVE and exceeds_limit(changed_count, MAX_CHANGED_SONGS):
        problem = (
            f"That is over {MAX_CHANGED_SONGS:.0%}, and the scores do not show that "
            f"{candidate.name} is as accurate."
        )
    else:
        return Finding(Verdict.NOT_WORSE, text)
    return Finding(Verdict.WORSE, f"{text} {problem}")


def _list_inputs(version: ModelVersion) -> set[str]:
    return {spec.preprocessing.input for spec in version.manifest.encoders.values()}
