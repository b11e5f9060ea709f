import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from bot.github.action import annotations
from bot.model.findings import Finding
from bot.model.rbac import Place
from bot.model.result import Review
from tests import oracles
from tests.evidence.auditlog.logs import event, lines, refused
from tests.fetch import widget
from tests.fetch.servers import Site, helm, package
from tests.github.chart import DOCUMENTED, ROLE, UNDOCUMENTED
from tests.server.process import ROOT

STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


@pytest.fixture
def run(hub, repo, tmp_path):
    """Run the last step of action.yml, in a folder where the pull request has put a `bot` of its own."""
    script = STEPS[-1]["run"]
    (tmp_path / "rbac-bot").symlink_to(sys.prefix)
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/__init__.py").write_text("raise SystemExit('the pull request was run')")

    def run(event, **changes):
        (tmp_path / "event.json").write_bytes(event.body)
        (summary := tmp_path / "summary.md").write_text("")
        environment = {
            "PATH": os.environ["PATH"],
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_TOKEN": hub.actions_token(repo),
            "GITHUB_API_URL": hub.api_url,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": "event.json",
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=environment | changes, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr, summary.read_text()

    return run


def test_it_comments_once_and_passes_when_the_finding_is_fixed(repo, run):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("pulls/create-review", 502, stored=True)
    status, output, summary = run(pull.event())
    assert (status, "::warning" in output, "undocumented-rule" in summary) == (1, False, True)
    assert run(pull.push(DOCUMENTED))[0] == 0
    assert (len(pull.comments), len(pull.inline), repo.checks) == (1, 1, [])
    assert "Fixed" in pull.inline[0]["body"]


def test_a_fork_gets_annotations_and_the_job_summary(repo, run):
    repo.permissions["pull_requests"] = "read"
    pull = repo.pull(UNDOCUMENTED, fork="alive")
    status, output, summary = run(pull.event())
    assert (status, pull.comments) == (1, [])
    assert f"::warning file={ROLE},line=12,title=undocumented-rule::" in output
    assert "configmaps" in summary


def test_the_audit_logs_of_the_jobs_test_run(repo, run, tmp_path):
    (tmp_path / "old.log").write_text(lines([event("get", "pods", account="ops:operator")]))
    (tmp_path / "new log").write_text(lines([refused("get", "nodes", account="ops:operator")]))
    pull = repo.pull({"operator.py": "pass\n"})
    inputs = {"RBAC_BOT_AUDIT_LOG": "old.log\nnew log\n", "RBAC_BOT_RELEASE": "e2e", "RBAC_BOT_NAMESPACE": "ops"}
    status, _, summary = run(pull.event(), **inputs)
    assert (status, "holds 2 requests" in summary) == (1, True)
    assert "Add it to `e2e-operator`" in summary
    assert run(pull.event())[0] == 0


def test_a_netrc_is_not_used(repo, run, tmp_path):
    (tmp_path / ".netrc").write_text("default login builder password secret\n")
    assert run(repo.pull(DOCUMENTED).event(), HOME=str(tmp_path))[:2] == (0, "RBAC review passed.\n")


def test_a_new_pull_request_and_a_new_token_may_lag(repo, run):
    repo.token_lag = 1
    repo.trap("pulls/get", 404)
    assert run(repo.pull(DOCUMENTED).event())[0] == 0


def test_each_nested_action_is_pinned_to_a_commit():
    (nested,) = [step["uses"] for step in STEPS if "uses" in step]
    assert re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", nested)


@pytest.mark.parametrize("has_python", [True, False])
def test_the_runners_own_python_is_used_if_it_is_new_enough(tmp_path, has_python):
    (tmp_path / "python3").symlink_to(sys.executable if has_python else shutil.which("false"))
    (outputs := tmp_path / "outputs").touch()
    environment = {"PATH": str(tmp_path), "GITHUB_OUTPUT": str(outputs)}
    subprocess.run(["/bin/sh", "-ec", STEPS[0]["run"]], env=environment, check=True)
    assert outputs.read_text() == (f"python={tmp_path}/python3\n" if has_python else "")


def test_a_downloaded_python_is_told_where_its_library_is(tmp_path):
    (python := tmp_path / "rbac-bot/bin/python").parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"\n')
    python.chmod(0o755)
    environment = {"RUNNER_TEMP": str(tmp_path), "PYTHON": str(python), "DOWNLOADED": "/cache/x64/bin/python"}
    for step in STEPS[-2:]:
        printed = subprocess.check_output(["/bin/sh", "-ec", step["run"]], env=environment, text=True)
        assert set(printed.split()) == {"/cache/x64/lib"}


def test_a_merge_group(repo, run):
    base = repo.branches["main"]
    group = {"head_sha": repo.git.commit(base, UNDOCUMENTED), "base_sha": base, "base_ref": "refs/heads/main"}
    status, output, _ = run(repo.event("merge_group", "checks_requested", merge_group=group))
    assert (status, "::warning" in output, repo.writes()) == (1, True, [])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"GITHUB_TOKEN": ""}, "GITHUB_TOKEN is not set"),
        ({"GITHUB_TOKEN": "wrong"}, "status 401"),
        ({"GITHUB_EVENT_NAME": "push"}, "these events only"),
        ({"GITHUB_EVENT_PATH": "nowhere"}, "cannot be read"),
        ({"GITHUB_EVENT_PATH": "summary.md"}, "cannot be read"),
        ({"RBAC_BOT_AUDIT_LOG": "event.json"}, "event.json: this is no audit log"),
        ({"RBAC_BOT_AUDIT_LOG": "nowhere"}, "nowhere: No such file"),
    ],
)
def test_a_wrong_call_gets_one_line(repo, run, changes, message):
    status, output, _ = run(repo.pull(UNDOCUMENTED).event(), **changes)
    assert (status, output.count("\n"), message in output) == (2, 1, True)


def test_a_file_name_cannot_start_a_workflow_command():
    finding = Finding("wildcard", "note", Place("a,b::\n::stop-commands::x", 3), "100%", "One\r\n::error::two")
    assert list(annotations(Review(findings=(finding,)))) == [
        "::notice file=a%2Cb%3A%3A%0A%3A%3Astop-commands%3A%3Ax,line=3,title=wildcard::100%25. One%0D%0A::error::two"
    ]


@pytest.mark.parametrize(("inputs", "accepted"), [("", True), ("        with: {tokn: x}\n", False)])
def test_actionlint_on_the_action_and_the_documented_workflow(tmp_path, inputs, accepted):
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/actions.md").read_text(), re.DOTALL)[1]
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows/rbac.yml").write_text(workflow.replace("OWNER/rbac-bot@COMMIT", "./") + inputs)
    shutil.copy(ROOT / "action.yml", tmp_path)
    done = subprocess.run([oracles.program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) == accepted, done.stdout + done.stderr


def test_actionlint_on_the_documented_test_run(tmp_path):
    steps = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/audit-log.md").read_text(), re.DOTALL)[-1]
    job = {"runs-on": "ubuntu-latest", "steps": yaml.safe_load(steps.replace("OWNER/rbac-bot@COMMIT", "./"))}
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows/e2e.yml").write_text(yaml.safe_dump({"on": "pull_request", "jobs": {"e2e": job}}))
    shutil.copy(ROOT / "action.yml", tmp_path)
    done = subprocess.run([oracles.program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_charts_are_fetched_only_from_the_base_branchs_sources(hub, repo, run, tmp_path):
    (tmp_path / "site").mkdir()
    for files in widget.CHARTS[0], widget.CHARTS[2]:
        package(tmp_path / "site", files)
    helm(tmp_path, "repo", "index", tmp_path / "site")
    with Site(tmp_path / "site") as site:
        repo.commit(widget.flux(site.url, "1.0.0"))
        _, _, summary = run(repo.pull(widget.flux(site.url, "2.0.0") | widget.allowing(site.url)).event())
        assert ("chart-sources" in summary, site.requests) == (True, [])

        repo.commit(widget.allowing(site.url))
        status, _, summary = run(repo.pull(widget.flux(site.url, "2.0.0")).event())
    assert (status, "`list` on `secrets`" in summary) == (1, True)
    assert ["Authorization" in headers for _, headers in site.requests] == [False] * 3
