"""The exception hierarchy. Each message states the cause and, where there is one, the remedy."""

from genretag.shared.result import FailureCode, Reason


class GenretagError(Exception):
    """The base class of expected errors, which are reported without a traceback."""


class SongError(GenretagError):
    """An error in one song's input, such as a missing or unreadable file. Only that song fails."""

    def __init__(self, message: str, code: FailureCode = FailureCode.OTHER) -> None:
        super().__init__(message)
        self.code = code

    @property
    def reason(self) -> Reason:
        """The message and the code, as stored in the song's result."""
        return Reason(str(self), self.code)


class MissingAudioError(SongError):
    """The audio file does not exist, although its root is available."""

    def __init__(self, message: str = "the audio file is missing") -> None:
        super().__init__(message, FailureCode.MISSING)


class UnknownSongError(GenretagError):
    """The catalog has no song with the requested id."""


class LabelRevisionError(GenretagError):
    """A song's labels changed after the revision that an edit was based on."""

    def __init__(self, labels: tuple[str, ...], label_revision: int) -> None:
        super().__init__(f"The song's labels have changed, and are at revision {label_revision}.")
        self.labels, self.label_revision = labels, label_revision


class UnavailableError(GenretagError):
    """A dependency, such as an object store, is unavailable. The operation can be retried."""


class AccessDeniedError(UnavailableError):
    """S3 denied a request. Without `s3:ListBucket`, that is also its answer for a missing key."""


class IncompleteRolloutError(GenretagError):
    """The production version changed, but the catalog's jobs were not updated for it."""


class DeviceError(UnavailableError):
    """A CUDA error after which the process cannot use the GPU until it is restarted."""


class VersionError(GenretagError):
    """A model version that is missing, corrupt, incomplete or in an unsupported format."""
