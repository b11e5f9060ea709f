"""`/rbac` commands, through the real server."""

import pytest

from bot.github.commands import HELP, MOST_COMMANDS
from tests.github.chart import CHART, ROLE_TEXT, UNDOCUMENTED, rule, with_rules
from tests.github.fake.repo import BOT, person
from tests.snapshot import assert_snapshot

SECRETS = with_rules(rule("secrets", "get, list", "Mount the TLS keys of each cluster."), rule())


def only_reply(server, pull, event):
    server.deliver(event)
    (reply,) = pull.replies
    return reply.replace(f"{server.hub.url}/{pull.repo.name}", "REPOSITORY")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("changes", "/rbac explain"),
        ("resource", "Thanks!\n\n/rbac explain secrets list"),
        ("account", "/rbac explain operator"),
        ("audit", "/rbac audit"),
    ],
)
def test_what_a_command_answers(server, repo, name, command):
    pull = repo.pull(SECRETS)
    assert_snapshot(f"github/{name}.md", only_reply(server, pull, pull.say(command)))


def test_a_bare_explain_in_a_thread_explains_that_rule_in_that_thread(server, repo):
    pull = repo.pull(SECRETS)
    server.deliver(pull.event())
    (first,) = pull.inline
    reply = only_reply(server, pull, pull.say_in_thread(first, "/rbac explain"))
    assert "configmaps" in reply
    assert "secrets" not in reply
    assert pull.inline[-1]["in_reply_to_id"] == first["id"]


def test_an_outdated_thread_explains_the_rule_that_it_was_about(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    event = pull.say_in_thread(pull.inline[0], "/rbac explain")
    pull.push(with_rules(rule("services")))
    for comment in pull.inline:
        comment["line"] = None
    assert "configmaps" in only_reply(server, pull, event)


def test_a_command_in_the_body_of_a_review(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    assert only_reply(server, pull, pull.say_in_review("/rbac help")) == HELP


def test_a_mistyped_command_gets_a_hint(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    assert (
        only_reply(server, pull, pull.say("/rbac explian"))
        == "`explian` is not a command. Did you mean `/rbac explain`?"
    )


def test_audit_covers_the_charts_that_the_pull_request_touches_or_the_paths_given(server, repo):
    other = {path.replace("chart/", "other/"): text for path, text in CHART.items()}
    repo.commit(other | {"other/templates/role.yaml": ROLE_TEXT + rule("nodes")})
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.say("/rbac audit"), pull.say("/rbac audit ./other/"), pull.say("/rbac audit nowhere"))
    touched, named, unknown = pull.replies
    assert ("configmaps" in touched, "nodes" in touched) == (True, False)
    assert ("configmaps" in named, "nodes" in named) == (False, True)
    assert unknown == "This pull request has no file or folder `nowhere`."


def test_bots_quotes_code_and_deleted_comments_get_no_answer(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    deleted = pull.say("/rbac help")
    pull.comments.clear()
    server.deliver(deleted, pull.say("/rbac help", BOT), pull.say("> /rbac help"), pull.say("```\n/rbac help\n```"))
    assert repo.writes() == []


def test_a_command_on_an_issue_is_ignored(server, repo):
    comment = {"id": 1, "body": "/rbac help", "user": person()}
    server.deliver(repo.event("issue_comment", "created", issue={"number": 1}, comment=comment))
    assert repo.requests == []


def test_one_person_is_limited_and_another_is_not(server, repo):
    pull, eager = repo.pull(UNDOCUMENTED), person()
    server.deliver(*(pull.say("/rbac help", eager) for _ in range(MOST_COMMANDS + 3)))
    server.deliver(pull.say("/rbac help"))
    assert [reply == HELP for reply in pull.replies] == [True] * MOST_COMMANDS + [False, True]
    assert "10 commands in 10 minutes" in pull.replies[-2]


def test_a_command_that_breaks_says_so(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    del repo.branches["main"]
    reply = only_reply(server, pull, pull.say("/rbac explain"))
    assert reply == "That command did not finish: the base branch `main` no longer exists."
