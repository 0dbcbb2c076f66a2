"""Turns the labels of an imported batch into events. Internal to the catalog."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from sqlalchemy import select

from genretag.shared.catalog.conflicts import Conflict, load_conflicts, store_conflicts
from genretag.shared.catalog.database import AnyRow
from genretag.shared.catalog.import_options import ImportOptions, SkipCause, SourceContext
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.label_events import LabelWriter
from genretag.shared.catalog.label_rules import LabelRules, Proposal
from genretag.shared.catalog.prediction_guard import PredictionGuard, agrees_with_prediction
from genretag.shared.catalog.schema import changes, results
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.catalog.write_back_log import (
    LogEntry,
    find_matching_entries,
    load_log_entries,
    store_log_entries,
)
from genretag.shared.labels import find_winning_event, resolve_labels
from genretag.shared.song import Song


@dataclass
class LabelImportResult:
    """What `import_labels` did not apply."""

    guard: PredictionGuard = field(default_factory=PredictionGuard)
    skipped: Counter[SkipCause] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    unapplied_numbers: set[int] = field(default_factory=set)
    """The songs whose row the next sync must examine again."""


def import_labels(
    writer: LabelWriter,
    pairs: Sequence[tuple[Song, SongRow]],
    options: ImportOptions,
    file_changes: Set[int],
) -> LabelImportResult:
    """Append the events of each imported song, paired with its row from before the import."""
    source = options.source
    ids = [song.id for song, _ in pairs if song.labels or song.write_back_cell]
    log_entries = load_log_entries(writer.catalog, writer.connection, ids)
    rules = LabelRules(writer, options, file_changes)
    for song, row in pairs:
        if song.labels or row.label_revision or song.write_back_cell or song.exported_row:
            is_new_to_source = not source or row.source != source.number
            entries = log_entries.get(song.id, ())
            rules.apply_song(song, row.number, entries, is_new_to_source=is_new_to_source)

    result = LabelImportResult(skipped=rules.skipped)
    proposals = []
    for proposal in _exclude_predictions(writer, rules.proposals, options, result.guard):
        if error := writer.taxonomy.get_validation_error(proposal.labels):
            result.errors.append(f"song {proposal.id!r}: {error}, so its labels are not imported")
        else:
            proposals.append(proposal)
    if source:
        unapplied_proposals = {*rules.proposals} - {*proposals}
        result.unapplied_numbers = rules.held_numbers | {p.number for p in unapplied_proposals}
        _append_source_events(writer, proposals, source, log_entries)
    else:
        for proposal in proposals:
            writer.append_event(proposal.number, proposal.origin, proposal.labels)
    return result


def build_log_entry(proposal: Proposal, *, suspected: bool) -> LogEntry:
    """Return an entry that identifies the cell of `proposal` as a prediction."""
    value = "; ".join(proposal.labels)
    return LogEntry(proposal.id, proposal.column or "", value, True, False, suspected)


def _exclude_predictions(
    writer: LabelWriter, proposals: list[Proposal], options: ImportOptions, guard: PredictionGuard
) -> list[Proposal]:
    """Return `proposals` without known predictions, and without those deferred to `guard`."""
    if not options.read_accuracy:
        return proposals
    numbers = [proposal.number for proposal in proposals]
    is_requested = writer.catalog.dialect.build_in_clause(results.c.song, numbers)
    query = select(*results.c["song", "model", "predicted"]).where(is_requested)
    results_by_song: Mapping[int, AnyRow] = {r.song: r for r in writer.connection.execute(query)}
    source, accepted, written = options.source, [], []
    for proposal in proposals:
        row = results_by_song.get(proposal.number)
        predicted = decode_list(row.predicted) if row else ()
        is_agreeing = bool(predicted) and agrees_with_prediction(proposal.labels, predicted)
        if exported_row := proposal.exported_row:
            # Its cell is known to be an edit only if the prediction that it replaced is known.
            if row and not is_agreeing and exported_row.model in (None, row.model):
                accepted.append(proposal)
        elif (
            not (row and predicted)
            or options.force
            or resolve_labels(writer.get_events(proposal.number))
        ):
            accepted.append(proposal)
        elif (
            is_agreeing
            and source
            and source.has_written_back
            and proposal.column == source.target_column
        ):  # write-back stored it after the backup that the catalog was restored from
            written.append(build_log_entry(proposal, suspected=False))
        else:
            guard.counts_by_model[row.model] += 1
            is_valid = not writer.taxonomy.get_validation_error(proposal.labels)
            (guard.agreeing if is_agreeing and is_valid else accepted).append(proposal)
    store_log_entries(writer.catalog, writer.connection, written)
    return accepted


def _append_source_events(
    writer: LabelWriter,
    proposals: list[Proposal],
    source: SourceContext,
    log_entries: Mapping[str, list[LogEntry]],
) -> None:
    """Append `proposals`, ordering each against a label that the catalog received meanwhile.

    A cell has no timestamp. It is older than the label if write-back found it there afterwards,
    and newer if the label predates the last sync or was written back. Otherwise the cell wins, and
    a conflict is recorded.
    """
    catalog, connection = writer.catalog, writer.connection
    winners = {
        proposal.number: winner
        for proposal in proposals
        if (winner := find_winning_event(writer.get_events(proposal.number)))
        and winner.origin not in (source.origin, source.target_origin)
    }
    observations = load_conflicts(catalog, connection, [*winners])
    is_requested = catalog.dialect.build_in_clause(
        changes.c.number, [*{winner.change for winner in winners.values()}]
    )
    query = select(changes.c.number).where(is_requested)
    recent_changes = {
        *connection.scalars(query.where(changes.c.created_at >= (source.synced_at or 0)))
    }
    compute_keys, added_conflicts = writer.taxonomy.compute_keys, []
    for number, id, origin, labels, *_ in proposals:
        winner, revision = winners.get(number), len(writer.get_events(number))
        observation = observations.get(number)
        if observation and (observation.label_revision != revision or observation.source_wins):
            observation = None
        if (
            winner
            and observation
            and compute_keys(observation.source_labels) == compute_keys(labels)
        ):
            writer.append_event(number, origin, labels, precedes=winner.revision)
            continue
        writer.append_event(number, origin, labels)
        if not winner or observation or winner.change not in recent_changes:
            continue
        old_labels = writer.taxonomy.resolve_labels(winner.labels or ())
        was_written = find_matching_entries(log_entries.get(id, ()), "; ".join(old_labels))
        if not was_written and compute_keys(old_labels) != compute_keys(labels):
            added_conflicts.append(Conflict(number, revision + 1, labels, old_labels, True))
    store_conflicts(catalog, connection, added_conflicts)
