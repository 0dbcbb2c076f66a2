"""Tags songs from the queue or in process. The names exported here are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genretag.shared.errors import GenretagError as GenretagError
    from genretag.shared.inference.tagger import Tagger as Tagger
    from genretag.shared.location import Audio as Audio
    from genretag.shared.result import Result as Result
    from genretag.shared.song import Song as Song
    from genretag.worker.client import Client as Client

# Exports are imported lazily, so that a service that only enqueues does not load torch.
_EXPORT_MODULES = {
    "Audio": "genretag.shared.location",
    "Client": "genretag.worker.client",
    "GenretagError": "genretag.shared.errors",
    "Result": "genretag.shared.result",
    "Song": "genretag.shared.song",
    "Tagger": "genretag.shared.inference.tagger",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_EXPORT_MODULES[name]), name)
