"""`/rbac accept`, through the real server."""

import re

import pytest

from bot.github.records import RECORD
from tests.github.chart import rule, with_rules
from tests.github.fake.repo import BOT, person

SETTINGS = ".github/rbac-bot.yml"
RISKY = with_rules(rule("users", "impersonate", "Let support act as a user."))
WIDER = with_rules(rule("users, groups", "impersonate", "Let support act as a user, with its groups."))


def lead():
    """Each has an id of its own, so that none runs out of commands."""
    return person("lead")


@pytest.fixture
def pull(server, repo):
    repo.roles["lead"] = "write"
    repo.commit({SETTINGS: "accept: [impersonation, unread]\n"})
    pull = repo.pull(RISKY)
    server.deliver(pull.event())
    assert pull.check["conclusion"] == "failure"
    return pull


def command(pull, check="impersonation"):
    return f"/rbac accept {check} {pull.head[:7]} Support needs it, @team says"


@pytest.fixture
def accepted(server, pull):
    assert f"`/rbac accept impersonation {pull.head[:12]} REASON`" in pull.summary
    server.deliver(pull.say(command(pull), lead()))
    assert pull.check["conclusion"] == "success"
    return pull


def test_the_summary_says_who_and_why_and_the_replys_exception_works(server, repo, accepted):
    assert "`lead` accepted `impersonation`" in accepted.summary
    assert '"Support needs it, `@team` says"' in accepted.summary
    assert "**Accepted**" in accepted.inline[0]["body"]
    repo.commit({SETTINGS: re.search(r"```yaml\n(.*?)```", accepted.replies[0], re.DOTALL)[1]})
    other = repo.pull(RISKY)
    server.deliver(other.event())
    assert other.check["conclusion"] == "success"


def test_it_lasts_over_pushes_and_into_the_merge_group_until_the_grant_widens(server, repo, accepted):
    server.deliver(accepted.push({"README.md": "New.\n"}))
    assert accepted.check["conclusion"] == "success"
    base = repo.branches["main"]
    for number, conclusion in (accepted.number, "success"), (repo.pull(RISKY).number, "failure"):
        head = repo.git.commit(base, RISKY, f"Merge {number}")
        group = {"head_sha": head, "base_sha": base, "base_ref": "refs/heads/main"}
        group["head_ref"] = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        server.deliver(repo.event("merge_group", "checks_requested", merge_group=group))
        assert (repo.checks[-1]["head_sha"], repo.checks[-1]["conclusion"]) == (head, conclusion)
    server.deliver(accepted.push(WIDER))
    assert accepted.check["conclusion"] == "failure"


@pytest.mark.parametrize("which", [-2, -1], ids=["the command", "the reply"])
def test_deleting_withdraws_it(server, accepted, which):
    server.deliver(accepted.delete(accepted.comments[which]))
    assert (accepted.check["conclusion"], "accepted" in accepted.summary) == ("failure", False)


def test_another_base_withdraws_it_for_good(server, repo, accepted):
    repo.branches["release"] = repo.branches["main"]
    for accepted.base in "release", "main":
        server.deliver(accepted.event("edited", changes={"base": {"ref": {"from": "x"}, "sha": {"from": "a"}}}))
        assert accepted.check["conclusion"] == "failure"
    assert "no longer holds" in accepted.replies[0]


def test_it_ends_when_the_settings_no_longer_list_the_check(server, repo, accepted):
    repo.commit({SETTINGS: "accept: [unread]\n"})
    server.deliver(accepted.event("reopened"))
    assert accepted.check["conclusion"] == "failure"


def test_a_record_that_does_not_verify_counts_for_nothing(server, repo, accepted):
    asked, reply = accepted.comments[-2:]
    other = repo.pull(RISKY | {"README.md": "Another.\n"})
    other.comments += [asked, dict(reply)]
    server.deliver(other.event())
    assert other.check["conclusion"] == "failure"

    signed, before = RECORD.search(reply["body"]), reply["body"]
    reply["body"] = before.replace(signed[2], "0" * 64)
    accepted.comments.append(reply | {"id": 1, "user": person(), "body": before})
    server.deliver(accepted.about_comment("edited", reply, changes={"body": {"from": before}}))
    assert (reply["user"], accepted.check["conclusion"]) == (BOT, "failure")


def test_it_may_be_given_in_a_thread(server, pull):
    server.deliver(pull.say_in_thread(pull.inline[0], command(pull), lead()))
    assert pull.check["conclusion"] == "success"


def edited(pull, **changes):
    event = pull.say(command(pull), lead())
    pull.comments[-1].update(changes)
    return event


def as_writer_of(pull, part):
    pull.commits.append({"sha": pull.head, "author": person(), "committer": person(), part: (writer := lead())})
    return pull.say(command(pull), writer)


def as_its_author(pull):
    pull.user = lead()
    return pull.say(command(pull), pull.user)


REFUSALS = {
    "needs write access": lambda pull: pull.say(command(pull), person("reader")),
    "you opened this": as_its_author,
    "you wrote": lambda pull: as_writer_of(pull, "author"),
    "another maintainer": lambda pull: as_writer_of(pull, "committer"),
    "has been edited": lambda pull: edited(pull, updated_at="2030-01-01T00:00:00Z"),
    "write a new one": lambda pull: edited(pull, body=command(pull) + " too"),
    "someone other than its author": lambda pull: pull.say(command(pull), lead(), sender=person()),
    "is not the head": lambda pull: pull.say("/rbac accept impersonation 0000000 Fine.", lead()),
    "7 or more digits": lambda pull: pull.say(f"/rbac accept impersonation {pull.head[:6]} Fine.", lead()),
    "and a reason": lambda pull: pull.say(f"/rbac accept impersonation {pull.head}", lead()),
    "and not `wildcard`": lambda pull: pull.say(command(pull, "wildcard"), lead()),
    "has no `unread` finding": lambda pull: pull.say(command(pull, "unread"), lead()),
    "not as the text of a review": lambda pull: pull.say_in_review(command(pull)),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_refusal_says_why(server, pull, words):
    server.deliver(REFUSALS[words](pull))
    (reply,) = pull.replies
    assert (reply.startswith("Nothing was accepted"), words in reply) == (True, True)
    assert (RECORD.search(reply), pull.check["conclusion"]) == (None, "failure")


def test_a_pull_request_cannot_allow_its_own_acceptance(server, repo):
    repo.roles["lead"] = "write"
    pull = repo.pull(RISKY | {SETTINGS: "accept: [impersonation]\n"})
    server.deliver(pull.event(), pull.say(command(pull), lead()))
    assert ("lists nothing" in pull.replies[0], pull.check["conclusion"]) == (True, "failure")
    assert "/rbac accept" not in pull.summary
