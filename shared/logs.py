"""Logging to standard error, with secrets redacted: text for commands, JSON for services."""

import json
import logging
import os
import re
from datetime import UTC, datetime

_SECRET_PATTERN = re.compile(
    r"(?P<user>://[^\s:/]*:)\S+(?=@)"
    r"|(?P<name>password *= *|(?:secret|signature|credential|token|scram_[a-z]+_key)=)"
    r"""(?:'(?:\\.|[^'\\])*+'|"[^"]*+"|[^\s&'"]+)""",
    re.IGNORECASE,
)
_SECRET_VARIABLES = (
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "GENRETAG_WEB_TOKEN",
    "PGPASSWORD",
)
_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "data"}


def redact_secrets(text: str) -> str:
    """Replace credentials in URLs, and the values of `_SECRET_VARIABLES`, with `***`."""
    for variable in _SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "")) >= 8:  # a shorter one may match a word
            text = text.replace(secret, "***")
    return _SECRET_PATTERN.sub(lambda match: f"{match['user'] or match['name']}***", text)


def replace_control_characters(text: str) -> str:
    """Replace control characters and surrogates with spaces, to prevent terminal injection."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


class PlainFormatter(logging.Formatter):
    """Formats a record as text without secrets or control characters."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(
            map(replace_control_characters, redact_secrets(super().format(record)).splitlines())
        )


class JsonFormatter(logging.Formatter):
    """Formats a record as one JSON object. `event` is a stable name; by default, the logger's."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.name,
            "message": record.getMessage(),
        } | {key: value for key, value in vars(record).items() if key not in _STANDARD_ATTRIBUTES}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        redacted_fields = {
            k: v if isinstance(v, int | float) else redact_secrets(str(v))
            for k, v in fields.items()
        }
        return json.dumps(redacted_fields, ensure_ascii=False)


def configure_logging(handler: logging.Handler | None = None) -> None:
    """Send log records and warnings to `handler`; by default, JSON lines on standard error."""
    if handler is None:
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("genretag").setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # its retry warnings have presigned URLs
