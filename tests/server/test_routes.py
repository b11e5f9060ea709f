import json
import re

import pytest

from tests.github.chart import CHART, UNDOCUMENTED
from tests.github.fake.hub import Event, Hub, fetch
from tests.server.process import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("github")) as hub, Server(hub, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def event(server):
    return server.hub.repo(CHART).pull(UNDOCUMENTED).event()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-Hub-Signature-256": None}, 401),
        ({"X-Hub-Signature-256": "sha256=" + "0" * 64}, 401),
        ({"X-Hub-Signature-256": "sha256=é"}, 401),
        ({"X-Hub-Signature-256": "sha1=" + "0" * 40}, 401),
        ({"Content-Type": "text/plain"}, 415),
        ({"X-GitHub-Event": None}, 400),
        ({"X-GitHub-Delivery": None}, 400),
        ({"X-GitHub-Delivery": "a b\t%"}, 400),
        ({"X-GitHub-Event": "ping"}, 200),
    ],
)
def test_headers(server, event, headers, status):
    sent = {name: value for name, value in (event.headers() | headers).items() if value}
    answer, text = fetch(server.hub.webhook, event.body, sent)
    assert (answer, text.count("\n")) == (status, 1)
    assert server.metric("rbac_bot_queue_depth") == 0


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff\xfe\x00", b"[]", b"null", b"[" * 100_000, b'{"action": "opened"}'],
    ids=lambda body: repr(body[:9]),
)
def test_a_signed_body_that_is_no_event(server, body):
    assert Event(server.hub, "pull_request", body).send() == 400
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    "change",
    [
        {"installation": None},
        {"installation": {"id": "1/../2"}},
        {"repository": {"full_name": "team/.."}},
        {"repository": {"full_name": "team/a?b\nc"}},
        {"pull_request": {"number": True, "head": {"sha": "a" * 40}}},
        {"pull_request": {"number": 1, "head": {"sha": "main"}}},
    ],
)
def test_a_field_that_would_end_up_in_a_url_is_checked(server, event, change):
    assert Event(server.hub, event.name, json.dumps(json.loads(event.body) | change).encode()).send() == 400


def test_a_delivery_may_be_as_large_as_github_sends_them(server):
    assert Event(server.hub, "push", json.dumps({"commits": "x" * 20_000_000}).encode()).send() == 200


def test_health_and_metrics(server, event):
    server.deliver(event, event)
    assert server.get("/healthz") == (200, "ok\n")
    assert [server.metric("rbac_bot_deliveries_total", result=result) for result in ("queued", "repeated")] == [1, 1]
    assert server.metric("rbac_bot_review_seconds_count") == 1
    assert 4900 < server.metric("rbac_bot_github_rate_limit_left") < 5000
    assert re.search(r"^rbac_bot_queue_age_seconds 0.0$", server.get("/metrics")[1], re.MULTILINE)
