"""From a signed webhook to the posted review, through the real server."""

import pytest

from tests.github.chart import CHART, DOCUMENTED, ROLE, ROLE_TEXT, UNDOCUMENTED, assert_one_review, rule, with_rules
from tests.github.fake.git import Link
from tests.github.fake.repo import ids
from tests.snapshot import assert_snapshot

SETTINGS = ".github/rbac-bot.yml"
BROKEN = {ROLE: ROLE_TEXT + "{{ if }}\n"}


def test_what_a_pull_request_gets(server, repo):
    impersonation = rule("users", "impersonate", "Act for the tenant.")
    pull = repo.pull({ROLE: ROLE_TEXT + "      - delete\n" + rule() + impersonation})
    server.deliver(pull.event())
    parts = [f"line {comment['line']}:\n{comment['body']}" for comment in pull.inline]
    posted = "\n\n".join([pull.reviews[0]["body"], *parts, pull.summary, pull.check["output"]["title"]])
    assert_snapshot("github/review.md", posted.replace(f"{server.hub.url}/{repo.name}", "REPOSITORY") + "\n")


@pytest.mark.parametrize("action", ["opened", "reopened", "ready_for_review"])
@pytest.mark.parametrize("kind", [{"draft": True}, {"fork": "alive"}])
def test_each_kind_of_pull_request_is_reviewed(server, repo, action, kind):
    pull = repo.pull(UNDOCUMENTED, **kind)
    server.deliver(pull.event(action))
    assert_one_review(pull)


def test_a_deleted_fork_is_reviewed(server, repo):
    pull = repo.pull(UNDOCUMENTED, fork="alive")
    event = pull.event()
    pull.fork = "deleted"
    server.deliver(event)
    assert_one_review(pull)


def test_an_edit_counts_only_if_it_changes_the_base(server, repo):
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event("edited", changes={"title": {"from": "Old"}}))
    assert repo.requests == []
    server.deliver(pull.event())
    repo.branches["release/1#x"], pull.base = pull.head, "release/1#x"
    server.deliver(pull.event("edited", changes={"base": {"ref": {"from": "main"}, "sha": {"from": "a"}}}))
    assert pull.check["conclusion"] == "success"


@pytest.mark.parametrize("files", [{"README.md": "New.\n"}, {ROLE: "\n" + ROLE_TEXT}], ids=["readme", "reformat"])
def test_no_change_to_access_gets_a_check_and_no_comment(server, repo, files):
    pull = repo.pull(files)
    server.deliver(pull.event())
    assert repo.writes() == ["checks/create", "checks/update"]
    assert (pull.check["conclusion"], pull.check["output"]["title"]) == ("success", "No change to access")


def test_what_the_base_branch_gained_since_is_not_blamed_on_the_pull_request(server, repo):
    pull = repo.pull({"chart/values.yaml": "leases: true\n"})
    repo.commit(UNDOCUMENTED)
    server.deliver(pull.event())
    assert (pull.comments, pull.check["conclusion"]) == ([], "success")


def test_a_rule_behind_a_comparison_comes_back_from_the_analysis_process(server, repo):
    pull = repo.pull(with_rules('  {{- if eq (.Values.storage | toString) "volume" }}\n', rule(), "  {{- end }}\n"))
    server.deliver(pull.event())
    assert "volume" in pull.summary


def test_a_renamed_file_is_anchored_under_its_new_name(server, repo):
    renamed = "chart/templates/ré b/role#1.yaml"
    pull = repo.pull({ROLE: None, renamed: UNDOCUMENTED[ROLE]})
    server.deliver(pull.event())
    assert [(comment["path"], comment["line"]) for comment in pull.inline] == [(renamed, 12)]


def test_a_file_with_no_patch_is_reported_in_the_summary(server, repo):
    repo.patch_limit = 10
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert pull.reviews == []
    assert "undocumented-rule" in pull.summary


def test_a_file_past_the_3000_that_github_lists_is_reviewed(server, repo):
    pull = repo.pull({f"a/{number}.txt": "x\n" for number in range(3001)} | UNDOCUMENTED)
    server.hub.validate = False  # 6,000 listed entries would take the validator half a minute
    try:
        server.deliver(pull.event())
    finally:
        server.hub.validate = True
    assert repo.requests.count(("GET", "pulls/list-files")) == 30
    assert pull.inline == []
    assert "undocumented-rule" in pull.summary


def test_a_truncated_tree_is_read_a_folder_at_a_time(server, repo):
    repo.tree_limit = 3
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert_one_review(pull)


def test_a_tree_that_cannot_be_listed_fails_the_check(server, repo):
    repo.tree_limit = 1
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert pull.check["conclusion"] == "failure"
    assert "more files than GitHub will list" in pull.check["output"]["summary"]


@pytest.mark.parametrize("attribute", ["export-ignore", "text eol=crlf"])
def test_gitattributes_cannot_hide_or_change_a_file(server, repo, attribute):
    repo.commit({f"config/{number}.yaml": f"number: {number}\n" for number in range(20)})
    pull = repo.pull(UNDOCUMENTED | {".gitattributes": f"{ROLE} {attribute}\n"})
    server.deliver(pull.event())
    assert_one_review(pull)
    assert repo.requests.count(("GET", "repos/download-tarball-archive")) == 1
    assert repo.requests.count(("GET", "git/get-blob")) == 2


def test_a_template_behind_a_link_is_reviewed_where_it_is_written(server, repo):
    repo.commit({ROLE: Link("../../shared/role.txt"), "shared/role.txt": ROLE_TEXT})
    pull = repo.pull({"shared/role.txt": UNDOCUMENTED[ROLE]})
    server.deliver(pull.event())
    assert [comment["path"] for comment in pull.inline] == ["shared/role.txt"]


def test_a_template_too_large_to_read_does_not_pass(server, repo):
    repo.patch_limit = 10
    pull = repo.pull({"chart/templates/large.yaml": UNDOCUMENTED[ROLE] + "#" * 2**23})
    server.deliver(pull.event())
    assert (pull.check["conclusion"], pull.check["output"]["title"]) == ("failure", "1 unread file")


def test_settings_come_from_the_base_branch(server, repo):
    pull = repo.pull(UNDOCUMENTED | {SETTINGS: "fail-on: never\ncomments: none\n"})
    server.deliver(pull.event())
    assert_one_review(pull)
    repo.commit({SETTINGS: "fail-on: error\n"})
    server.deliver(pull.event("reopened"))
    assert pull.check["conclusion"] == "success"


def test_a_second_pull_request_to_a_lenient_branch_does_not_excuse_the_first(server, repo):
    repo.branches["lenient"] = repo.git.commit(repo.branches["main"], {SETTINGS: "fail-on: never\n"})
    first = repo.pull(UNDOCUMENTED)
    second = repo.pull(head=first.head, base="lenient")
    server.deliver(first.event(), second.event())
    assert [run["conclusion"] for run in repo.checks] == ["failure", "failure"]
    assert "fails its review in #1" in repo.checks[1]["output"]["summary"]
    repo.commit({SETTINGS: "fail-on: never\n"})
    server.deliver(first.event("reopened"), second.event("reopened"))
    assert [run["conclusion"] for run in repo.checks] == ["success", "success"]


def test_an_unread_template_fails_at_every_level_and_says_why(server, repo):
    repo.commit({SETTINGS: "fail-on: never\n"})
    pull = repo.pull(BROKEN)
    server.deliver(pull.event())
    assert pull.check["conclusion"] == "failure"
    assert "role.yaml" in pull.check["output"]["summary"]
    assert "role.yaml" in pull.summary


@pytest.mark.parametrize(("mode", "comments"), [("summary", 1), ("none", 0)])
def test_the_comments_setting(server, repo, mode, comments):
    repo.commit({SETTINGS: f"comments: {mode}\n"})
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert (len(pull.comments), pull.inline, pull.check["conclusion"]) == (comments, [], "failure")


def test_a_review_that_breaks_fails_the_check_and_replaces_the_summary(server, repo):
    pull = repo.pull(DOCUMENTED)
    server.deliver(pull.event())
    repo.trap("git/get-blob", 404, message="Not Found")
    event = pull.push(UNDOCUMENTED)
    server.deliver(event)
    assert (pull.check["conclusion"], pull.check["output"]["title"]) == ("failure", "The review did not finish")
    assert "status 404" in pull.check["output"]["summary"]
    assert "RBAC was not reviewed" in pull.summary
    assert event.send() == 202, "the redelivery of a failed job runs again"
    server.settle()
    assert_one_review(pull)


def test_without_the_checks_permission_the_comments_arrive(server, repo):
    del repo.permissions["checks"]
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert (len(pull.inline), len(pull.comments), repo.checks) == (1, 1, [])


def test_where_comments_are_refused_the_check_holds_the_review(server, repo):
    repo.permissions["pull_requests"] = "read"
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    assert "undocumented-rule" in pull.check["output"]["summary"]
    assert "The comments could not be posted" in pull.check["output"]["summary"]


def test_a_pull_request_closed_during_its_review_gets_no_comment(server, repo):
    pull, trap = repo.pull(UNDOCUMENTED), repo.trap("pulls/list-files")
    pull.event().send()
    trap.wait()
    pull.state = "closed"
    trap.released.set()
    server.settle()
    assert (pull.comments, pull.reviews, pull.check["status"]) == ([], [], "completed")


def test_a_push_during_the_review_wins_even_if_its_event_is_lost(server, repo):
    pull, trap = repo.pull(with_rules(rule("services"))), repo.trap("pulls/list-files")
    pull.event().send()
    trap.wait()
    pull.push(UNDOCUMENTED, force=True)
    trap.released.set()
    server.settle()
    assert_one_review(pull)
    assert "services" not in pull.summary
    assert [run["conclusion"] for run in repo.checks] == ["cancelled", "failure"]


def test_of_a_burst_of_pushes_only_the_newest_is_reviewed(server, repo):
    pull, trap = repo.pull(DOCUMENTED), repo.trap("checks/update")
    pull.event().send()
    trap.wait()
    for files in with_rules(rule("services")), with_rules(rule("nodes")), UNDOCUMENTED:
        pull.push(files).send()
    trap.released.set()
    server.settle()
    assert_one_review(pull)
    assert (len(repo.checks), repo.requests.count(("GET", "issues/list-comments"))) == (2, 2)


def test_a_slow_repository_does_not_hold_up_another(server, repo):
    stuck = repo.trap("pulls/get", times=100)
    head = repo.git.commit(repo.branches["main"], {"README.md": "New.\n"})
    for _ in range(15):
        repo.pull(head=head).event().send()
    stuck.wait()
    other = server.hub.repo(CHART)
    finished = other.trap("checks/update", stored=True)
    (pull := other.pull(UNDOCUMENTED)).event().send()
    finished.wait()
    assert_one_review(pull)
    assert repo.checks == []
    stuck.released.set()
    finished.released.set()
    server.settle()
    assert len(repo.checks) == 15


def rerun(repo, run, event):
    if event == "check_run":
        return repo.event(event, "rerequested", check_run={key: run[key] for key in ("id", "head_sha", "external_id")})
    return repo.event(event, "rerequested", check_suite={"id": next(ids), "head_sha": run["head_sha"]})


@pytest.mark.parametrize("event", ["check_run", "check_suite"])
def test_the_rerun_button_makes_a_new_run_even_for_a_fork(server, repo, event):
    pull = repo.pull(UNDOCUMENTED, fork="alive")
    server.deliver(pull.event())
    repo.commit({SETTINGS: "fail-on: error\n"})
    repo.trap("checks/create", 502, stored=True)
    server.deliver(rerun(repo, pull.check, event))
    assert [run["conclusion"] for run in pull.checks] == ["failure", "success"]
    assert (len(pull.inline), len(pull.comments)) == (1, 1)


def test_a_merge_group_gets_a_check_that_can_be_run_again(server, repo):
    base = repo.git.commit(repo.branches["main"], {SETTINGS: "fail-on: never\n"})
    head = repo.git.commit(base, UNDOCUMENTED)
    group = {"head_sha": head, "base_sha": base, "base_ref": "refs/heads/main"}
    server.deliver(repo.event("merge_group", "checks_requested", merge_group=group))
    server.deliver(rerun(repo, repo.checks[0], "check_run"))
    assert [(run["head_sha"], run["conclusion"]) for run in repo.checks] == [(head, "failure")] * 2


def test_a_later_push_fetches_only_what_changed(server, repo):
    pull = repo.pull(DOCUMENTED)
    server.deliver(pull.event())
    repo.requests.clear()
    server.deliver(pull.push(UNDOCUMENTED))
    assert repo.requests.count(("GET", "git/get-blob")) == 1
    assert len(repo.requests) <= 15


def test_one_installation_is_not_served_from_the_cache_of_another(server, repo):
    other = server.hub.repo(like=repo)
    pull = repo.pull(UNDOCUMENTED)
    server.deliver(pull.event())
    server.deliver(other.pull(head=pull.head).event())
    assert sorted(other.requests) == sorted(repo.requests)
