"""The route that serves an audio excerpt for the review page."""

import io
import wave
from concurrent.futures import Future
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from genretag.shared.catalog.songs import read_songs
from genretag.shared.decoding.pool import DecodeRequest
from genretag.shared.errors import SongError
from genretag.shared.location import relocate_audio
from genretag.shared.preprocessing_specs import DecodeJob, ExcerptSpec, PreprocessedSong
from genretag.shared.result import FailureCode
from genretag.web.dependencies import ServicesDependency

EXCERPT_SPEC = ExcerptSpec(sr=32000, samples=20 * 32000, excerpts=1, rms_db=-20.0)
MIN_START = 1e-6  # for a track without a valid header, the decoder reads a start of 0 as unset

router = APIRouter()


@router.get("/excerpt", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
def read_excerpt(
    id: str,
    services: ServicesDependency,
    start: Annotated[float, Query(ge=0, lt=1, description="A fraction of the duration.")] = 0.3,
) -> Response:
    """Return 20 s of a catalog song as WAV. It is decoded, so a non-audio file is never served."""
    (song,) = read_songs(services.catalog, numbers=services.client.get_song_numbers([id]))
    if not song.audio:
        raise SongError("the song has no audio", FailureCode.NO_INPUT)
    future: Future[PreprocessedSong] = Future()
    job = DecodeJob(
        relocate_audio(song.audio, services.settings.root_map),
        preprocessing_by_encoder={"": replace(EXCERPT_SPEC, start=max(start, MIN_START))},
    )
    services.decoder_pool.submit_request(DecodeRequest(0, job, future, future.set_result))
    if not (prepared := future.result()).inputs:
        raise SongError(*(prepared.audio_error or prepared.rejections[0]))
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(EXCERPT_SPEC.sr)
        file.writeframes((np.clip(prepared.inputs[""], -1, 1) * 32767).astype("<i2").tobytes())
    return Response(buffer.getvalue(), media_type="audio/wav")
