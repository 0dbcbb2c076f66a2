"""Validates the files in deploy/ with the tools that read them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from harness.deployment import read_table, write_table
from harness.servers import HOST, Prometheus, wait_until
from tests.conftest import require_program

DEPLOY = Path(__file__).parents[2] / "deploy"


def run_tool(name, *arguments, **options):
    command = [require_program(name), *map(str, arguments)]
    completed = subprocess.run(command, capture_output=True, text=True, **options)
    assert completed.returncode == 0, completed.stdout + completed.stderr
    return completed.stdout


def test_each_alert_has_a_runbook_and_a_passing_test():
    run_tool("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run_tool("promtool", "test", "rules", rule_tests := DEPLOY / "prometheus/alerts.test.yml")
    for rule in yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0][
        "rules"
    ]:
        assert rule["alert"] in rule_tests.read_text()
        assert rule["annotations"]["runbook"]


def test_every_panel_query_returns_data_from_a_running_fleet(
    broker_deployment, sample_directory, require_servers
):
    require_servers(Prometheus)
    worker, scheduler = (
        broker_deployment.start("worker", ready=False),
        broker_deployment.start("scheduler"),
    )
    panels = json.loads((DEPLOY / "grafana/genretag.json").read_text())["panels"]
    queries = {target["expr"] for panel in panels for target in panel["targets"]}
    scaling = yaml.safe_load((DEPLOY / "kubernetes/base/scaling.yaml").read_text())
    queries.add(scaling["spec"]["triggers"][0]["metadata"]["query"])
    with Prometheus([worker.wait_until_ready().port, scheduler.port]) as prometheus:

        def query_values(query):
            parameters = {"query": query.replace("$__rate_interval", "1m")}
            response = httpx.get(f"http://{HOST}:{prometheus.port}/api/v1/query", params=parameters)
            return [float(item["value"][1]) for item in response.json()["data"]["result"]]

        wait_until(lambda: query_values("genretag_songs_total"), "a scrape of the idle worker")
        rows = read_table(sample_directory / "new.csv")
        rows[0]["audio"] += ".missing"
        broker_deployment.run("import", write_table(broker_deployment.home / "songs.csv", rows))
        wait_until(lambda: query_values("sum(genretag_songs_total)") == [12], "the results")
        wait_until(lambda: query_values("genretag_workers") == [1], "the worker's heartbeat")
        assert [
            query for query in queries if not any(value >= 0 for value in query_values(query))
        ] == []
        assert (
            query_values("genretag_failures_total > 0")
            == query_values('genretag_failures_total{reason="missing"}')
            == [1]
        )
        assert query_values('genretag_tags_total{genre="Metal"}') == [2]
    for service in (worker, scheduler):
        run_tool("promtool", "check", "metrics", input=service.get("/metrics")[1])


def test_compose_has_no_default_password_and_publishes_on_loopback(tmp_path):
    deploy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=lambda *_: [".env"])
    (music := tmp_path / 'it\'s "$HOME" เพลง').mkdir()
    config = ["-f", deploy / "compose.yaml", "-f", deploy / "compose.gpu.yaml", "config"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    with pytest.raises(AssertionError, match="run deploy/make-env"):
        run_tool("docker-compose", *config, env=environment)
    subprocess.run([deploy / "make-env", music], check=True)
    assert (deploy / ".env").stat().st_mode & 0o077 == 0
    services = yaml.safe_load(run_tool("docker-compose", *config, env=environment))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 3
    assert not {"ports", "container_name"} & services["worker"].keys()  # so that it can scale
    assert services["worker"]["volumes"][1]["source"].replace("$$", "$") == str(music)
    assert len(services["web"]["environment"]["GENRETAG_WEB_TOKEN"]) == 32
    mounts = [volume for service in services.values() for volume in service["volumes"]]
    files = [
        Path(mount["source"])
        for mount in mounts
        if mount["type"] == "bind" and mount["target"] != "/music"
    ]
    assert [file.exists() for file in files] == [True] * 4


def test_one_compose_service_builds_the_image_and_the_others_depend_on_it():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    (builder,) = [name for name, service in services.items() if "build" in service]
    image = services.pop(builder)["image"]
    dependents = {name: service for name, service in services.items() if service["image"] == image}
    assert dependents.keys() == {"worker", "scheduler", "web"}
    for service in dependents.values():
        assert builder in service["depends_on"]
        assert service["pull_policy"] == "never"  # a registry's image of that name is unrelated


def test_the_image_uses_the_pinned_python_and_libraries():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    version = (DEPLOY.parent / ".python-version").read_text().strip()
    assert set(re.findall(r"^FROM (\S+)", dockerfile, re.MULTILINE)) == {f"python:{version}-slim"}
    assert "UV_CONSTRAINT=constraints.txt" in dockerfile
    assert "!constraints.txt" in (DEPLOY.parent / ".dockerignore").read_text().split()


@pytest.mark.parametrize(("overlay", "device"), [("base", "cuda"), ("cpu", "cpu")])
def test_kustomize_builds_workers_that_drain_and_scale_to_zero(overlay, device):
    resources = yaml.safe_load_all(
        run_tool("kubectl", "kustomize", DEPLOY / "kubernetes" / overlay)
    )
    specs = {(item["kind"], item["metadata"]["name"]): item.get("spec") for item in resources}
    pods = {
        name: spec["template"]["spec"]
        for (kind, name), spec in specs.items()
        if kind == "Deployment"
    }
    assert pods.keys() == {"worker", "scheduler", "web"}
    for pod in pods.values():
        (container,) = pod["containers"]
        assert {"secretRef": {"name": "genretag"}} in container["envFrom"]
        assert ("ConfigMap", container["envFrom"][0]["configMapRef"]["name"]) in specs
        assert pod["securityContext"]["runAsNonRoot"]
    (worker,) = pods["worker"]["containers"]
    assert (worker["image"], worker["env"][0]["value"]) == (f"genretag:{device}", device)
    assert ("nvidia.com/gpu" in worker["resources"]["limits"]) == (device == "cuda")
    assert specs["ScaledObject", "worker"]["minReplicaCount"] == 0

    cron_job = specs["CronJob", "retraining"]
    assert cron_job["concurrencyPolicy"] == "Forbid"
    job_pod = cron_job["jobTemplate"]["spec"]["template"]["spec"]
    common_pod = yaml.safe_load((DEPLOY / "kubernetes/base/every-pod.yaml").read_text())["spec"][
        "template"
    ]["spec"]
    for name in common_pod.keys() - {"containers"}:
        assert job_pod[name] == pods["scheduler"][name]
    for name in ("image", *common_pod["containers"][0]):
        assert job_pod["containers"][0][name] == pods["scheduler"]["containers"][0][name]


def test_retraining_job_does_nothing_without_new_labels(empty_deployment):
    cron_job = yaml.safe_load((DEPLOY / "kubernetes/base/retraining.yaml").read_text())
    (container,) = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert "Not training" in empty_deployment.run(*container["args"]).stdout
