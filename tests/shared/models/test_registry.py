import json
import resource
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from genretag.shared.errors import GenretagError, UnavailableError, VersionError
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import DecisionRule, Manifest
from genretag.shared.models import Registry
from genretag.shared.models.resolution import resolve_version
from genretag.shared.models.stores import open_store
from genretag.shared.settings import Settings


@pytest.fixture(params=["directory", "s3"])
def registry_url(request, tmp_path):
    if request.param == "directory":
        return str(tmp_path / "models")
    return f"s3://{request.getfixturevalue('s3').bucket}/{uuid.uuid4().hex}"


def publish_stub_version(registry_url, marker="a"):
    files = {name: f"{marker} {name}".encode() for name in ("one", "two")}
    manifest = Manifest(
        recipe=marker,
        created="2026-01-01",
        genres=["ลูกทุ่ง"],
        encoders={},
        decision=DecisionRule({}, 0.2, exclusive=False),
        files={name: compute_sha256(data) for name, data in files.items()},
    )
    return Registry(registry_url).publish_version(manifest, files)


def test_publishing_does_not_promote(registry_url):
    registry = Registry(registry_url)
    assert registry.list_versions() == []
    assert (
        [publish_stub_version(registry_url), publish_stub_version(registry_url, "b")]
        == registry.list_versions()
        == ["v1", "v2"]
    )
    assert registry.fetch_version("V2").files["one"] == b"b one"
    with pytest.raises(VersionError, match="models starter --promote"):
        registry.fetch_version("production")


def test_rollback_undoes_promotions_in_reverse_order(registry_url):
    registry = Registry(registry_url)
    for name in [publish_stub_version(registry_url, marker) for marker in "abc"] + ["v3"]:
        registry.promote_version(registry.fetch_version(name))
    for name in ("v3", "v2"):
        assert [registry.roll_back_production()[1] for _ in range(2)] == [name, name]
        registry.complete_rollback(name)
    assert registry.get_production_name() == "v1"
    with pytest.raises(GenretagError, match="No earlier version"):
        registry.roll_back_production()


def test_concurrent_publishers_get_distinct_versions(registry_url):
    with ThreadPoolExecutor(8) as executor:
        names = list(
            executor.map(lambda marker: publish_stub_version(registry_url, marker), "abcdefghijkl")
        )
    assert len(set(names)) == 12
    assert [Registry(registry_url).fetch_version(name).manifest.recipe for name in names] == list(
        "abcdefghijkl"
    )


def test_partial_upload_is_not_listed_and_its_name_is_not_reused(registry_url):
    open_store(registry_url).write_object("v1/one", b"from an interrupted upload")
    assert publish_stub_version(registry_url) == "v2"
    assert Registry(registry_url).list_versions() == ["v2"]


@pytest.mark.parametrize(
    ("key", "data", "expected_message"),
    [
        ("v1/one", b"tampered", "SHA-256"),
        ("v1/two", None, "missing"),
        ("v1/manifest.json", b'{"format": 2, "rec', "corrupt manifest"),
        ("v1/manifest.json", b'{"format": 1}', "oldest supported format is 2"),
        ("v1/manifest.json", json.dumps({"format": 99}).encode(), "Upgrade"),
    ],
)
def test_corrupt_or_unsupported_version_is_rejected(registry_url, key, data, expected_message):
    publish_stub_version(registry_url)
    if data:
        open_store(registry_url).write_object(key, data)
    else:
        open_store(registry_url).delete_object(key)
    with pytest.raises(VersionError, match=expected_message):
        Registry(registry_url).fetch_version("v1")


@pytest.mark.parametrize("ref", ["../v1", "v9", "latest"])
def test_unknown_version_is_rejected(tmp_path, ref):
    with pytest.raises(VersionError, match="no model"):
        Registry(str(tmp_path)).fetch_version(ref)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n",
        b"\0" * 20,
        b"{}",
        b"[]",
        b'{"history": []}',
        b'{"history": "v1"}',
        b'{"history": [null]}',
    ],
)
def test_corrupt_production_file_does_not_select_the_starter(tmp_path, content):
    settings = Settings(home=tmp_path)
    open_store(settings.models_url).write_object("production.json", content)
    with pytest.raises(VersionError, match=r"production\.json is corrupt"):
        resolve_version(settings)


@pytest.mark.parametrize("has_checksum", [True, False], ids=["current", "release 0.1.0"])
def test_edited_manifest_is_rejected(registry_url, has_checksum):
    registry, store = Registry(registry_url), open_store(registry_url)
    publish_stub_version(registry_url)
    if not has_checksum:
        store.delete_object("v1/manifest.sha256")
        registry.promote_version(registry.fetch_version("v1"))
    content = store.read_object("v1/manifest.json")
    store.write_object("v1/manifest.json", content.replace("ลูกทุ่ง".encode(), b"Rock"))
    with pytest.raises(VersionError, match=r"manifest\.json doesn't match its SHA-256"):
        registry.fetch_version("v1")
    store.write_object("v1/manifest.json", content)
    assert registry.fetch_version("v1").manifest.genres == ["ลูกทุ่ง"]


def test_failed_write_leaves_no_file_in_the_registry(tmp_path):
    registry = Registry(str(tmp_path))
    version = registry.fetch_version(publish_stub_version(str(tmp_path)))
    expected_files = {path for path in tmp_path.rglob("*") if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))  # fails mid-write, as ENOSPC does
    try:
        with pytest.raises(UnavailableError, match=r"Cannot write .*large.*disk space"):
            registry.publish_version(version.manifest, version.files | {"large": bytes(10**7 + 1)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == expected_files
    assert publish_stub_version(str(tmp_path)) == "v2"
