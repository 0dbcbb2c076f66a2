"""Runs the `genretag` command with a model that always raises `DeviceError`."""

from genretag.cli.main import main
from genretag.shared.errors import DeviceError
from genretag.shared.inference.model import Model

MESSAGE = "The simulated device failed."


def raise_device_error(*_):
    raise DeviceError(MESSAGE)


if __name__ == "__main__":
    Model.score_batch = raise_device_error
    main()
