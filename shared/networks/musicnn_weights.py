"""The weights that musicnn's authors trained on the Million Song Dataset (ISC licence).

They are read from the authors' wheel, which pins an old TensorFlow and so cannot be a dependency.
"""

import hashlib
import logging
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import platformdirs
import torch
from torch import Tensor

from genretag.shared.errors import GenretagError
from genretag.shared.networks.musicnn import Musicnn

log = logging.getLogger(__name__)

REQUIREMENT = "musicnn==0.1.0"
WHEEL_FILE = "musicnn-0.1.0-py3-none-any.whl"
WHEEL_SHA256 = "f38a4890c648c1ddbb141c5d96d2b0a8cfcd36746002d896989f7b88beb65cfa"
CHECKPOINT_PATH = "musicnn/MSD_musicnn/.data-00000-of-00001"

MSD_TAGS = (
    "rock,pop,alternative,indie,electronic,female vocalists,dance,00s,alternative rock,jazz,"
    "beautiful,metal,chillout,male vocalists,classic rock,soul,indie rock,Mellow,electronica,80s,"
    "folk,90s,chill,instrumental,punk,oldies,blues,hard rock,ambient,acoustic,experimental,"
    "female vocalist,guitar,Hip-Hop,70s,party,country,easy listening,sexy,catchy,funk,electro,"
    "heavy metal,Progressive rock,60s,rnb,indie pop,sad,House,happy"
).split(",")

_BLOCKS = [*(f"front.{i}" for i in range(5)), "mid1", "mid2", "mid3"]
# The layers of `Musicnn`, in the order of TensorFlow's layer numbering.
_LAYERS = {
    "batch_normalization": [
        "input_norm",
        *(f"{block}.norm" for block in _BLOCKS),
        "pooled_norm",
        "dense_norm",
    ],
    "conv2d": [f"{block}.conv" for block in _BLOCKS],
    "dense": ["dense", "output"],
}
_NORM_TENSORS = {
    "beta": "bias",
    "gamma": "weight",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
_LINEAR_TENSORS = {"bias": "bias", "kernel": "weight"}


def load_pretrained_musicnn(wheel: Path | None = None) -> Musicnn:
    """Load the pretrained network from `wheel`; by default, from a cached download."""
    wheel = wheel or _fetch_wheel()
    _verify_wheel(wheel)
    with zipfile.ZipFile(wheel) as archive:
        values = torch.from_numpy(np.frombuffer(archive.read(CHECKPOINT_PATH), "<f4").copy())
    network = Musicnn(len(MSD_TAGS)).eval()
    state = network.state_dict()
    offset = 0
    # The checkpoint concatenates its tensors in name order. Two Adam moments follow each trainable
    # tensor, and Adam's two scalars precede the first convolution.
    for tensorflow_name, torch_name in sorted(_map_tensor_names().items()):
        offset += 2 * (tensorflow_name == "conv2d/bias")
        size = state[torch_name].numel()
        state[torch_name].copy_(
            _convert_kernel_layout(values[offset : offset + size], state[torch_name].shape)
        )
        offset += size if "moving" in tensorflow_name else 3 * size
    return network


def _map_tensor_names() -> dict[str, str]:
    """Return the state-dict key of each TensorFlow variable."""
    return {
        f"{kind}{f'_{index}' if index else ''}/{tensorflow_name}": f"{layer}.{torch_name}"
        for kind, layers in _LAYERS.items()
        for index, layer in enumerate(layers)
        for tensorflow_name, torch_name in (
            _NORM_TENSORS if "norm" in kind else _LINEAR_TENSORS
        ).items()
    }


def _convert_kernel_layout(flat: Tensor, shape: torch.Size) -> Tensor:
    """Convert `flat` from TensorFlow's layout, (..., in, out), to torch's, (out, in, ...)."""
    if len(shape) == 1:
        return flat
    return flat.reshape(*shape[2:], shape[1], shape[0]).movedim((-1, -2), (0, 1))


def _fetch_wheel() -> Path:
    cache_directory = platformdirs.user_cache_path("genretag", ensure_exists=True)
    if not (cache_directory / WHEEL_FILE).exists():
        log.info("Downloading the musicnn weights (29 MB, once)")
        with tempfile.TemporaryDirectory(dir=cache_directory) as temporary_directory:
            options = ["--no-deps", "--only-binary=:all:", "--dest", temporary_directory]
            command = [sys.executable, "-m", "pip", "download", *options, REQUIREMENT]
            if subprocess.run(command, capture_output=True).returncode:
                raise GenretagError(
                    f"Could not download the musicnn weights. Run `pip download --no-deps "
                    f"{REQUIREMENT}` on a host with network access, and set "
                    "GENRETAG_MUSICNN_WHEEL to the downloaded file."
                )
            Path(temporary_directory, WHEEL_FILE).replace(cache_directory / WHEEL_FILE)
    return cache_directory / WHEEL_FILE


def _verify_wheel(wheel: Path) -> None:
    with wheel.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != WHEEL_SHA256:
            raise GenretagError(
                f"{wheel} is not the authors' {REQUIREMENT}: its SHA-256 differs. "
                "Delete it and download it again."
            )
