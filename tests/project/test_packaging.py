import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.deployment import BIN, read_table, write_table
from harness.servers import SERVERS_DIRECTORY

ROOT = Path(__file__).parents[2]
CONSTRAINTS = ROOT / "constraints.txt"
PACKAGES = ("cli", "shared", "trainer", "web", "worker")
PYTHON_VERSIONS = ("3.14", "3.15")
PLATFORMS = [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64")]


def run_command(*command, **options):
    completed = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert completed.returncode == 0, completed.stdout + completed.stderr
    return completed.stdout


def get_make_environment():
    """Return `os.environ` without the variables of an enclosing `make test`."""
    inherited = ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "PYTHON")
    return {name: value for name, value in os.environ.items() if name not in inherited}


def find_python(version):
    """Return an interpreter of `version` that runs. A pyenv shim on PATH may not."""
    for directory in (*os.get_exec_path(), *Path(SERVERS_DIRECTORY).glob("*/bin")):
        if path := shutil.which(f"python{version}", path=directory):
            command = [path, "-c", "import sys; print(sys.executable)"]
            completed = subprocess.run(command, capture_output=True, text=True)
            if completed.returncode == 0:
                return completed.stdout.strip()
    outcome = pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip
    raise outcome.Exception(f"python{version} is not installed")


def read_pins():
    lines = CONSTRAINTS.read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def select_requirements(lines, version, system, machine):
    """Return, by name, the requirements in `lines` whose markers hold on that platform."""
    environment = {
        "python_version": version,
        "python_full_version": f"{version}.0",
        "sys_platform": system,
        "platform_machine": machine,
    }
    return {
        canonicalize_name(requirement.name): requirement
        for requirement in map(Requirement, lines)
        if not requirement.marker or requirement.marker.evaluate(environment)
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the files that a build reads, outside the checkout."""
    source = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, source / package, ignore=ignore)
    for file in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / file, source)
    return source


@pytest.fixture(scope="module")
def git_url(source, tmp_path_factory):
    repository = shutil.copytree(source, tmp_path_factory.mktemp("git") / "repository")
    shutil.copy(ROOT / ".gitignore", repository)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    environment = {"PATH": os.environ["PATH"]}  # without the user's configuration and hooks
    for arguments in (["init"], ["add", "."], ["commit", "--message=Add the source"]):
        run_command("git", *identity, *arguments, cwd=repository, env=environment)
    return f"git+{repository.as_uri()}"


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """The wheel, built from the sdist."""
    output_directory = tmp_path_factory.mktemp("dist")
    options = "--python", sys.executable, "--build-constraints", CONSTRAINTS
    run_command(BIN / "uv", "build", *options, "--out-dir", output_directory, source)
    return next(output_directory.glob("*.whl"))


@pytest.fixture
def venv(tmp_path):
    yield tmp_path / "venv"
    shutil.rmtree(tmp_path / "venv", ignore_errors=True)  # 6 GB where uv cannot use hard links


def test_gpu_tests_and_benchmark_import_only_a_gpu_hosts_libraries():
    gpu_modules = "tests.gpu.test_devices, tests.gpu.test_training_loop, benchmarks.gpu"
    code = f"import sys, {gpu_modules}; print(*sys.modules)"
    loaded_modules = subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, text=True
    ).split()
    unavailable_modules = (
        "av boto3 celery chardet joblib platformdirs pydantic scipy sklearn soxr sqlalchemy"
    )
    assert "torchaudio" in loaded_modules
    assert not set(unavailable_modules.split()) & set(loaded_modules)


def test_make_run_preserves_special_characters_in_a_directory_name(tmp_path):
    directory = tmp_path / 'it\'s $HOME & "músicas" (1)'
    directory.mkdir()
    command = ["make", f"--assume-old={sys.prefix}/installed", f"VENV={sys.prefix}", "run"]
    completed = subprocess.run(
        [*command, f"MUSIC={directory}"],
        cwd=ROOT,
        env=get_make_environment(),
        capture_output=True,
        text=True,
    )
    assert (completed.returncode, completed.stderr.strip()) == (0, "Found no songs.")


@pytest.mark.parametrize("pinned_python_runs", [True, False])
def test_make_prefers_the_pinned_python_only_if_it_runs(tmp_path, pinned_python_runs):
    """Both interpreters are wrappers. Like a pyenv shim, `python3` fails inside the checkout."""
    version = (ROOT / ".python-version").read_text().strip()
    scripts = {
        f"python{version}": "echo /pinned/python" if pinned_python_runs else "exit 127",
        "python3": "[ ! -e .python-version ] && echo /default/python",
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = get_make_environment() | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    def find_interpreters(*arguments):
        command = "make", "--dry-run", f"VENV={tmp_path}/venv", *arguments
        return re.findall(r'"/(\w+)/python"', run_command(*command, cwd=ROOT, env=environment))

    assert find_interpreters("run") == ["pinned" if pinned_python_runs else "default"]
    assert find_interpreters("run", "PYTHON=/chosen/python") == ["chosen"]
    assert find_interpreters("gpu-test") == ["default"]


def test_pins_are_exact_versions_without_urls():
    pins = read_pins()
    assert pins
    assert [pin for pin in pins if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/@]+)?", pin)] == []


@pytest.mark.parametrize(("system", "machine"), PLATFORMS)
@pytest.mark.parametrize("version", PYTHON_VERSIONS)
def test_pins_satisfy_pyproject(version, system, machine):
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = [
        *pyproject["build-system"]["requires"],
        *pyproject["project"]["dependencies"],
        *pyproject["project"]["optional-dependencies"]["dev"],
    ]
    requirements = select_requirements(declared, version, system, machine)
    pins = select_requirements(read_pins(), version, system, machine)
    for name, requirement in requirements.items():
        assert name in pins, f"{name} is not pinned; run `make upgrade`"
        (pin,) = pins[name].specifier
        assert pin.version in requirement.specifier, f"{pins[name]}; run `make upgrade`"
    assert ("nlpo3" in requirements) == (version == "3.14" and machine != "aarch64")


def test_the_wheel_has_every_file_of_the_package(source, wheel):
    files = (path for package in PACKAGES for path in (source / package).rglob("*"))
    expected = {f"genretag/{path.relative_to(source)}" for path in files if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert any(name.endswith("licenses/NOTICE") for name in names)


@pytest.mark.parametrize(
    ("version", "distribution"), [("3.14", "wheel"), ("3.15", "wheel"), ("3.15", "git_url")]
)
def test_a_new_installation_tags_a_song(
    request, deployment, sample_directory, venv, version, distribution
):
    run_command(BIN / "uv", "venv", "--python", find_python(version), venv)
    options = "--python", venv, "--constraints", CONSTRAINTS, "--build-constraints", CONSTRAINTS
    run_command(BIN / "uv", "pip", "install", *options, request.getfixturevalue(distribution))

    song = read_table(sample_directory / "new.csv")[0]
    deployment.configure(decoders=1)
    deployment.environment.pop("PYTHONPATH", None)
    deployment.environment["PATH"] = str(venv / "bin")
    result = deployment.read_results("tag", write_table(deployment.home / "song.csv", [song]))[
        song["id"]
    ]
    assert (result["genres"], result["used"]) == (["Lukthung"], ["audio", "lyrics"])
