import shutil

import pytest

from harness.deployment import Deployment
from tests.released.restore import extract_archive


@pytest.fixture(scope="session")
def starter_registry(tmp_path_factory):
    """A registry directory with the current code's starter in production."""
    with Deployment(tmp_path_factory.mktemp("starter")) as deployment:
        deployment.run("models", "starter", "--promote")
        return deployment.home / "models"


@pytest.fixture(scope="session")
def released_registry(starter_registry, tmp_path_factory):
    """The released registry directory.

    The pretrained musicnn weights are not committed, so they are copied from the starter. Loading
    a version verifies them against the SHA-256 in its released manifest.
    """
    directory = extract_archive("models", tmp_path_factory.mktemp("released")) / "models"
    for manifest in directory.glob("*/manifest.json"):
        if "musicnn.safetensors" in manifest.read_text("utf-8"):
            shutil.copy(starter_registry / "v1/musicnn.safetensors", manifest.parent)
    return directory


@pytest.fixture
def music_directory(tmp_path):
    """The audio files that the released catalogs locate under /music."""
    return extract_archive("music", tmp_path / "music")
