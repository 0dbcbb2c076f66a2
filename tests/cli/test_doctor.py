"""`genretag doctor`."""

import shutil


def test_doctor_reports_each_broken_component(broker_deployment, sample_directory, redis):
    broker_deployment.run(
        "import", shutil.copytree(sample_directory, broker_deployment.home / "music") / "new.csv"
    )
    lines = [line.split()[:2] for line in broker_deployment.run("doctor").stdout.splitlines()]
    components = ["catalog", "catalog", "broker", "registry", "device"]
    assert [component for level, component in lines if level == "ok"] == components
    shutil.rmtree(broker_deployment.home / "music")
    (broker_deployment.home / "models/v1/head.safetensors").write_text("x")
    broker_deployment.configure(device="cuda:99")
    redis.create_client().config_set("maxmemory-policy", "allkeys-lru")
    try:
        report = broker_deployment.run("doctor", expected_status=2).stdout
    finally:
        redis.create_client().config_set("maxmemory-policy", "noeviction")
    for advice in ("GENRETAG_ROOT_MAP", "noeviction", "v1 is corrupt", "GENRETAG_DEVICE"):
        assert any(line.startswith("FIX") and advice in line for line in report.splitlines())
    assert "redis-secret" not in report
