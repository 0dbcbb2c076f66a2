"""A library's warning fails the test that caused it, in whichever process it is issued."""

import os
import warnings

import pytest

from harness.deployment import Deployment

DEPRECATIONS = [DeprecationWarning, PendingDeprecationWarning, FutureWarning]


def inject_warning(deployment, category, module):
    """Issue a warning of `category` when one of the deployment's processes imports `module`."""
    (directory := deployment.home / "injected").mkdir()
    (directory / "sitecustomize.py").write_text(
        "import sys, warnings\n"
        "def warn_on_import(event, arguments):\n"
        f"    if event == 'import' and arguments[0] == {module!r}:\n"
        f"        warnings.warn('injected', {category.__name__}, stacklevel=2)\n"
        "sys.addaudithook(warn_on_import)\n"
    )
    paths = filter(None, [str(directory), os.environ.get("PYTHONPATH")])
    deployment.environment["PYTHONPATH"] = os.pathsep.join(paths)


@pytest.mark.parametrize("category", DEPRECATIONS)
def test_a_deprecation_is_an_error_in_the_test_process(category):
    with pytest.raises(category):
        warnings.warn("injected", category, stacklevel=1)


@pytest.mark.parametrize("category", [*DEPRECATIONS, UserWarning])
def test_a_warning_in_a_command_fails_the_test(empty_deployment, category):
    inject_warning(empty_deployment, category, "genretag.shared.logs")
    with pytest.raises(AssertionError, match=f"{category.__name__}: injected"):
        empty_deployment.run("--version")


def test_a_deprecation_in_a_decoder_fails_the_test(deployment, sample_directory):
    inject_warning(deployment, DeprecationWarning, "soxr")
    deployment.configure(decoders=1)
    with pytest.raises(AssertionError, match=r"DeprecationWarning(: |\(')injected"):
        deployment.run("tag", sample_directory / "audio/metal-4a.mp3")


def test_a_warning_in_a_service_log_fails_the_test(tmp_path):
    deployment = Deployment(tmp_path)
    inject_warning(deployment, UserWarning, "uvicorn")
    with pytest.raises(AssertionError, match="UserWarning: injected"), deployment:
        deployment.serve()
