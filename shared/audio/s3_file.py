"""An S3 object as a seekable file that fetches only the ranges that are read."""

import io
import os
from collections import deque
from contextlib import AbstractContextManager, closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError, ConnectTimeoutError, ReadTimeoutError

from genretag.shared import s3
from genretag.shared.errors import MissingAudioError, SongError, UnavailableError
from genretag.shared.location import split_s3_url
from genretag.shared.result import FailureCode

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from mypy_boto3_s3 import S3Client

MIN_RANGE_BYTES = 64 << 10
MAX_RANGE_BYTES = 4 << 20
MAX_CACHED_RANGES = 8


class _RangeResponse(NamedTuple):
    data: bytes
    content_range: str | None = None
    """None if the server ignored the range, and `data` is the whole object."""
    etag: str | None = None


class S3File(io.RawIOBase):
    """Reads with HTTP range requests to a presigned URL.

    The URL is signed once: boto3 would use more CPU time per range than decoding the range does.
    If the object is replaced between two requests, reading raises `UnavailableError`.
    """

    def __init__(self, url: str, network_wait: AbstractContextManager[object]) -> None:
        self.read_ahead_bytes = MIN_RANGE_BYTES
        """The size of the first range after a seek. `extract_excerpts` sets it to one excerpt's."""
        self._bucket, self._key = split_s3_url(url)
        if not self._key:
            raise SongError("the audio URL has no object key")
        self._url = s3.create_presigned_url(self._bucket, self._key)
        self._network_wait = network_wait
        self._ranges: deque[tuple[int, bytes]] = deque(maxlen=MAX_CACHED_RANGES)
        self._position = self._size = self._sequential_bytes = self.fetched_bytes = 0
        self._etag: str | None = None
        self._fetch_range(0, MIN_RANGE_BYTES)
        s3.record_readable_key(self._bucket, self._key)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self._size:
            return 0
        start, data = self._get_range(self._position)
        target = memoryview(buffer)
        chunk = memoryview(data)[self._position - start :][: len(target)]
        target[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def _get_range(self, position: int) -> tuple[int, bytes]:
        for start, data in self._ranges:
            if start <= position < start + len(data):
                return start, data
        # The range size grows with the number of bytes that were read sequentially.
        start, data = self._ranges[-1]
        self._sequential_bytes = (
            self._sequential_bytes + len(data) if position == start + len(data) else 0
        )
        self._fetch_range(
            position,
            min(
                max(MIN_RANGE_BYTES, self._sequential_bytes // 2 or self.read_ahead_bytes),
                MAX_RANGE_BYTES,
            ),
        )
        return self._ranges[-1]

    def _fetch_range(self, start: int, length: int) -> None:
        byte_range = f"bytes={start}-{start + length - 1}"
        with self._network_wait, s3.translate_errors(self._bucket) as client:
            response = self._request_presigned_range(client, byte_range)
            data, content_range, etag = response or self._request_signed_range(client, byte_range)
        size = int(content_range.rpartition("/")[2]) if content_range else len(data)
        if self._ranges and (etag, size) != (self._etag, self._size):
            raise UnavailableError(f"An object in s3://{self._bucket} was replaced during a read.")
        if not data:
            raise SongError("the audio file is empty", FailureCode.EMPTY)
        self._etag, self._size = etag, size
        self._ranges.append((start if content_range else 0, data))
        self.fetched_bytes += len(data)

    def _request_presigned_range(
        self, client: "S3Client", byte_range: str
    ) -> _RangeResponse | None:
        """Return None for a failure other than a timeout."""
        with suppress(BotoCoreError):
            try:
                response = s3.send_presigned_request(client, self._url, {"Range": byte_range})
            except (ConnectTimeoutError, ReadTimeoutError) as error:
                # The error's text contains the presigned URL, which must not be logged.
                raise s3.build_unavailable_error(self._bucket, type(error).__name__) from None
            if response.status_code in (200, 206):
                headers = response.headers
                return _RangeResponse(
                    response.content, headers.get("Content-Range"), headers.get("ETag")
                )
        return None

    def _request_signed_range(self, client: "S3Client", byte_range: str) -> _RangeResponse:
        """Request through boto3, which retries, follows redirects and parses errors."""
        try:
            response = client.get_object(Bucket=self._bucket, Key=self._key, Range=byte_range)
        except ClientError as error:
            match s3.get_error_code(error):
                case "InvalidRange" | "416":
                    return _RangeResponse(b"")
                case "NoSuchKey":
                    raise MissingAudioError() from None
                case "InvalidObjectState":
                    raise SongError("the audio file is archived") from None
                case "AccessDenied":
                    s3.check_bucket_access(client, self._bucket, self._key)
                    raise MissingAudioError(
                        "the audio file is missing, or access to it is denied"
                    ) from None
            raise
        with closing(response["Body"]) as body:
            return _RangeResponse(body.read(), response.get("ContentRange"), response.get("ETag"))
