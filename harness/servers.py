"""The servers that the tests use, on loopback. Each can be killed, suspended and restarted."""

import glob
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
import uuid
from contextlib import suppress
from pathlib import Path

import boto3
import psycopg
import redis
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

HOST = "127.0.0.1"
SERVERS_DIRECTORY = Path(__file__).parent.parent / ".servers"


def find_program(name):
    """Return the path of the executable `name`, or None if it is not installed."""
    directories = [
        *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
        *glob.glob(f"{SERVERS_DIRECTORY}/*/bin"),
        os.environ["PATH"],
        "/usr/sbin",  # Debian's pgbouncer
    ]
    return shutil.which(name, path=os.pathsep.join(directories))


def find_free_port():
    """Return a free port below the ephemeral range.

    The port 10000 higher is free too, because SeaweedFS uses it for gRPC.
    """
    while True:
        port = 11000 + uuid.uuid4().int % 9000
        with socket.socket() as base_socket, socket.socket() as grpc_socket, suppress(OSError):
            base_socket.bind((HOST, port))
            grpc_socket.bind((HOST, port + 10000))
            return port


def wait_until(condition, description, timeout_seconds=90, interval_seconds=0.05):
    """Poll `condition` and return its first truthy result, or raise `TimeoutError`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out after {timeout_seconds} s waiting for {description}")
        time.sleep(interval_seconds)
    return result


class Server:
    """A server process on loopback. Subclasses define `build_arguments` and `check_health`."""

    program = ""
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix=f"genretag-{self.program}-"))
        self.port = find_free_port()
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        with (self.directory / "log").open("a") as log:
            self.process = subprocess.Popen(
                [find_program(self.program), *map(str, self.build_arguments())],
                stdout=log,
                stderr=log,
                cwd=self.directory,
                user=self.user,
            )
        wait_until(self._is_ready, f"{self.program} to start")

    def stop(self):
        """Terminate the server without a clean shutdown, as in a crash."""
        if self.process:
            self.resume()
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def suspend(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def _is_ready(self):
        if self.process.poll() is not None:
            log_tail = (self.directory / "log").read_text()[-2000:]
            raise RuntimeError(f"{self.program} exited during startup: {log_tail}")
        with suppress(
            redis.RedisError, psycopg.OperationalError, BotoCoreError, ClientError, OSError
        ):
            self.check_health()
            return True


class Redis(Server):
    program = "redis-server"

    def __init__(self, *extra_arguments):
        super().__init__()
        self._extra_arguments = extra_arguments

    @property
    def url(self):
        return f"redis://:redis-secret@{HOST}:{self.port}/0"

    def build_arguments(self):
        arguments = ["--bind", HOST, "--port", self.port, "--save", ""]
        return [*arguments, "--requirepass", "redis-secret", *self._extra_arguments]

    def check_health(self):
        self.create_client().ping()

    def create_client(self):
        return redis.Redis.from_url(self.url)


class Sentinel(Server):
    """A Redis Sentinel that monitors the `Redis` server `master`, with a quorum of one."""

    program = "redis-server"
    master_name = "broker"
    password = "sentinel-secret"

    def __init__(self, master):
        super().__init__()
        (self.directory / "sentinel.conf").write_text(
            f"bind {HOST}\nport {self.port}\nrequirepass {self.password}\n"
            f"sentinel monitor {self.master_name} {HOST} {master.port} 1\n"
            f"sentinel auth-pass {self.master_name} redis-secret\n"
            f"sentinel down-after-milliseconds {self.master_name} 1000\n"
            f"sentinel failover-timeout {self.master_name} 3000\n"
        )

    def build_arguments(self):
        return [self.directory / "sentinel.conf", "--sentinel"]

    def check_health(self):
        with self.create_client() as client:
            client.ping()

    def create_client(self):
        return redis.Redis.from_url(f"redis://:{self.password}@{HOST}:{self.port}")


class Postgres(Server):
    program = "postgres"
    stop_signal = signal.SIGQUIT
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    def build_url(self, database="postgres"):
        return f"postgresql://genretag:postgres-secret@{HOST}:{self.port}/{database}"

    def build_arguments(self):
        data_directory = self.directory / "data"
        if not data_directory.exists():
            if self.user:
                shutil.chown(self.directory, self.user)
            options = [
                "--username=genretag",
                "--auth=trust",
                "--encoding=UTF8",
                "--no-locale",
                "--no-sync",
            ]
            subprocess.run(
                [find_program("initdb"), *options, data_directory],
                user=self.user,
                cwd=self.directory,
                check=True,
                capture_output=True,
            )
        return ["-D", data_directory, "-h", HOST, "-p", self.port, "-k", ""]

    def check_health(self):
        psycopg.connect(self.build_url()).close()

    def create_database(self):
        database_name = f"catalog_{uuid.uuid4().hex}"
        with psycopg.connect(self.build_url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {database_name}")
        return self.build_url(database_name)


class PgBouncer(Server):
    """Transaction pooling for `postgres`. All clients of a database share one server connection."""

    program = "pgbouncer"
    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={postgres.port} user=genretag\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if self.user:
            shutil.chown(self.directory, self.user)

    def build_arguments(self):
        return ["pgbouncer.ini"]

    def check_health(self):
        psycopg.connect(self._convert_url(self._postgres.build_url())).close()

    def create_database(self):
        """Create a database, and return its URL through PgBouncer."""
        return self._convert_url(self._postgres.create_database())

    def _convert_url(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class S3(Server):
    """SeaweedFS, serving the S3 API with one bucket."""

    program = "weed"
    bucket = "music"

    def __init__(self):
        super().__init__()
        self._ports = {component: find_free_port() for component in ("master", "volume", "filer")}
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_ACCESS_KEY_ID": "test-access-key",
            "AWS_SECRET_ACCESS_KEY": "s3-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = boto3.client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id="test-access-key",
            aws_secret_access_key="s3-secret",
            region_name="us-east-1",
            config=Config(
                request_checksum_calculation="when_required", retries={"total_max_attempts": 1}
            ),
        )

    def build_arguments(self):
        keys = {"accessKey": "test-access-key", "secretKey": "s3-secret"}
        identity = {
            "name": "test",
            "credentials": [keys],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.directory / "identities.json").write_text(json.dumps({"identities": [identity]}))
        return [
            *("server", f"-dir={self.directory}", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"),
            *(f"-{component}.port={port}" for component, port in self._ports.items()),
            *("-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.config=identities.json"),
            "-volume.max=100",
        ]

    def check_health(self):
        if not self.client.list_buckets()["Buckets"]:
            self.client.create_bucket(Bucket=self.bucket)
        self.put_object("probe", b"up")

    def put_object(self, key, data):
        """Store `data` under `key` and return its `s3://` URL."""
        self.client.put_object(Bucket=self.bucket, Key=key, Body=data)
        return f"s3://{self.bucket}/{key}"


class Prometheus(Server):
    program = "prometheus"

    def __init__(self, ports):
        """Scrape the loopback `ports` twice a second."""
        super().__init__()
        targets = [{"targets": [f"{HOST}:{port}" for port in ports]}]
        job = {"job_name": "genretag", "scrape_interval": "500ms", "static_configs": targets}
        (self.directory / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))

    def build_arguments(self):
        address = f"--web.listen-address={HOST}:{self.port}"
        return ["--config.file=config.yml", "--storage.tsdb.path=data", address]

    def check_health(self):
        urllib.request.urlopen(f"http://{HOST}:{self.port}/-/ready").close()
