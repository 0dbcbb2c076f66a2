"""S3 access with restricted policies, invalid settings, proxies and concurrent writers."""

import base64
import io
import json
import os

import numpy as np
import pytest
import soundfile
from botocore.stub import Stubber

from genretag.shared import s3 as s3_module
from genretag.shared.audio.excerpts import extract_excerpts
from genretag.shared.audio.files import open_audio
from genretag.shared.errors import MissingAudioError, UnavailableError
from genretag.shared.location import Audio
from genretag.shared.models import Registry
from genretag.shared.readers.file_signatures import attach_signatures
from genretag.shared.song import Song
from tests.shared.audio.test_audio import EXCERPT_SPEC
from tests.shared.s3_proxy import S3Proxy

CONTENT = bytes(range(256)) * 1000  # several ranges


@pytest.fixture(autouse=True)
def reset_module_state(s3, monkeypatch):
    monkeypatch.setattr(s3_module, "_next_reset_at", 0)
    monkeypatch.setattr(s3_module, "_readable_keys_by_bucket", {})
    monkeypatch.setattr(s3_module, "_regions_by_bucket", {})
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)


@pytest.fixture
def proxy(s3, monkeypatch):
    with S3Proxy(s3.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{proxy.address}")
        yield proxy


def read_audio(url):
    with open_audio(Audio.at(url)) as file:
        return file.read()


def read_signatures(*urls):
    songs = [Song(url, Audio.at(url)) for url in urls]
    attach_signatures(songs, {})
    return [song.audio.signature for song in songs]


def use_profile(monkeypatch, path):
    """Make `path` the only source of credentials."""
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(path))
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)


@pytest.mark.parametrize("read", [read_audio, read_signatures])
def test_endpoint_without_a_scheme_is_an_outage(s3, monkeypatch, read):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"127.0.0.1:{s3.port}")
    with pytest.raises(UnavailableError, match="Invalid endpoint"):
        read("s3://music/probe")


def test_expired_credentials_are_an_outage_until_renewed(s3, monkeypatch, tmp_path):
    def write_credentials(expiration):
        keys = {"AccessKeyId": "test-access-key", "SecretAccessKey": "s3-secret"}
        (tmp_path / "keys").write_text(json.dumps({"Version": 1, **keys, "Expiration": expiration}))

    (tmp_path / "profile").write_text(f"[default]\ncredential_process = cat {tmp_path}/keys\n")
    use_profile(monkeypatch, tmp_path / "profile")
    write_credentials("2001-01-01T00:00:00Z")
    with pytest.raises(UnavailableError, match="still expired"):
        read_audio("s3://music/probe")
    write_credentials("2999-01-01T00:00:00Z")
    assert read_audio("s3://music/probe") == b"up"


@pytest.mark.parametrize("read", [read_audio, read_signatures])
def test_corrected_credentials_need_no_restart(monkeypatch, tmp_path, read):
    profile = "[default]\naws_access_key_id = test-access-key\naws_secret_access_key = {}\n"
    (tmp_path / "profile").write_text(profile.format("wrong"))
    use_profile(monkeypatch, tmp_path / "profile")
    with pytest.raises(UnavailableError, match="SignatureDoesNotMatch"):
        read("s3://music/probe")
    (tmp_path / "profile").write_text(profile.format("s3-secret"))
    assert all(read("s3://music/probe"))


def test_missing_key_without_list_bucket_fails_only_its_song(s3, proxy):
    proxy.allows_listing = False
    with pytest.raises(MissingAudioError):  # the first request of a new worker
        read_audio("s3://music/gone.mp3")
    url = s3.put_object("policy/a.mp3", CONTENT)
    missing_signature, signature = read_signatures("s3://music/gone.mp3", url)
    assert signature == s3.client.head_object(Bucket="music", Key="policy/a.mp3")["ETag"].strip('"')
    assert missing_signature == ""  # unknown, so a stored result is kept
    assert read_audio(url) == CONTENT
    with pytest.raises(MissingAudioError):
        read_audio("s3://music/gone.mp3")


def test_one_denied_object_fails_only_its_song(s3, proxy):
    proxy.denied_prefix = "policy/a"
    with pytest.raises(MissingAudioError, match="denied"):
        read_audio(s3.put_object("policy/a.mp3", CONTENT))


@pytest.mark.parametrize("read", [read_audio, read_signatures])
@pytest.mark.parametrize("allows_listing", [True, False])
def test_denial_of_every_object_is_an_outage(s3, proxy, read, allows_listing):
    proxy.allows_listing = allows_listing
    if not allows_listing:
        read("s3://music/probe")
    proxy.denied_prefix = ""
    with pytest.raises(UnavailableError, match="AccessDenied"):
        read(s3.put_object("policy/a.mp3", CONTENT))


def test_denied_production_file_is_not_treated_as_absent(proxy):
    proxy.denied_prefix = "models/"
    with pytest.raises(UnavailableError, match="AccessDenied"):
        Registry("s3://music/models").get_production_name()


def test_range_requests_send_the_credentials_of_a_proxy(s3, monkeypatch):
    url = s3.put_object("proxied.mp3", CONTENT)
    with S3Proxy(s3.port) as proxy:
        monkeypatch.setenv("http_proxy", f"http://me:p%40ss@{proxy.address}")
        assert read_audio(url) == CONTENT
    assert len(proxy.requests) > 1
    for target, headers in proxy.requests:
        assert "X-Amz-Signature" in target  # no fallback to boto3
        assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


@pytest.mark.parametrize("key", ["./a.mp3", "dots/./a.mp3", "dots//a.mp3"])
def test_key_is_requested_as_it_was_signed(s3, proxy, key):
    assert read_audio(s3.put_object(key, CONTENT)) == CONTENT
    assert {target.partition("?")[0] for target, _ in proxy.requests} == {f"/music/{key}"}


@pytest.mark.parametrize("replacement", [CONTENT[::-1], b"shorter"], ids=["same size", "shorter"])
def test_object_replaced_during_a_read_is_not_spliced(s3, replacement):
    with open_audio(Audio.at(s3.put_object("replaced.mp3", CONTENT))) as file:
        s3.put_object("replaced.mp3", replacement)
        with pytest.raises(UnavailableError, match="replaced during a read"):
            file.read()


def test_replacement_is_an_outage_for_the_decoder(s3):
    def build_wav(seed):
        buffer = io.BytesIO()
        soundfile.write(
            buffer, np.random.default_rng(seed).uniform(-1, 1, 10**6), 16000, format="WAV"
        )
        return buffer.getvalue()

    with open_audio(Audio.at(s3.put_object("replaced.wav", build_wav(0)))) as file:
        s3.put_object("replaced.wav", build_wav(1))
        with pytest.raises(UnavailableError, match="replaced during a read"):
            extract_excerpts(file, EXCERPT_SPEC)


def test_only_a_successful_region_lookup_is_cached():
    with Stubber(s3_module.get_client()) as stubber:  # the S3 server has no regions
        stubber.add_client_error("head_bucket", "503", http_status_code=503)
        headers = {"HTTPHeaders": {"x-amz-bucket-region": "sa-east-1"}}
        stubber.add_client_error("head_bucket", "403", response_meta=headers)
        regions = [s3_module._get_bucket_region("samba") for _ in range(3)]
    assert regions == [None, "sa-east-1", "sa-east-1"]
