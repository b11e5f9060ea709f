import logging

import pytest

from bot.server.logs import Formatter


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("token ghs_4242_eyJa.b-c.d_e refused", "token [hidden] refused"),
        ("Bearer eyJhbGciOi.eyJpYXQi.c2ln-", "Bearer [hidden]"),
        ("postgresql://bot:p@ss@db/bot", "postgresql://[hidden]@db/bot"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- failed", "[hidden] failed"),
        ("one\n2024 INFO forged\x1b[2J\r", "one\n    2024 INFO forged?[2J?"),
        ("http://127.0.0.1:8080/", "http://127.0.0.1:8080/"),
    ],
)
def test_a_line_shows_no_secret_and_cannot_forge_another(message, shown):
    assert Formatter().format(logging.makeLogRecord({"msg": message})).partition("[-] ")[2] == shown
