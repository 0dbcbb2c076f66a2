"""The view of an audio file that FFmpeg reads."""

import io

from genretag.shared.audio.files import get_file_size
from genretag.shared.errors import UnavailableError

ID3_HEADER_BYTES = 10
ID3V1_BYTES = 128


class DemuxerInput:
    """`file` without its name and without a leading ID3v2 tag.

    FFmpeg would let the name's extension affect format detection. It would also search the tag for
    every format's signature, which with cover art takes as long as decoding the excerpts.
    """

    def __init__(self, file: io.RawIOBase) -> None:
        self._file = file
        file.seek(0)
        self._start = _parse_id3_size(self.read(ID3_HEADER_BYTES))
        self.size = max(0, get_file_size(file) - self._start)
        self.seek(0)

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes. Raise `UnavailableError` on an I/O error."""
        try:
            return self._file.read(size) or b""
        except OSError as error:
            raise UnavailableError(f"Reading audio failed: {error.strerror}.") from None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Return the new position, which is negative if the seek failed."""
        if self._start and (offset, whence) == (self.size - ID3V1_BYTES, io.SEEK_SET):
            return -1  # FFmpeg would look for an ID3v1 tag instead, which costs an S3 request
        try:
            self._file.seek(offset + self._start if whence == io.SEEK_SET else offset, whence)
        except (OSError, OverflowError):  # a corrupt header has an offset outside the file
            return -1
        return self.tell()

    def tell(self) -> int:
        """Return the position, relative to the end of the tag."""
        return self._file.tell() - self._start


def _parse_id3_size(header: bytes) -> int:
    """Return the size of the ID3v2 tag that begins with `header`, or 0 if it is not one."""
    size_digits = header[6:]  # in base 128
    if not (header.startswith(b"ID3") and len(size_digits) == 4 and size_digits.isascii()):
        return 0
    body_size = sum(digit << 7 * index for index, digit in enumerate(reversed(size_digits)))
    has_footer = header[5] & 0x10
    return body_size + ID3_HEADER_BYTES * (2 if has_footer else 1)
