"""No form of a source's address stores or prints a secret."""

import json

import pytest
import sqlalchemy as sa

from genretag.shared.catalog import Catalog
from genretag.shared.errors import GenretagError
from genretag.worker.connectors.addresses import normalize_address, remove_secrets
from genretag.worker.connectors.config import SourceDefinition, list_sources, save_source


@pytest.mark.parametrize(
    ("address", "password", "expected_stored"),
    [
        ("postgresql://me:p@ss@db/music", "p@ss", "postgresql://me@db/music"),
        ("postgresql://me:p%40ss@db/music", "p@ss", "postgresql://me@db/music"),
        (" Postgres://me:a/b:#?c=@d@db:5/music ", "a/b:#?c=@d", "postgres://me@db:5/music"),
        ("postgresql://me@corp:p@ss@db/music", "p@ss", "postgresql://me%40corp@db/music"),
        ("postgresql://me@db/my@music", None, "postgresql://me@db/my%40music"),
        (
            "postgresql://db:5/music?password=p@ss&user=me",
            "p@ss",
            "postgresql://db:5/music?user=me",
        ),
        ("postgresql://db/music?x=1&password=p@ss", "p@ss", "postgresql://db/music?x=1"),
        (
            "postgresql://db/music?sslpassword=a&oauth_client_secret=b",
            None,
            "postgresql://db/music",
        ),
        (
            "host=db port=5 user=me password='p@ s/' dbname=music",
            "p@ s/",
            "postgresql://me@db:5/music",
        ),
        (
            "host = /run/pg dbname = music sslpassword = a",
            None,
            "postgresql:///music?host=%2Frun%2Fpg",
        ),
    ],
)
def test_password_is_parsed_whole_and_removed(address, password, expected_stored):
    normalized = normalize_address(address)
    url = sa.make_url(normalized)
    assert (url.password or url.query.get("password")) == password
    assert remove_secrets(normalized) == expected_stored
    assert normalize_address(normalized) == normalized


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:p@hunter2/x@db/music",
        "host=db password='hunter2",
        "host=db password=my hunter2",
        "host=db;password=hunter2",
        "Server=db;User Id=me;Pwd=hunter2",
        "me:hunter2@db/music",
        "postgresql:/me:hunter2@db/music",
        "s3://key:hunter2@music/",
    ],
)
def test_invalid_address_is_not_quoted(address):
    with pytest.raises(GenretagError, match="address") as exc_info:
        normalize_address(address)
    assert "hunter2" not in str(exc_info.value)


@pytest.mark.parametrize(
    "address", ["music.db", "/mnt/a:b@c", "s3://music/a:b@c", "sqlite:///a@b.db"]
)
def test_other_addresses_are_unchanged(address):
    assert remove_secrets(normalize_address(address)) == address


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://genretag:p@hunter2@127.0.0.1:{port}/{database}?sslpassword=hunter2",
        "host=127.0.0.1 port={port} user=genretag password='a hunter2' dbname={database}",
    ],
)
def test_added_source_syncs_without_storing_its_secrets(empty_deployment, postgres, template):
    database = postgres.create_database().rpartition("/")[2]
    address = template.format(port=postgres.port, database=database)
    query = "SELECT 1 AS id, 'la la la' AS lyrics"
    completed = empty_deployment.run("sources", "add", "s", address, "--query", query)
    assert "1 song added" in completed.stdout
    assert "The password is not stored" in completed.stderr
    assert "hunter2" not in completed.stdout + completed.stderr
    with Catalog(empty_deployment.settings.catalog_url) as catalog:
        (source,) = list_sources(catalog)
    assert (
        source.definition.address == f"postgresql://genretag@127.0.0.1:{postgres.port}/{database}"
    )


def test_secret_stored_by_an_earlier_release_is_not_listed(empty_deployment):
    definition = SourceDefinition(address="postgresql://db/music?sslpassword=hunter2", table="t")
    with Catalog(empty_deployment.settings.catalog_url) as catalog:
        save_source(catalog, "s", definition)
    (source,) = json.loads(empty_deployment.run("sources", "list", "--json").stdout)
    assert source["definition"]["address"] == "postgresql://db/music"
