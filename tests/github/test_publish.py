"""Publishing is safe to repeat, and the pull request's text stays text."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.github.chart import DOCUMENTED, ROLE, ROLE_TEXT, UNDOCUMENTED, rule, with_rules
from tests.github.fake.repo import ids, person


@pytest.fixture
def pull(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    repo.requests.clear()
    return pull


def test_a_second_event_for_the_same_head_writes_nothing(server, repo, pull):
    server.deliver(pull.event("reopened"))
    assert ("GET", "pulls/list-review-comments") in repo.requests
    assert repo.writes() == []


@pytest.mark.parametrize("force", [False, True])
def test_a_push_that_shifts_lines_only_edits_the_summary(server, repo, pull, force):
    server.deliver(pull.push({ROLE: "\n\n" + UNDOCUMENTED[ROLE]}, force))
    assert repo.writes() == ["checks/create", "issues/update-comment", "checks/update"]
    assert pull.head[:7] in pull.summary


def test_a_rule_that_grows_keeps_its_comment(server, pull):
    server.deliver(pull.push(with_rules(rule(verbs="get, watch"))))
    (comment,) = pull.inline
    assert "`watch`" in comment["body"]
    assert "Fixed" not in comment["body"]


def test_a_new_finding_gets_a_comment_of_its_own(server, pull):
    server.deliver(pull.push(with_rules(rule(), rule("services"))))
    assert [comment["line"] for comment in pull.inline] == [12, 15]


def test_a_fixed_finding_is_marked_once_and_gets_a_new_comment_when_it_comes_back(server, pull):
    server.deliver(pull.push(DOCUMENTED))
    fixed = pull.inline[0]["body"]
    assert f"**Fixed** as of {pull.head[:7]}" in fixed
    server.deliver(pull.push({"README.md": "New.\n"}))
    assert pull.inline[0]["body"] == fixed
    server.deliver(pull.push(UNDOCUMENTED), pull.push({"README.md": "Newer.\n"}))
    old, new = pull.inline
    assert (old["body"], len(pull.reviews)) == (fixed, 2)
    assert "undocumented-rule" in new["body"]
    assert "Fixed" not in new["body"]


def test_text_typed_above_a_marker_leaves_one_summary_and_one_comment(server, pull):
    for comment in pull.comments[0], pull.inline[0]:
        comment["body"] = "Looks right to me.\r\n\r\n" + comment["body"]
    server.deliver(pull.push(DOCUMENTED))
    assert (len(pull.comments), len(pull.inline)) == (1, 1)
    assert f"Reviewed at {pull.head[:7]}" in pull.summary
    assert pull.inline[0]["body"].count("<!-- rbac-bot") == pull.inline[0]["body"].count("**Fixed**") == 1


def test_of_two_summaries_the_older_is_retired(server, pull):
    pull.comments.insert(0, pull.comments[0] | {"id": 1, "body": "Typed.\n" + pull.summary})
    server.deliver(pull.push(DOCUMENTED))
    assert pull.comments[0]["body"] == "A later comment holds the RBAC review."
    assert f"Reviewed at {pull.head[:7]}" in pull.summary


def test_a_thread_that_was_answered_and_is_outdated_is_left_alone(server, repo, pull):
    """REST does not show that a thread is resolved. It stays so because it gets no reply and no successor."""
    pull.say_in_thread(pull.inline[0], "This is meant.")
    for comment in pull.inline:
        comment["line"] = None
    server.deliver(pull.push({ROLE: UNDOCUMENTED[ROLE].replace("[get]", "\n      - get")}))
    assert repo.writes() == ["checks/create", "issues/update-comment", "checks/update"]


def test_a_template_that_stops_being_readable_fixes_nothing(server, pull):
    server.deliver(pull.push({ROLE: UNDOCUMENTED[ROLE] + "{{ if }}\n"}))
    assert "Fixed" not in pull.inline[0]["body"]


def test_a_reverted_change_leaves_no_stale_table(server, pull):
    server.deliver(pull.push({ROLE: ROLE_TEXT}))
    assert "configmaps" not in pull.summary
    assert "Fixed" in pull.inline[0]["body"]


def test_our_comments_are_found_past_the_first_page(server, repo, pull):
    pull.comments[:0] = [{"id": next(ids), "user": person(), "body": "Nice."} for _ in range(101)]
    pull.inline[:0] = [pull.inline[0] | {"id": next(ids), "user": person(), "body": "Why?"} for _ in range(101)]
    server.deliver(pull.event("reopened"))
    assert repo.writes() == []


@pytest.mark.parametrize("author", [person(), {"login": "other[bot]", "id": 5, "type": "Bot"}])
def test_a_marker_counts_only_in_our_own_comment(server, repo, pull, author):
    for comment in (*pull.comments, *pull.inline):
        comment["user"] = author
    server.deliver(pull.event("reopened"))
    assert repo.writes() == ["pulls/create-review", "issues/create-comment"]


def test_a_large_review_has_thirty_comments_worst_first_and_fits(server, repo):
    rules = [rule(f"widgets{number}", group="example.com") for number in range(900)]
    pull = repo.pull(with_rules(*rules, rule("users", "impersonate")))
    server.deliver(pull.event())
    server.deliver(pull.event("reopened"))
    assert len(pull.inline) == 30
    assert "impersonation" in pull.inline[0]["body"]
    assert len(pull.summary.encode()) < 65_000
    assert re.search(r"\d+ more", pull.summary)


def test_inline_comments_that_github_refuses_go_in_the_summary(server, repo):
    repo.trap("pulls/create-review", 422, message="Line could not be resolved")
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert pull.inline == []
    assert "undocumented-rule" in pull.summary


def test_text_from_the_pull_request_stays_text(server, repo):
    hostile = "Ask @octocat | ![x](https://example.com/x.png) <img src=x> <!-- rbac-bot summary --> </details>"
    pull = repo.pull(with_rules(rule(comment=hostile), rule("'a|b`<img src=y>@octocat'", group="example.com")))
    server.deliver(pull.event())
    for body in pull.summary, pull.inline[0]["body"], pull.check["output"]["summary"]:
        rendered = MarkdownIt("commonmark").enable("table").render(body)
        assert "<img" not in rendered
        assert "@octocat" not in re.sub(r"<code>.*?</code>", "", rendered)
        assert "<!--" not in rendered.partition("\n")[2]
    assert "x.png" in pull.summary
