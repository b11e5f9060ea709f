"""GitHub does not know at once what it has just made, and no way of ending a job leaves a check running."""

import pytest
from gidgethub import BadRequest

from bot.github import checks, reviews
from bot.github.commands import Allowance
from bot.github.errors import ATTEMPTS, CLOSING_ATTEMPTS, LAG_ATTEMPTS, CheckLeftOpen, Lagging, is_retried
from bot.github.work import work
from tests.github.chart import DOCUMENTED, UNDOCUMENTED, assert_one_review
from tests.github.test_client import MINT, review_job
from tests.server.process import until

RETARGETED = {"changes": {"base": {"ref": {"from": "lenient"}, "sha": {"from": "a"}}}}


@pytest.mark.parametrize("operation", ["pulls/get", "checks/update", "pulls/list-files", "issues/list-comments"])
def test_a_404_on_something_new(server, repo, operation):
    pull, trap = repo.pull(UNDOCUMENTED), repo.trap(operation, 404, message="Not Found")
    server.deliver(pull.event())
    assert trap.reached.is_set()
    assert_one_review(pull)


def test_a_command_on_a_pull_request_that_is_not_there_yet(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("pulls/get", 404)
    server.deliver(pull.say("/rbac explain pods"))
    assert ["did not finish" in reply for reply in pull.replies] == [False]


def test_a_new_token_is_sent_again_as_it_is(server, repo):
    repo.token_lag = 2
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert_one_review(pull)
    assert repo.requests.count(MINT) == len(set(repo.tokens_sent)) == 1


async def test_a_404_that_lasts_ends_the_job_with_a_failed_check(app, repo):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("pulls/get", 404, times=2)
    for attempt, conclusions in (LAG_ATTEMPTS - 2, []), (LAG_ATTEMPTS - 1, ["failure"]):
        with pytest.raises(Lagging) as raised:
            await work(app, Allowance(), review_job(pull, attempt=attempt))
        assert [run["conclusion"] for run in pull.checks] == conclusions
        assert is_retried(raised.value, attempt) == (not conclusions)


def test_a_diff_that_github_cannot_make_loses_only_the_inline_comments(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("pulls/list-files", 422, message="Sorry, this diff is taking too long to generate.")
    server.deliver(pull.event())
    assert (pull.inline, "undocumented-rule" in pull.summary, pull.check["conclusion"]) == ([], True, "failure")


@pytest.mark.parametrize("broken", [(reviews, "_title"), (checks.CheckRun, "other_failing_pull")])
async def test_an_unexpected_error_after_the_review_fails_the_check(app, repo, monkeypatch, broken):
    monkeypatch.setattr(*broken, lambda _: 1 / 0)
    pull = repo.pull(DOCUMENTED)
    with pytest.raises(ZeroDivisionError):
        await work(app, Allowance(), review_job(pull))
    assert (pull.check["conclusion"], pull.check["output"]["title"]) == ("failure", "The review did not finish")


async def test_a_result_that_github_refuses_still_completes_the_check(app, repo):
    pull = repo.pull(DOCUMENTED)
    repo.trap("checks/update", 422)
    with pytest.raises(BadRequest):
        await work(app, Allowance(), review_job(pull))
    assert pull.check["conclusion"] == "failure"


async def test_a_check_that_cannot_be_completed_keeps_its_job_queued(app, repo):
    pull = repo.pull(DOCUMENTED)
    repo.trap("checks/update", 502, times=6)
    with pytest.raises(CheckLeftOpen) as raised:
        await work(app, Allowance(), review_job(pull, attempt=ATTEMPTS - 1))
    assert (is_retried(raised.value, ATTEMPTS), is_retried(raised.value, CLOSING_ATTEMPTS)) == (True, False)
    await work(app, Allowance(), review_job(pull, attempt=ATTEMPTS))
    assert pull.check["conclusion"] == "success"


async def test_a_run_that_was_made_twice_is_completed_twice(app, remote, repo):
    pull = repo.pull(DOCUMENTED)
    await checks.CheckRun(remote).start(pull.head, "pull 1")
    repo.checks.append(repo.checks[0] | {"id": 1})
    await work(app, Allowance(), review_job(pull))
    assert [run["conclusion"] for run in pull.checks] == ["success", "success"]


def test_an_old_heads_retry_completes_its_check_though_a_newer_push_waits(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("issues/list-comments", 429, headers={"retry-after": "1"})
    blocker = repo.trap("issues/create-comment")
    postponed = server.metric("rbac_bot_jobs_total", result="postponed")
    pull.event().send()
    until(lambda: server.metric("rbac_bot_jobs_total", result="postponed") > postponed)
    push = pull.push(DOCUMENTED)  # The head moves now, as the retry may get the lane before the command does.
    pull.say("/rbac help").send()  # It holds the lane, so that the retry and the push both come to wait.
    blocker.wait()
    push.send()
    blocker.released.set()
    server.settle()
    assert [run["conclusion"] for run in repo.checks] == ["cancelled", "success"]


@pytest.mark.parametrize("reopens", [True, False])
def test_after_a_change_of_base_the_green_check_runs_again_at_once(server, repo, reopens):
    repo.reopens_checks = reopens
    pull = repo.pull(UNDOCUMENTED, base="lenient")
    repo.branches["lenient"] = pull.head
    server.deliver(pull.event())
    assert pull.check["conclusion"] == "success"
    pull.base, trap = "main", repo.trap("git/get-ref")
    pull.event("edited", **RETARGETED).send()
    trap.wait()
    assert (pull.checks[-1]["status"], pull.checks[-1]["conclusion"]) == ("in_progress", None)
    trap.released.set()
    server.settle()
    assert [run["conclusion"] for run in pull.checks] == (["failure"] if reopens else ["success", "failure"])
