"""The Celery application, for `celery -A genretag.worker.app worker`."""

from genretag.shared.settings import Settings
from genretag.worker.celery_worker import create_worker_app, exit_on_expected_error

with exit_on_expected_error():
    app = create_worker_app(Settings.from_environment())
