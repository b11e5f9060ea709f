"""Risks and settings as `rbac-bot review` shows them."""

import json
import os
import subprocess

import pytest

from bot.settings.file import SETTINGS_PATH
from tests import charts
from tests.risks.command import reported, review, run, write
from tests.risks.manifests import RBAC, RISK_CHECKS, account, binding, role, rule, when
from tests.risks.program import operator

OLD = rule("get", "configmaps", why="Reads its own settings.")
BASE = role(OLD) + binding()
SECRETS = role(OLD, rule("get", "secrets")) + binding()
ACTING = role(OLD, rule("impersonate", "serviceaccounts", why="Applies objects as each tenant.")) + binding()
EXCEPTION = "exceptions:\n- {check: impersonation, role: op, reason: Tenants have agreed to it.}\n"


def settled(template, settings, values=""):
    return charts.chart(template, values) | {SETTINGS_PATH: settings}


@pytest.mark.parametrize(
    ("check", "severity", "hit", "near_miss"),
    [
        ("admin-binding", "error", binding("cluster-admin"), binding("view")),
        ("admin-binding", "error", binding("edit"), binding("edit", within="apps")),
        (
            "admin-binding",
            "error",
            binding("view", "system:authenticated", kind="Group"),
            binding("view", "staff", kind="Group"),
        ),
        ("admin-binding", "warning", binding("view", "default"), binding("view", "web")),
        ("wildcard", "error", role(rule("*", "*"), name="all"), role(rule("get", "*/status"), name="all")),
        ("escalation", "note", role(OLD, name="v", label=f"{RBAC}/aggregate-to-view"), role(OLD, name="v", label="a")),
        (
            "ineffective-rule",
            "warning",
            role(rule("get", "jobs"), name="a"),
            role(rule("get", "jobs", "batch"), name="a"),
        ),
    ],
)
def test_the_risks_that_are_no_row_of_the_table(tmp_path, check, severity, hit, near_miss):
    assert [finding["severity"] for finding in reported(tmp_path, BASE, BASE + hit, [check])] == [severity]
    assert reported(tmp_path, BASE, BASE + near_miss, [check]) == []


def test_the_summary_opens_with_the_verdict_and_a_note_does_not_fail(tmp_path):
    explained = role(OLD, rule("get", "secrets", why="Copies the registry login.")) + binding()
    status, text = review(tmp_path, BASE, explained, "--format", "markdown")
    assert status == 0
    assert "1 note" in text.strip().split("\n")[0]
    assert "read Secrets" in text
    assert review(tmp_path, BASE, SECRETS)[0] == 1


def test_a_wildcard_lists_the_verbs_that_the_source_needs(tmp_path):
    source = operator('Api::<ConfigMap>::all(client).patch("a", &params, &Patch::Apply(body)).await?;')
    base, head = (charts.chart(text) | source for text in (BASE, role(rule("*", "configmaps")) + binding()))
    (finding,) = reported(tmp_path, base, head, RISK_CHECKS)
    assert "The source needs `create` and `patch` on `configmaps` (`main.rs:6`)." in finding["message"]
    assert "The source needs" not in review(tmp_path, base, head, "--no-evidence")[1]


def test_a_new_naming_scheme_that_misses_the_role_is_one_error(tmp_path):
    def chart(prefix):
        names = f"{prefix}-role", f"{prefix}-account"
        files = charts.chart(role(OLD, name="{{ .Release.Name }}-role"), rest=account(names[1]) + binding(*names))
        source = operator('Api::<ConfigMap>::all(client).get("settings").await?;')
        return files | {path: text.replace("Name: op", f"Name: {names[1]}") for path, text in source.items()}

    base, head = chart("{{ .Release.Name }}"), chart("{{ .Release.Name }}-{{ .Chart.Name }}")
    (finding,) = reported(tmp_path, base, head, ["dangling-reference", "missing-permission"])
    assert finding["check"] == "dangling-reference"
    assert "Did you mean ClusterRole `release-role`?" in finding["message"]


def test_the_table_shows_an_exception_as_accepted_with_its_reason(tmp_path):
    status, text = review(tmp_path, settled(BASE, EXCEPTION), settled(ACTING, EXCEPTION), "--format", "markdown")
    (row,) = (line for line in text.split("\n") if line.startswith("|") and "impersonate" in line)
    assert status == 0
    assert "Accepted: Tenants have agreed to it." in row


def test_a_pull_request_cannot_approve_itself(tmp_path):
    status, text = review(tmp_path, BASE, settled(ACTING, EXCEPTION + "fail-on: never\n"), "--format", "markdown")
    assert status == 1
    assert "applies after the merge" in text
    assert "Accepted" not in text


def test_a_mistake_in_new_settings_is_shown_before_the_merge(tmp_path):
    _, text = review(tmp_path, BASE, settled(BASE, "failon: error\n"), "--format", "markdown")
    assert "Did you mean `fail-on`?" in text


def test_settings_come_from_the_tip_of_the_base_branch(tmp_path):
    def commit(files, *switch):
        write(tmp_path, files)
        for words in (
            ("add", "-A"),
            ("-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"),
            switch,
        ):
            if words:
                git(*words)

    def git(*words):
        alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", "-C", tmp_path, *words], check=True, capture_output=True, env=alone)

    git("init", "-b", "main")
    commit(charts.chart(BASE), "switch", "-c", "topic")
    commit(charts.chart(ACTING), "switch", "main")
    assert run("review", "--repo", str(tmp_path), "main", "topic")[0] == 1
    commit({SETTINGS_PATH: EXCEPTION})
    assert run("review", "--repo", str(tmp_path), "main", "topic")[0] == 0


@pytest.mark.parametrize(
    ("settings", "status", "severities"),
    [
        ("", 1, ["warning", "note"]),
        ("fail-on: error", 0, ["warning", "note"]),
        ("checks: {sensitive-access: error, undocumented-rule: note}", 1, ["error", "note"]),
        ("checks: {sensitive-access: off, undocumented-rule: note}", 0, ["note"]),
        ("checks: {sensitive-access: off, undocumented-rule: note}\nfail-on: note", 1, ["note"]),
        ("ignore: chart", 0, []),
        (f"ignore: {charts.TEMPLATE}", 0, []),
        ("ignore: charts", 1, ["warning", "note"]),
    ],
)
def test_each_setting_takes_effect(tmp_path, settings, status, severities):
    found, text = review(tmp_path, settled(BASE, settings), settled(SECRETS, settings), "--format", "json")
    assert (found, [finding["severity"] for finding in json.loads(text)["findings"]]) == (status, severities)


@pytest.mark.parametrize(("settings", "active"), [("", False), ("values: ci/on.yaml", True)])
def test_a_values_file_decides_what_is_on(tmp_path, settings, active):
    templates = BASE, role(OLD, when("read", rule("get", "secrets"))) + binding()
    base, head = (settled(template, settings) | {"ci/on.yaml": "read: true\n"} for template in templates)
    (change,) = json.loads(review(tmp_path, base, head, "--format", "json")[1])["changes"]
    assert change["active"] == active


def test_with_a_mistake_the_review_goes_on_with_the_defaults_and_says_so(tmp_path):
    settings = "fail-on: never\nchecks:\n  sensitive-acess: off\n"
    status, text = review(tmp_path, settled(BASE, settings), settled(SECRETS, settings), "--format", "markdown")
    assert status == 1
    for words in f"{SETTINGS_PATH}:3", "Did you mean `sensitive-access`?", "default settings apply", "read Secrets":
        assert words in text
