"""The S3 client, configured by the standard `AWS_*` environment variables."""

import functools
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import boto3
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from genretag.shared.errors import AccessDeniedError, UnavailableError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import ObjectTypeDef

CONNECT_TIMEOUT_SECONDS = 5
READ_TIMEOUT_SECONDS = 10
MAX_CONNECTIONS = 32
CLIENT_RESET_SECONDS = 5  # the minimum interval: creating a client is CPU-intensive
READABLE_KEY_SECONDS = 900  # bounds the deferrals if the key has since been deleted
PROBE_KEY_COUNT = 3

_next_reset_at = 0.0
_regions_by_bucket: dict[str, str] = {}
_readable_keys_by_bucket: dict[str, tuple[str, float]] = {}  # the last key read, and when
_client_lock = threading.Lock()  # a client is thread-safe, but its construction is not


def get_client(aws_region: str | None = None) -> "S3Client":
    """Return the process-wide client for `aws_region`, or for the configured region."""
    with _client_lock:
        return _create_client(aws_region)


@functools.cache
def _create_client(aws_region: str | None) -> "S3Client":
    config = Config(
        region_name=aws_region,
        s3={"addressing_style": "virtual"} if aws_region else None,
        signature_version="s3v4",
        connect_timeout=CONNECT_TIMEOUT_SECONDS,
        read_timeout=READ_TIMEOUT_SECONDS,
        retries={"total_max_attempts": 2, "mode": "standard"},
        max_pool_connections=MAX_CONNECTIONS,
        # Many S3-compatible servers reject the newer default checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return boto3.Session().client("s3", config=config)


def _reset_clients() -> None:
    """Discard the clients, which keep the credentials and settings that they were created with."""
    global _next_reset_at
    with _client_lock:
        if time.monotonic() >= _next_reset_at:
            _next_reset_at = time.monotonic() + CLIENT_RESET_SECONDS
            _create_client.cache_clear()


def get_error_code(error: ClientError) -> str:
    """Return the S3 error code of `error`, such as `NoSuchBucket`."""
    return error.response.get("Error", {}).get("Code", "")


def build_unavailable_error(bucket: str, cause: object) -> UnavailableError:
    """Return the error that reports `bucket` as inaccessible because of `cause`."""
    error_class = AccessDeniedError if cause == "AccessDenied" else UnavailableError
    return error_class(
        f"Can't use s3://{bucket} ({cause}). Check the bucket and the AWS_* settings."
    )


@contextmanager
def translate_errors(bucket: str) -> Iterator["S3Client"]:
    """Yield the client, and convert its errors to `UnavailableError`.

    After an error, the next client reads the credentials again.
    """
    try:
        yield get_client()
    # botocore raises built-in errors for expired credentials, an invalid endpoint or a token file.
    except (ClientError, BotoCoreError, RuntimeError, ValueError, OSError) as error:
        _reset_clients()
        cause = get_error_code(error) if isinstance(error, ClientError) else error
        raise build_unavailable_error(bucket, cause) from error


def create_presigned_url(bucket: str, key: str) -> str:
    """Return a presigned GET URL for the object `key` in `bucket`."""
    with translate_errors(bucket) as s3:
        if s3.meta.endpoint_url.endswith(".amazonaws.com"):
            s3 = get_client(_get_bucket_region(bucket))
        return s3.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key})


def _get_bucket_region(bucket: str) -> str | None:
    """Return the region of `bucket`. boto3 follows region redirects; a presigned URL cannot."""
    if bucket not in _regions_by_bucket:
        try:
            headers = get_client().head_bucket(Bucket=bucket)["ResponseMetadata"]["HTTPHeaders"]
        except ClientError as error:  # a denial also has the region header
            headers = error.response["ResponseMetadata"].get("HTTPHeaders", {})
        if region := headers.get("x-amz-bucket-region"):
            _regions_by_bucket[bucket] = region
    return _regions_by_bucket.get(bucket)


def send_presigned_request(client: "S3Client", url: str, headers: dict[str, str]) -> AWSResponse:
    """GET `url` through the connection pool, proxy and certificates of `client`, with no retry."""
    session = client._endpoint.http_session  # type: ignore[attr-defined]
    response: AWSResponse = session.send(AWSRequest("GET", url, headers).prepare())
    return response


def record_readable_key(bucket: str, key: str) -> None:
    """Remember that `key` was read, for `check_bucket_access`."""
    _readable_keys_by_bucket[bucket] = key, time.monotonic()


def check_bucket_access(client: "S3Client", bucket: str, denied_key: str) -> None:
    """Raise `AccessDeniedError` if objects that exist are denied as `denied_key` was.

    It probes a recently read key and, if listing is allowed, the keys after `denied_key`. If it
    returns, the denial is attributed to `denied_key`, which may not exist.
    """
    recent_key, read_at = _readable_keys_by_bucket.get(bucket, (denied_key, 0))
    is_recent = recent_key != denied_key and time.monotonic() - read_at < READABLE_KEY_SECONDS
    if is_recent and not _is_denied(client, bucket, recent_key):
        return
    listed_keys = []
    with suppress(ClientError):
        page = client.list_objects_v2(Bucket=bucket, StartAfter=denied_key, MaxKeys=PROBE_KEY_COUNT)
        listed_keys = [entry["Key"] for entry in page.get("Contents", [])]
    if (is_recent or listed_keys) and all(_is_denied(client, bucket, key) for key in listed_keys):
        _reset_clients()
        raise build_unavailable_error(bucket, "AccessDenied")


def _is_denied(client: "S3Client", bucket: str, key: str) -> bool:
    """Return whether a policy denies `key`. Raise `ClientError` if the credentials are invalid."""
    try:
        client.get_object(Bucket=bucket, Key=key, Range="bytes=0-0")["Body"].close()
    except ClientError as error:
        if get_error_code(error) not in (
            "AccessDenied",
            "NoSuchKey",
            "InvalidRange",
            "InvalidObjectState",
        ):
            raise
        return get_error_code(error) == "AccessDenied"
    return False


def list_objects(bucket: str, prefix: str) -> Iterator["ObjectTypeDef"]:
    """Yield the objects in `bucket` whose key starts with `prefix`."""
    with translate_errors(bucket) as s3:
        for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            yield from page.get("Contents", [])


def read_object(bucket: str, key: str, max_bytes: int | None = None) -> bytes | None:
    """Return an object's content, truncated to `max_bytes`, or None if it does not exist."""
    with translate_errors(bucket) as s3:
        try:
            with closing(s3.get_object(Bucket=bucket, Key=key)["Body"]) as body:
                return body.read(max_bytes)
        except s3.exceptions.NoSuchKey:
            return None


def get_etag(bucket: str, key: str) -> str | None:
    """Return an object's ETag without quotes; None if it does not exist, and "" if it is denied."""
    if not key:
        return None
    with translate_errors(bucket) as s3:
        try:
            etag = s3.head_object(Bucket=bucket, Key=key)["ETag"]
        except ClientError as error:
            if get_error_code(error) == "404":
                return None
            # A response to HEAD has no error code, so it takes a GET to rule out bad credentials.
            if get_error_code(error) != "403" or not _is_denied(s3, bucket, key):
                raise
            check_bucket_access(s3, bucket, key)
            return ""
    record_readable_key(bucket, key)
    return etag.strip('"')
