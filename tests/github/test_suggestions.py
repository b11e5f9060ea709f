"""One-click suggestions, through the real server."""

import asyncio
import re
from dataclasses import replace

import pytest

from bot.fix.suggest import suggestions
from bot.github.errors import CannotReview
from bot.github.events import Job
from bot.github.reviews import review_pull
from tests.github.chart import DOCUMENTED, ROLE, UNDOCUMENTED, assert_one_review, rule, with_rules
from tests.github.program import MAIN, MAIN_TEXT, OPERATOR

UNUSED = {ROLE: DOCUMENTED[ROLE] + rule("jobs", "create", group="batch")}


@pytest.fixture
def repo(repo):
    repo.commit(OPERATOR)
    return repo


def clicked(pull, comment):
    """The file after "Commit suggestion"."""
    _, text = re.search(r"^(`{3,})suggestion\n(.*?)^\1$", comment["body"], re.DOTALL | re.MULTILINE).groups()
    lines = pull.repo.git.text(pull.head, comment["path"]).splitlines(keepends=True)
    lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = [text]
    return {comment["path"]: "".join(lines)}


@pytest.mark.parametrize(
    "files",
    [UNDOCUMENTED, UNUSED, with_rules(rule(verbs="get, delete", comment="Load the settings that users mount."))],
    ids=["comment", "delete a rule", "drop a verb"],
)
def test_one_click_settles_the_finding(server, repo, files):
    pull = repo.pull(files)
    server.deliver(pull.event())
    (comment,) = pull.inline
    server.deliver(pull.push(clicked(pull, comment)))
    assert pull.check["output"]["title"] == "No findings"
    assert ("**Fixed**" in comment["body"], "```" in comment["body"]) == (True, False)


def test_a_fix_that_reaches_outside_the_diff_is_not_offered(server, repo):
    verbs = "".join(f"      - {verb}\n" for verb in ("create", "delete", "get", "list", "patch"))
    text = DOCUMENTED[ROLE] + "  - apiGroups: [batch]\n    resources: [jobs]\n    verbs:\n" + verbs
    repo.commit({ROLE: text})
    pull = repo.pull({ROLE: text.replace("[jobs]", "[cronjobs]")})
    server.deliver(pull.event())
    (comment,) = pull.inline
    assert ("unused-permission" in comment["body"], "```" in comment["body"]) == (True, False)


def test_a_suggestion_stays_while_it_is_right_and_then_goes(server, repo):
    pull = repo.pull(UNUSED)
    server.deliver(pull.event())
    (comment,) = pull.inline
    first = comment["body"]
    server.deliver(pull.push({ROLE: "\n" + UNUSED[ROLE]}))
    assert (comment["body"], "```suggestion" in first) == (first, True)
    server.deliver(pull.push({ROLE: UNUSED[ROLE].replace("[create]", "\n      - create")}))
    assert (pull.inline, "```" in comment["body"], "Fixed" in comment["body"]) == ([comment], False, False)


async def test_suggestions_past_their_limits_do_not_cost_the_review(repo, remote):
    async def run(function, *arguments):
        if function is suggestions:
            raise CannotReview("the analysis took longer than the limit")
        return await asyncio.to_thread(function, *arguments)

    pull = repo.pull(UNDOCUMENTED)
    job = Job("review", "guid", repo.installation, repo.name, pull.number, pull.head)
    await review_pull(replace(remote, run=run), job)
    assert_one_review(pull)
    assert "```" not in pull.inline[0]["body"]


def test_a_change_to_source_alone_hears_of_what_it_newly_lacks(server, repo):
    repo.commit(DOCUMENTED)
    harmless = repo.pull({MAIN: MAIN_TEXT.replace("leader", "first")})
    deleting = repo.pull({MAIN: MAIN_TEXT.replace('get("leader")', 'delete("leader", &Default::default())')})
    server.deliver(harmless.event(), deleting.event())
    assert (harmless.comments, harmless.check["conclusion"]) == ([], "success")
    assert [(comment["path"], comment["line"]) for comment in deleting.inline] == [(MAIN, 9)]
    assert "missing-permission" in deleting.inline[0]["body"]
