"""Why a host's GPU is not used. The presence of its driver is simulated."""

import pytest
import torch

from genretag.shared import devices

CPU = torch.device("cpu")


@pytest.fixture
def driver_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(devices, "NVIDIA_DRIVER_DIRECTORY", tmp_path / "nvidia")
    (tmp_path / "nvidia").mkdir()
    return tmp_path / "nvidia"


def test_nothing_is_reported_on_a_gpu_or_without_a_driver(driver_directory):
    assert devices.explain_unused_gpu(torch.device("cuda"), None) is None
    driver_directory.rmdir()
    assert devices.explain_unused_gpu(CPU, None) is None


def test_cause_of_an_unused_gpu_is_named(driver_directory, monkeypatch):
    def raise_driver_error():
        raise RuntimeError("The NVIDIA driver on your system is too old. Please update it.")

    assert "GENRETAG_DEVICE is 'cpu'" in devices.explain_unused_gpu(CPU, "cpu")
    monkeypatch.setattr(torch.version, "cuda", None)
    assert "Install a CUDA build" in devices.explain_unused_gpu(CPU, None)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "init", raise_driver_error)
    assert "(The NVIDIA driver on your system is too old)" in devices.explain_unused_gpu(CPU, None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES is ''" in devices.explain_unused_gpu(CPU, None)
