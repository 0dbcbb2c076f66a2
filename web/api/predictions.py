"""The route that tags an upload or pasted lyrics, without storing either."""

import shutil
import tempfile
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from genretag.shared.errors import GenretagError
from genretag.shared.song import MAX_LYRICS_CHARACTERS
from genretag.web.api.schemas import Prediction
from genretag.web.dependencies import ServicesDependency

router = APIRouter()


@router.post("/try")
def predict_genres(
    services: ServicesDependency,
    audio: UploadFile | None = None,
    lyrics: Annotated[str, Form(max_length=MAX_LYRICS_CHARACTERS)] = "",
) -> Prediction:
    """Return the scores and the taggram of an uploaded `audio` file, `lyrics`, or both."""
    if not audio and not lyrics.strip():
        raise GenretagError("Provide an audio file, lyrics, or both.")
    with tempfile.NamedTemporaryFile() as file:
        if audio:
            shutil.copyfileobj(audio.file, file)
            file.flush()
        return Prediction(**services.tagger.tag_song(file.name if audio else None, lyrics))
