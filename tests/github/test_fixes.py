"""`/rbac fix`, through the real server."""

import re
import subprocess

import pytest

from tests.github.chart import DOCUMENTED, ROLE, rule, with_rules
from tests.github.program import OPERATOR
from tests.snapshot import assert_snapshot

UNTIDY = with_rules(rule(verbs="get, update"), rule("jobs", "create", group="batch"))


@pytest.fixture
def repo(repo):
    repo.commit(OPERATOR)
    repo.roles["author"], repo.permissions["contents"] = "write", "write"
    return repo


def test_what_a_fix_opens_and_that_it_passes_review(server, repo):
    pull = repo.pull(UNTIDY)
    server.deliver(pull.say("/rbac fix"))
    fix = repo.pulls[2]
    assert (fix.base, [file["filename"] for file in fix.files()]) == (pull.branch, [ROLE])
    assert repo.git.merge_base(pull.head, fix.head) == pull.head
    posted = "\n\n".join([*pull.replies, fix.body, fix.files()[0]["patch"]]) + "\n"
    assert_snapshot("github/fix.md", posted.replace(f"{server.hub.url}/{repo.name}", "REPOSITORY"))

    server.deliver(fix.event(), pull.push({ROLE: repo.git.text(fix.head, ROLE)}), pull.say("/rbac fix"))
    assert [run["conclusion"] for run in repo.checks] == ["success", "success"]
    assert "nothing to change" in pull.replies[-1]
    assert len(repo.pulls) == 2


def test_asking_twice_opens_one_pull_request_and_a_closed_one_is_replaced(server, repo):
    pull = repo.pull(UNTIDY)
    server.deliver(pull.say("/rbac fix"), pull.say("/rbac fix chart"))
    repo.pulls[2].state = "closed"
    server.deliver(pull.say("/rbac fix"))
    assert [reply.split()[0] for reply in pull.replies] == ["#2", "#2", "#3"]
    assert repo.writes().count("git/create-commit") == 1


@pytest.mark.parametrize(("role", "state", "words"), [("read", "open", "write access"), ("admin", "closed", "closed")])
def test_it_takes_write_access_and_an_open_pull_request(server, repo, role, state, words):
    repo.roles["author"] = role
    pull = repo.pull(UNTIDY, state=state)
    server.deliver(pull.say("/rbac fix"))
    assert words in pull.replies[0]
    assert repo.writes() == ["issues/create-comment"]


@pytest.mark.parametrize("obstacle", ["fork", "contents: write", "branch rule"])
def test_where_it_cannot_push_it_replies_with_a_diff_that_applies(server, repo, tmp_path, obstacle):
    text = UNTIDY[ROLE] + "---\n# ```\n"
    pull = repo.pull({ROLE: text}, fork="alive" if obstacle == "fork" else "")
    if obstacle == "contents: write":
        repo.permissions["contents"] = "read"
    if obstacle == "branch rule":
        repo.trap("git/create-ref", 422, message="Repository rule violations found")
    server.deliver(pull.say("/rbac fix"))
    (reply,) = pull.replies
    assert (obstacle in reply, "| Rule | Change | Reason |" in reply, len(repo.pulls)) == (True, True, 1)
    (tmp_path / ROLE).parent.mkdir(parents=True)
    (tmp_path / ROLE).write_text(text)
    diff = re.search(r"^````diff\n(.*)^````$", reply, re.DOTALL | re.MULTILINE)[1]
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True)
    assert not re.search("jobs|update", (tmp_path / ROLE).read_text())


def test_line_ends_survive_a_push_and_are_not_trusted_to_a_comment(server, repo):
    files = {ROLE: UNTIDY[ROLE].replace("\n", "\r\n")}
    pull, fork = repo.pull(files), repo.pull(files, fork="alive")
    server.deliver(pull.say("/rbac fix"), fork.say("/rbac fix"))
    fixed = repo.git.text(repo.pulls[3].head, ROLE)
    assert ("jobs" in fixed, fixed.count("\n")) == (False, fixed.count("\r\n"))
    assert "cannot hold this diff" in fork.replies[0]


def test_settings_that_cannot_be_read_refuse_the_fix(server, repo):
    repo.commit({".github/rbac-bot.yml": "exceptions: ["})
    pull = repo.pull(UNTIDY)
    server.deliver(pull.say("/rbac fix"))
    assert "nothing is changed" in pull.replies[0]
    assert repo.writes() == ["issues/create-comment"]


def test_an_audit_names_the_commit_that_added_what_is_unused(server, repo):
    added = repo.commit(UNTIDY, "Run backups as Jobs\n\nMore words.")
    repo.commit({ROLE: UNTIDY[ROLE] + rule("services")})
    pull = repo.pull({ROLE: DOCUMENTED[ROLE] + rule("jobs", "create", group="batch")})
    server.deliver(pull.say("/rbac audit"))
    assert f'`{added[:8]}`, "Run backups as Jobs"' in pull.replies[0]
