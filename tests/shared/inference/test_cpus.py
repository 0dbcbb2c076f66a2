import os
import subprocess
import sys

SCRIPT = """
import threadpoolctl, torch
from genretag.shared.settings import Settings
from genretag.shared.inference.pipeline import Pipeline
with Pipeline(Settings(device="cpu")) as pipeline:
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    print(pipeline.decoder_count, pipeline.stage_concurrency["model"])
    print(torch.get_num_threads(), max(pools))
"""


def test_thread_and_process_counts_respect_the_cpu_quota():
    """joblib treats `LOKY_MAX_CPU_COUNT` like a cgroup quota, which only root can set."""
    limits = {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    counts = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | limits)
    assert counts.split() == [b"1"] * 4
