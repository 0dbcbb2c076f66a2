"""Times Essentia in a separate virtual environment, created on first use."""

import subprocess
import sys
from contextlib import contextmanager

TIMING_SCRIPT = """
import sys, time
from essentia.standard import MonoLoader, TensorflowPredictMusiCNN
graph, *paths = sys.argv[1:]
model = TensorflowPredictMusiCNN(graphFilename=graph, patchHopSize=187)  # no patch overlap
def tag_file(path):
    return model(MonoLoader(filename=path, sampleRate=16000, resampleQuality=4)()).mean(axis=0)
tag_file(paths[0])
for _ in sys.stdin:
    start_time = time.perf_counter()
    for path in paths:
        assert len(tag_file(path)) == 50
    print(len(paths) / (time.perf_counter() - start_time), flush=True)
"""


@contextmanager
def start_peer(environment_directory, graph_path, paths):
    """Yield a function that returns Essentia's songs per second in one pass over `paths`.

    `graph_path` is `msd-musicnn-1.pb`, Essentia's export of the weights that genretag uses.
    """
    python = environment_directory / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment_directory], check=True)
        install_command = [python, "-m", "pip", "install", "--quiet", "--pre"]
        subprocess.run([*install_command, "essentia-tensorflow"], check=True)
    command = [python, "-c", TIMING_SCRIPT, graph_path, *paths]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def measure_rate():
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield measure_rate
