"""Whatever fails, each pull request ends with exactly one correct review. Every test runs on both job stores."""

import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
import pytest

from tests import oracles
from tests.github.chart import CHART, DOCUMENTED, ROLE, UNDOCUMENTED, assert_one_review
from tests.github.program import OPERATOR
from tests.server.postgres import PASSWORD
from tests.server.process import Server, until

STAGES = [
    ("apps/create-installation-access-token", True),
    ("pulls/get", False),
    ("checks/create", True),
    ("git/get-blob", False),
    ("issues/list-comments", False),
    ("pulls/list-files", False),
    ("pulls/create-review", True),
    ("issues/create-comment", False),
    ("issues/create-comment", True),
    ("checks/update", False),
    ("checks/update", True),
]


@pytest.fixture
def server(hub, store, tmp_path):
    with Server(hub, tmp_path / "server", **store) as server:
        yield server


def new_pull(hub):
    return hub.repo(CHART).pull(UNDOCUMENTED)


def held_at(hub, operation, stored=True):
    """A pull request whose review hangs at this request."""
    pull = new_pull(hub)
    trap = pull.repo.trap(operation, stored=stored)
    assert pull.event().send() == 202
    return pull, trap


def frozen_analysis(server):
    """Stop an analysis process if one runs. Those are the server's grandchildren."""
    for helper in psutil.Process(server.process.pid).children():
        for analysis in helper.children():
            try:
                analysis.suspend()
            except psutil.NoSuchProcess:
                continue
            return analysis
    return None


def test_kill_9_at_each_stage(hub, server):
    held = [held_at(hub, *stage) for stage in STAGES]
    for _, trap in held:
        trap.wait()
    slow_to_analyse = {ROLE: UNDOCUMENTED[ROLE] + "{{ range until 30000 }}{{ $n := add . 1 }}{{ end }}" * 2}
    analysed, waiting = hub.repo(CHART).pull(slow_to_analyse), new_pull(hub)
    analysed.event().send()
    until(lambda: frozen_analysis(server), "the analysis")
    assert waiting.event().send() == 202  # Every slot is taken, so this one is only stored.
    server.kill()
    assert analysed.comments == waiting.comments == []
    server.start().settle()
    for pull in analysed, waiting, *(pull for pull, _ in held):
        assert_one_review(pull)


@contextmanager
def unwritable(server, store, request):
    """Every write to the job store fails meanwhile, and every read works."""
    if store:
        postgres = request.getfixturevalue("postgres")
        postgres.set_read_only(store["DATABASE_URL"], True)
        yield
        postgres.set_read_only(store["DATABASE_URL"], False)
        return
    with closing(sqlite3.connect(server.folder / ".rbac-bot/jobs.sqlite", timeout=60)) as connection:
        for write in "INSERT", "UPDATE":
            failing = "BEGIN SELECT RAISE(FAIL, 'disk I/O error'); END"
            connection.execute(f"CREATE TRIGGER no_{write} BEFORE {write} ON workflow_status {failing}")
        yield
        connection.executescript("DROP TRIGGER no_INSERT; DROP TRIGGER no_UPDATE;")


def test_work_resumes_after_the_store_could_not_be_written_and_health_shows_it(hub, store, server, request):
    ending, ends = held_at(hub, "checks/update")
    retrying, fails = held_at(hub, "pulls/get", stored=False)
    retrying.repo.trap("checks/create", 502)
    for trap in ends, fails:
        trap.wait()
    with unwritable(server, store, request):
        for trap in ends, fails:
            trap.released.set()
        until(lambda: "does not move" in server.get("/healthz")[1], "health to fail")
        assert server.get("/healthz")[0] == 503
    server.settle()
    until(lambda: server.get("/healthz")[0] == 200, "health to return")
    assert_one_review(retrying)
    server.deliver(ending.push(DOCUMENTED))
    assert ending.check["conclusion"] == "success"


def test_a_job_that_was_cut_short_completes_its_check_though_a_newer_one_waits(hub, server):
    pull, trap = held_at(hub, "git/get-tree")
    trap.wait()
    assert pull.push(DOCUMENTED).send() == 202
    server.kill()
    server.start().settle()
    assert [run["conclusion"] for run in pull.repo.checks] == ["cancelled", "success"]


def test_a_hundred_repeated_deliveries(hub, server):
    same, distinct = new_pull(hub), new_pull(hub)
    event = same.event()
    with ThreadPoolExecutor(10) as senders:
        statuses = list(senders.map(lambda one: one.send(), [event] * 100))
        list(senders.map(lambda one: one.send(), [distinct.event() for _ in range(100)]))
    server.settle()
    assert sorted(statuses) == [200] * 99 + [202]
    assert event.send() == 200
    assert_one_review(same)
    assert_one_review(distinct)


def test_a_502_after_each_kind_of_write(hub, server):
    first = ["apps/create-installation-access-token", "checks/create", "pulls/create-review", "issues/create-comment"]
    later = ["checks/update", "pulls/update-review-comment", "issues/update-comment"]
    pulls = {operation: new_pull(hub) for operation in first + later}
    traps = [pull.repo.trap(operation, 502, stored=True) for operation, pull in pulls.items()]
    server.deliver_together(pull.event() for pull in pulls.values())
    for pull in pulls.values():
        assert_one_review(pull)

    server.deliver_together(pulls[operation].push(DOCUMENTED) for operation in later)
    for pull in map(pulls.get, later):
        assert (len(pull.comments), len(pull.inline), pull.check["conclusion"]) == (1, 1, "success")
        assert pull.inline[0]["body"].count("**Fixed**") == 1

    asked = pulls["checks/create"]
    traps += [asked.repo.trap(name, 502, stored=True) for name in (first[-1], "pulls/create-reply-for-review-comment")]
    server.deliver(asked.say("/rbac help"), asked.say_in_thread(asked.inline[0], "/rbac help"))
    assert len(asked.replies) == 2
    assert all(trap.reached.is_set() for trap in traps)
    assert server.metric("rbac_bot_github_errors_total", status="502") == len(traps)


def test_a_502_after_each_write_of_a_fix(hub, server):
    pulls = []
    for operation in "git/create-blob", "git/create-tree", "git/create-commit", "git/create-ref", "pulls/create":
        repo = hub.repo(OPERATOR)
        repo.roles["author"], repo.permissions["contents"] = "write", "write"
        pulls.append((repo.pull(UNDOCUMENTED), repo.trap(operation, 502, stored=True)))
    server.deliver_together(pull.say("/rbac fix") for pull, _ in pulls)
    for pull, trap in pulls:
        assert (trap.reached.is_set(), len(pull.repo.pulls), len(pull.repo.branches)) == (True, 2, 3)
        assert [reply.split()[0] for reply in pull.replies] == ["#2"]


def test_a_rate_limit_postpones_the_review_without_holding_a_slot(hub, server):
    limited, waiting, other = new_pull(hub), new_pull(hub), new_pull(hub)
    limited.repo.trap("issues/create-comment", 429, headers={"retry-after": "2"})
    waiting.repo.trap("pulls/get", 403, headers={"retry-after": "3600"})
    for pull in limited, waiting, other:
        pull.event().send()
    until(lambda: server.metric("rbac_bot_jobs_total", result="done") == 2)
    assert_one_review(limited)
    assert_one_review(other)
    assert server.metric("rbac_bot_jobs_total", result="postponed") == 2
    assert waiting.repo.requests.count(("GET", "pulls/get")) == 1
    assert "Trying again in 3600 s" in server.log


def test_sigterm_stops_cleanly_and_a_restart_catches_up(hub, server):
    (finishing, released), (cut_short, stuck) = held_at(hub, "pulls/create-review"), held_at(hub, "pulls/create-review")
    released.wait()
    stuck.wait()
    server.process.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in server.log)
    server.process.send_signal(signal.SIGTERM)
    released.released.set()
    assert server.process.wait() == 0
    assert_one_review(finishing)
    assert "Traceback" not in server.log

    missed = new_pull(hub)
    assert missed.event().send() == 0
    server.start()
    until(lambda: missed.checks, "the redelivery")
    server.settle()
    assert_one_review(cut_short)
    assert_one_review(missed)


def test_no_secret_and_no_payload_reaches_the_log_a_page_or_the_store(hub, store, server):
    pull = new_pull(hub)
    pull.repo.trap("pulls/get", 401, times=2, message="Bad credentials")
    event = pull.say("/rbac explain words-of-the-comment")
    server.deliver(pull.event(), event)
    if store:
        stored = subprocess.check_output([oracles.program("pg_dump"), store["DATABASE_URL"]])
    else:
        stored = b"".join(file.read_bytes() for file in (server.folder / ".rbac-bot").glob("jobs.sqlite*"))
    assert event.guid.encode() in stored
    assert f"[{event.guid}] command of {pull.repo.name}#1: done" in server.log
    pages = "".join(server.get(path)[1] for path in ("/", "/healthz", "/metrics"))
    assert pull.repo.name not in pages
    for secret in hub.secret, hub.private_key.split("\n")[1], PASSWORD, "words-of-the-comment", *hub.tokens:
        assert secret.encode() not in stored + (server.log + pages).encode()
