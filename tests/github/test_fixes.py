"""`/rbac fix`, through the real server."""

import re
import subprocess

import pytest

from tests.github.chart import DOCUMENTED, ROLE, rule, with_rules
from tests.github.fake.repo import BOT, person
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


def test_a_copy_outside_the_touched_chart_changes_with_it_unless_paths_are_given(server, repo):
    rendered = [text for path, text in (OPERATOR | UNTIDY).items() if path.startswith("chart/templates/")]
    repo.commit({"deploy/all.yaml": re.sub(r"{{.*?}}", "demo", "---\n".join(rendered))})
    pull = repo.pull(UNTIDY)
    server.deliver(pull.say("/rbac fix"))
    assert not any("jobs" in repo.git.text(repo.pulls[2].head, path) for path in (ROLE, "deploy/all.yaml"))
    server.deliver(pull.say("/rbac fix chart"))
    assert "Name that file too" in pull.replies[1] + list(repo.pulls.values())[-1].body


def states(repo):
    """The state of each pull request after the first, and whether its branch is still there."""
    return [(pull.state, pull.branch in repo.branches) for pull in list(repo.pulls.values())[1:]]


def fixed_then_pushed(server, repo, files=None):
    pull = repo.pull(UNTIDY)
    server.deliver(pull.say("/rbac fix"))
    pull.push(files or {ROLE: UNTIDY[ROLE] + rule("nodes")})
    return pull


def test_a_second_fix_replaces_the_first_ones_pull_request(server, repo):
    pull = fixed_then_pushed(server, repo)
    server.deliver(pull.say("/rbac fix"))
    assert states(repo) == [("closed", False), ("open", True)]
    assert repo.git.merge_base(pull.head, repo.pulls[3].head) == pull.head
    assert (pull.replies[1].split()[0], "This replaces #2, now closed." in pull.replies[1]) == ("#3", True)


def test_all_that_the_release_left_open_are_replaced_and_no_other(server, repo):
    pull = repo.pull(UNTIDY)
    for branch, user in [
        ("rbac-bot/fix-1-0a1b2c3d", BOT),
        ("rbac-bot/fix-1-99ffee00", BOT),
        ("rbac-bot/fix-1-12345678", person()),
        ("rbac-bot/fix-11-0a1b2c3d", BOT),
    ]:
        repo.pull({"README.md": branch}, branch=branch, base=pull.branch, user=user)
    server.deliver(pull.say("/rbac fix"))
    assert states(repo) == [("closed", False)] * 2 + [("open", True)] * 3
    assert "This replaces #2 and #3" in pull.replies[0]


@pytest.mark.parametrize("obstacle", ["someone's commit", "branch rule"])
def test_a_replaced_branch_can_stay(server, repo, obstacle):
    pull = fixed_then_pushed(server, repo)
    if obstacle == "branch rule":
        repo.trap("git/delete-ref", 422, message="Repository rule violations found")
    else:
        repo.pulls[2].commits.append({"sha": pull.head, "author": person(), "committer": person()})
    server.deliver(pull.say("/rbac fix"))
    assert (states(repo), "replaces #2" in pull.replies[1]) == ([("closed", True), ("open", True)], True)


def test_with_nothing_left_to_change_the_first_is_closed(server, repo):
    pull = fixed_then_pushed(server, repo, DOCUMENTED)
    server.deliver(pull.say("/rbac fix"))
    assert states(repo) == [("closed", False)]
    assert ("nothing to change" in pull.replies[1], "replaces #2" in pull.replies[1]) == (True, True)


def test_a_refused_fix_replaces_nothing(server, repo):
    pull = fixed_then_pushed(server, repo)
    repo.commit({".github/rbac-bot.yml": "exceptions: ["})
    server.deliver(pull.say("/rbac fix"))
    assert (states(repo), "nothing is changed" in pull.replies[1]) == ([("open", True)], True)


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
