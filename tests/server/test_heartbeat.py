"""Several instances on one Postgres."""

import signal

import pytest

from tests.github.chart import CHART, UNDOCUMENTED, assert_one_review
from tests.server.process import Server, until


@pytest.fixture
def pair(hub, postgres, tmp_path):
    """A server in the middle of a review, and a second one that started later."""
    database = postgres.database()
    with Server(hub, tmp_path / "first", DATABASE_URL=database) as first:
        pull = hub.repo(CHART).pull(UNDOCUMENTED)
        trap = pull.repo.trap("pulls/create-review", stored=True)
        pull.event().send()
        trap.wait()
        with Server(hub, tmp_path / "second", DATABASE_URL=database) as second:
            yield first, second, pull, trap


def test_one_instance_takes_over_from_a_dead_one_and_not_from_a_living_one(hub, pair):
    first, second, pull, _ = pair
    pull.event("reopened").send()
    (other := hub.repo(CHART).pull(UNDOCUMENTED)).event().send()
    until(lambda: second.metric("rbac_bot_queue_depth") == 2 and other.checks and other.check["conclusion"])
    assert pull.repo.requests.count(("GET", "checks/list-for-ref")) == 1
    first.kill()
    second.settle()
    assert_one_review(pull)
    assert_one_review(other)
    assert "Took over 1 job" in second.log


def test_an_instance_that_was_thought_dead_does_not_post_when_it_wakes(pair):
    first, second, pull, trap = pair
    first.process.send_signal(signal.SIGSTOP)
    second.settle()
    trap.released.set()
    first.process.send_signal(signal.SIGCONT)
    until(lambda: "Trying again" in first.log)
    second.settle()
    assert_one_review(pull)


def test_while_the_store_is_down_deliveries_fail_and_afterwards_they_work(hub, postgres, tmp_path):
    with Server(hub, tmp_path / "server", DATABASE_URL=postgres.database()) as server:
        event = (pull := hub.repo(CHART).pull(UNDOCUMENTED)).event()
        postgres.stop()
        try:
            assert (event.send(), server.get("/healthz")[0]) == (503, 503)
        finally:
            postgres.start()
        until(lambda: server.get("/healthz")[0] == 200)
        server.deliver(event)
        assert_one_review(pull)
