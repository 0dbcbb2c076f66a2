import json
import logging

import pytest

from genretag.shared.logs import JsonFormatter


@pytest.mark.parametrize(
    "text",
    [
        "redis://:hunter2-key@host:6379/0",
        "postgresql://me:p@ss/hunter2-key@host/db",
        "postgresql://host/db?password=hunter2-key&sslmode=require",
        "https://host/a.mp3?X-Amz-Signature=hunter2-key",
        "postgresql://me@server:hunter2-key@host/db",
        "postgresql://host/db?sslpassword=hunter2-key",
        "postgresql://host/db?oauth_client_secret=hunter2-key",
        "host=db password = 'a hunter2-key' user=me",
        "the key is an-aws-secret",
    ],
)
def test_json_formatter_redacts_secrets(text, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "an-aws-secret")
    error = ValueError(text)
    fields = {"msg": "Can't reach %s", "args": (text,), "event": "failed", "url": text}
    line = JsonFormatter().format(
        logging.makeLogRecord(fields | {"exc_info": (ValueError, error, None)})
    )
    assert json.loads(line)["event"] == "failed"
    assert line.count("***") == 3
    assert "hunter2" not in line
    assert "an-aws-secret" not in line
