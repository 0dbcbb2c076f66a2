"""One installation of genretag, controlled through its commands and over HTTP."""

import csv
import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from genretag.shared.settings import Settings
from harness.servers import HOST, find_free_port, wait_until

BIN = Path(sys.executable).parent
FAULT_INJECTION_PATH = str(Path(__file__).parent / "fault_injection")
# Defaults that point at a closed loopback port, so that no test can reach an external server.
ISOLATED_ENVIRONMENT = {
    "GENRETAG_BROKER_URL": f"redis://{HOST}:1/0",
    "AWS_ENDPOINT_URL": f"http://{HOST}:1",
    "AWS_ACCESS_KEY_ID": "none",
    "AWS_SECRET_ACCESS_KEY": "none",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# A Python warning, printed or raised, or nanobind's report of leaks at exit.
LIBRARY_WARNING = re.compile(r"\b[A-Z]\w*Warning[:(]|nanobind: leaked")


def assert_no_library_warnings(output):
    lines = [line for line in output.splitlines() if LIBRARY_WARNING.search(line)]
    assert not lines, "Library warnings in the output:\n" + "\n".join(dict.fromkeys(lines))


def is_product_variable(variable):
    return variable.startswith(("GENRETAG_", "AWS_")) and variable != "GENRETAG_MUSICNN_WHEEL"


def write_table(path, rows):
    """Write `rows` to the CSV file `path`, with the first row's keys as the header."""
    rows = iter(rows)
    first_row = next(rows)
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(first_row))
        writer.writeheader()
        writer.writerow(first_row)
        writer.writerows(rows)
    return path


def read_table(path):
    """Return the rows of the CSV file `path`, with absolute paths in the `audio` column."""
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        row | {"audio": str(Path(path).absolute().parent / row["audio"])}
        if row.get("audio")
        else row
        for row in rows
    ]


class Deployment:
    """A home directory, its environment variables, and the services started in it."""

    def __init__(self, home, **settings):
        """The keys of `settings` are field names of `Settings`."""
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment = {
            name: value for name, value in os.environ.items() if not is_product_variable(name)
        } | ISOLATED_ENVIRONMENT
        self.environment["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        self.configure(home=home, **settings)
        self.services = []

    def __enter__(self):
        return self

    def __exit__(self, exception_type, *_):
        # Read first: after a SIGKILL, multiprocessing's resource tracker logs a leak warning.
        logs = [service.log for service in self.services]
        for service in self.services:
            service.kill()
        if exception_type is None:
            assert_no_library_warnings("\n".join(logs))

    def configure(self, **settings):
        self.environment |= {
            f"GENRETAG_{name.upper()}": str(value) for name, value in settings.items()
        }

    @property
    def settings(self):
        variables = {
            name: value for name, value in self.environment.items() if name.startswith("GENRETAG_")
        }
        return Settings(
            **{name.removeprefix("GENRETAG_").lower(): value for name, value in variables.items()}
        )

    def run(self, *arguments, expected_status=0, timeout_seconds=180):
        """Run `genretag` with `arguments`; assert its exit status and that it prints no warning."""
        completed = subprocess.run(
            ["genretag", *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout_seconds,
        )
        assert completed.returncode == expected_status, (
            f"{arguments} exited with status {completed.returncode}:\n{completed.stderr}"
        )
        assert_no_library_warnings(completed.stderr)
        return completed

    def run_to_file(self, path, *arguments):
        with open(path, "wb") as file:
            subprocess.run(["genretag", *arguments], env=self.environment, stdout=file, check=True)
        return path

    def read_status(self):
        return json.loads(self.run("status", "--json").stdout)

    def read_results(self, *arguments, **options):
        """Return the results that the command `arguments` prints, by id. Defaults to `export`."""
        output = self.run(*arguments or ["export"], "--format", "jsonl", **options).stdout
        return {result["id"]: result for result in map(json.loads, output.splitlines())}

    def start(self, *command, ready=True):
        """Start a service. `command` is one `genretag` subcommand, or a full command line."""
        service = Service(self, command if len(command) > 1 else ("genretag", *command))
        self.services.append(service)
        return service.wait_until_ready() if ready else service

    def serve(self, *options):
        """Start `genretag serve` and return its base URL."""
        port = find_free_port()
        service = self.start("genretag", "serve", "--port", port, *options, ready=False)
        service.port = port
        service.wait_until_ready("/healthz")
        return f"http://{HOST}:{port}"


class Service:
    """A background process with a log file and an HTTP port."""

    def __init__(self, deployment, command):
        self.port = find_free_port()
        self._log_path = deployment.home / f"{self.port}.log"
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=deployment.environment | {"GENRETAG_METRICS_PORT": str(self.port)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        """Return the status and the body of a GET request; `(None, "")` if it cannot connect."""
        try:
            with urllib.request.urlopen(f"http://{HOST}:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def wait_until_ready(self, path="/readyz"):
        def is_ready():
            assert self.process.poll() is None, self.log
            return self.get(path)[0] == 200

        wait_until(is_ready, "a service to be ready", interval_seconds=0.1)
        return self

    def get_metric(self, name, **labels):
        """Return the sum of the samples of metric `name` that have `labels`."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [
            sample for family in families for sample in family.samples if sample.name == name
        ]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def get_child_processes(self):
        return psutil.Process(self.process.pid).children()

    def get_memory_bytes(self):
        """Return the resident set size of the process and its children."""
        return sum(
            process.memory_info().rss
            for process in (psutil.Process(self.process.pid), *self.get_child_processes())
        )

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
