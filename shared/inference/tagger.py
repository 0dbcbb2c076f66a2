"""The in-process tagging API."""

import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Self

from genretag.shared.errors import GenretagError
from genretag.shared.inference.batcher import MAX_LIGHTWEIGHT_BATCH_SIZE
from genretag.shared.inference.model import Model, ScoredSong
from genretag.shared.inference.pipeline import Pipeline, submit_in_order
from genretag.shared.inference.results import TaggedSong, wait_for_output, wait_for_song
from genretag.shared.inference.taggram import Taggram, compute_taggrams
from genretag.shared.location import Audio
from genretag.shared.lyrics.language import normalize_language_code
from genretag.shared.manifest import ModelVersion
from genretag.shared.models.resolution import resolve_version
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from genretag.shared.preprocessing_specs import ExcerptSpec
from genretag.shared.readers import read_source
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


class Tagger:
    """Tags songs in this process, with no server. Safe to share between threads.

    `model` is a version such as "v3", or "starter"; by default, the one in production.
    Without `context`, `tag_all` scores each song alone.
    """

    def __init__(
        self,
        model: str | ModelVersion | None = None,
        *,
        whole_track: bool = False,
        context: bool = True,
        settings: Settings | None = None,
    ) -> None:
        settings = settings or Settings.from_environment()
        version = model if isinstance(model, ModelVersion) else resolve_version(settings, model)
        self._pipeline = Pipeline(settings)
        self._closed, self._use_context = False, context
        try:
            self.model = Model(version, self._pipeline.device)
        except BaseException:
            self.close()
            raise
        self._preprocessing_by_encoder = {
            name: spec.with_whole_track() if whole_track and isinstance(spec, ExcerptSpec) else spec
            for name, spec in self.model.preprocessing_by_encoder.items()
        }
        self.max_in_flight = (
            3 * self._pipeline.decoder_count
            if whole_track
            else self._pipeline.capacity + 2 * MAX_LIGHTWEIGHT_BATCH_SIZE
        )
        """The maximum number of songs that are submitted and not yet returned."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the decoder processes."""
        if not self._closed:
            self._closed = True
            self._pipeline.close()

    def tag(
        self,
        audio: Location | None = None,
        *,
        lyrics: str | None = None,
        language: str | None = None,
    ) -> Result:
        """Tag one song from its `audio` (a path or an `s3://` URL), its `lyrics`, or both."""
        song = Song(
            audio=Audio.at(audio) if audio else None,
            lyrics=lyrics,
            language=normalize_language_code(language or ""),
        )
        return wait_for_output(song, self.submit_song(song), self.model).result

    def tag_all(
        self,
        songs: Location | Iterable[Song | Location],
        *,
        on_scored: Callable[[], object] = lambda: None,
    ) -> Iterator[Result]:
        """Tag a source, or an iterable of songs and audio paths. Yield results in input order.

        Context needs all of an artist's songs, so results from the first song with an artist
        onward are yielded at the end. `on_scored` is called as each song is scored.
        """
        if isinstance(songs, str | os.PathLike):
            songs = read_source(os.fspath(songs), on_error=log.warning)
        songs = (s if isinstance(s, Song) else Song(audio=Audio.at(s)) for s in songs)
        has_context = self._use_context and self.model.manifest.context
        siblings: list[Sibling] = []
        for song, _, output in self.iterate_tagged_songs(songs):
            on_scored()
            sibling = Sibling.from_song(song, output.result)
            if has_context and (siblings or sibling.artist_key):
                siblings.append(sibling)
            else:
                yield output.result
        apply_context(siblings, self.model.manifest)
        yield from (sibling.result for sibling in siblings if sibling.result)

    def iterate_tagged_songs(self, songs: Iterable[Song]) -> Iterator[TaggedSong]:
        """Tag `songs` in batches, and yield each with its raw scores and output, in input order."""
        for song, future in submit_in_order(songs, self.submit_song, self.max_in_flight):
            yield wait_for_song(song, future, self.model)

    def taggram(self, audio: Location, *, language: str | None = None) -> Taggram:
        """Score each time window of `audio`. Raise `SongError` if the audio is unusable."""
        excerpt_specs = {
            name: spec.with_whole_track()
            for name, spec in self.model.preprocessing_by_encoder.items()
            if isinstance(spec, ExcerptSpec)
        }
        if not excerpt_specs:
            raise GenretagError(
                f"Model {self.model.name} has no audio encoder, which a taggram requires."
            )
        song = Song(audio=Audio.at(audio), language=normalize_language_code(language or ""))
        batch_function = functools.partial(compute_taggrams, self.model)
        future: Future[Taggram] = self._get_open_pipeline().submit_song(
            song, excerpt_specs, batch_function, timeline=True
        )
        return future.result()

    def submit_song(self, song: Song) -> Future[ScoredSong]:
        """Queue `song`, and return a future of its raw scores and embeddings."""
        song = replace(song, language=normalize_language_code(song.language or ""))
        embeddings = self.model.embedding_codec.unpack_embeddings(song.embeddings)
        return self._get_open_pipeline().submit_song(
            song, self._preprocessing_by_encoder, self.model.score_batch, embeddings=embeddings
        )

    def _get_open_pipeline(self) -> Pipeline:
        if self._closed:
            raise GenretagError("This Tagger is closed.")
        return self._pipeline
