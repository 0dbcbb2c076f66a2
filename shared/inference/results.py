"""Converts a song's scores to its result."""

from concurrent.futures import Future
from typing import NamedTuple

from genretag.shared.errors import SongError
from genretag.shared.inference.model import Model, ScoredSong
from genretag.shared.manifest import MODALITIES
from genretag.shared.postprocessing.decisions import decide_genres
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.shared.result import FailureCode, Reason, Result, TaggingOutput
from genretag.shared.song import Song


class TaggedSong(NamedTuple):
    """A song with its raw scores and its tagging output."""

    song: Song
    scored: ScoredSong
    """Has no `modality` and no scores if the song failed or has no usable input."""
    output: TaggingOutput


def wait_for_output(song: Song, future: Future[ScoredSong], model: Model) -> TaggingOutput:
    """Return the `output` of `wait_for_song`."""
    return wait_for_song(song, future, model).output


def wait_for_song(song: Song, future: Future[ScoredSong], model: Model) -> TaggedSong:
    """Wait for `future`. A `SongError` becomes a failed result; any other error is raised."""
    try:
        scored = future.result()
    except SongError as error:
        scored = ScoredSong(PreprocessedSong(language=song.language, audio_error=error.reason))
    result = build_result(song, scored, model)
    embedding = model.embedding_codec.pack_embeddings(scored.preprocessed.embeddings)
    return TaggedSong(song, scored, TaggingOutput(result, embedding, model.manifest))


def build_result(song: Song, scored: ScoredSong, model: Model) -> Result:
    """Apply the decision rule to `scored`, or report why the song has no scores."""
    preprocessed, genres = scored.preprocessed, model.manifest.genres
    result = Result(
        song.id, "undecided", labels=song.labels, language=preprocessed.language, model=model.name
    )
    reasons = [preprocessed.audio_error] if preprocessed.audio_error else []
    reasons += dict.fromkeys(preprocessed.rejections)
    if scored.modality:
        result.used = MODALITIES[scored.modality]
        result.scores = result.raw_scores = dict(zip(genres, scored.scores, strict=True))
    elif preprocessed.audio_error:
        result.status, reasons = "failed", [preprocessed.audio_error]
    elif not reasons:
        inputs = sorted(
            {preprocessing.input for preprocessing in model.preprocessing_by_encoder.values()}
        )
        message = f"the song has no {' or '.join(inputs)}, which this model needs"
        reasons = [Reason(message, FailureCode.NO_INPUT)]
    if reasons:
        result.reason = "; ".join(reason.message for reason in reasons)
        result.reason_code = reasons[0].code
    if result.scores:
        decide_genres(result, model.manifest)
    return result
