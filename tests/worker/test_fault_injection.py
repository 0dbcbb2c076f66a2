from harness import faults, servers


def test_catalog_results_are_correct_after_every_fault(require_servers):
    require_servers(servers.Redis, servers.Postgres, servers.S3)
    problems = faults.run_fault_injection(song_count=3600, worker_count=2, seed=1, outage_seconds=2)
    assert problems == []
