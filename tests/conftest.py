import os
import shutil

import hypothesis
import pytest
from playwright.sync_api import sync_playwright

from genretag.shared.catalog import Catalog
from genretag.shared.models import Registry
from genretag.shared.readers import read_source
from genretag.shared.sample.generate import generate_sample_catalog
from genretag.shared.settings import Settings
from genretag.trainer.train import train_model
from harness import servers
from harness.deployment import ISOLATED_ENVIRONMENT, Deployment, is_product_variable

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"]
)
hypothesis.settings.load_profile("seeded")

SUBPROCESS_WARNING_FILTERS = (
    "error::DeprecationWarning,error::PendingDeprecationWarning,error::FutureWarning"
)


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for variable in filter(is_product_variable, list(os.environ)):
            patch.delenv(variable)
        for variable, value in ISOLATED_ENVIRONMENT.items():
            patch.setenv(variable, value)
        patch.setenv("PYTHONWARNINGS", SUBPROCESS_WARNING_FILTERS)
        patch.setenv("GENRETAG_HOME", str(tmp_path_factory.mktemp("home")))
        yield


def require_program(name):
    """Return the path of `name`. If it is missing, skip the test, or fail with REQUIRE_SERVERS."""
    if not (path := servers.find_program(name)):
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(
            f"{name} is not installed"
        )
    return path


@pytest.fixture(scope="session")
def require_servers():
    return lambda *server_classes: [
        require_program(server_class.program) for server_class in server_classes
    ]


@pytest.fixture
def page():
    """A page in headless Chromium. An uncaught script error or a dialog fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page, errors = browser.new_page(), []
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        yield page
        browser.close()
    assert errors == []


def create_server_fixture(server_class):
    @pytest.fixture(scope="session")
    def running_server(require_servers):
        require_servers(server_class)
        with server_class() as server:
            yield server

    return running_server


redis, postgres, s3_server = map(
    create_server_fixture, (servers.Redis, servers.Postgres, servers.S3)
)


@pytest.fixture
def s3(s3_server, monkeypatch):
    from genretag.shared.s3 import _create_client

    for variable, value in s3_server.environment.items():
        monkeypatch.setenv(variable, value)
    _create_client.cache_clear()
    yield s3_server
    _create_client.cache_clear()


@pytest.fixture(params=["sqlite", "postgresql"])
def catalog_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/catalog.db"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def catalog(catalog_url):
    with Catalog(catalog_url) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def sample_directory(tmp_path_factory):
    """A directory with the synthetic sample catalog: train.csv, new.csv and audio/."""
    directory = tmp_path_factory.mktemp("sample")
    generate_sample_catalog(directory, seconds=4)
    return directory


@pytest.fixture(scope="session")
def labelled_songs(sample_directory):
    """The songs of the sample's train.csv."""
    return list(read_source(str(sample_directory / "train.csv"), on_error=pytest.fail))


@pytest.fixture(scope="session")
def trained_settings(labelled_songs, tmp_path_factory):
    """Settings whose registry has v1 in production, and a v2 trained on one song fewer."""
    settings = Settings(home=tmp_path_factory.mktemp("trained"))
    registry = Registry(settings.models_url)
    for songs in (labelled_songs, labelled_songs[1:]):
        registry.publish_version(*train_model(settings, songs))
    registry.promote_version(registry.fetch_version("v1"))
    return settings


@pytest.fixture
def empty_deployment(tmp_path):
    """A deployment with no model version."""
    with Deployment(tmp_path / "home") as deployment:
        yield deployment


@pytest.fixture
def deployment(empty_deployment, trained_settings):
    """A deployment with v1 in production and v2 published."""
    shutil.copytree(trained_settings.models_url, empty_deployment.home / "models")
    return empty_deployment


@pytest.fixture
def broker_deployment(deployment, redis):
    """A deployment with v1 in production and a Redis broker."""
    deployment.configure(broker_url=redis.url, decoders=1)
    return deployment
