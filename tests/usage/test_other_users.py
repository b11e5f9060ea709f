"""Code that shares the operator's account without being a container of its own."""

import pytest

from bot.model.rbac import Grant
from tests.charts import audited, findings, role, rule
from tests.repositories import EXAMPLE

FILES = {str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*.*")}
DEPLOYMENT = "chart/templates/operator.yaml"


def unused(extra):
    found = findings(audited(FILES | {DEPLOYMENT: FILES[DEPLOYMENT] + extra}, evidence=True), "unused-permission")
    return [finding for finding in found if finding.severity == "warning"]


@pytest.mark.parametrize(("account", "proved"), [("{{ .Chart.Name }}", False), ("backup", True)])
def test_a_custom_resource_that_runs_under_the_account(account, proved):
    assert (
        bool(unused(f"---\nkind: CronWorkflow\nspec:\n  workflowSpec:\n    serviceAccountName: {account}\n")) == proved
    )


@pytest.mark.parametrize(("command", "proved"), [("kubectl delete -f /jobs", False), ("sleep 5", True)])
def test_a_lifecycle_hook(command, proved):
    found = unused(f"          lifecycle: {{preStop: {{exec: {{command: [sh, -c, {command}]}}}}}}\n")
    assert any(Grant("batch", "jobs", "delete") in finding.grants for finding in found) == proved


def test_a_pair_of_group_and_resource_that_does_not_exist_is_no_finding():
    rules = rule("configmaps', 'statefulsets", "patch", group="', 'apps")
    result = audited(FILES | {"chart/templates/role.yaml": role(rules, "cache-operator")}, evidence=True)
    verdicts = result.installs[0].usage.verdicts
    unused = {permission.target for permission in verdicts if verdicts[permission].usage == "unused"}
    assert unused == {"apps/configmaps", "statefulsets"}
    assert findings(result, "unused-permission") == []


def test_a_kept_release_is_checked_for_risks_only():
    workload = FILES[DEPLOYMENT].replace("{{ .Chart.Name }}", "cache-operator").replace("{{ .Release.Namespace }}", "n")
    workload = workload.replace("{{ .Values.image }}:{{ .Chart.AppVersion }}", "cache-operator:0.0.1")
    text = role(rule("nodes", "get") + rule("users", "impersonate"), "cache-operator") + f"---\n{workload}"

    def checks(path):
        return {finding.check for finding in audited(FILES | {path: text}, evidence=True, paths=[path]).findings}

    assert checks("releases/cache-0.0.1.yaml") == {"impersonation"}
    assert {"missing-permission", "undocumented-rule"} < checks("releases/cache.yaml")


def test_the_reason_names_such_an_object_and_invents_no_container():
    extra = "---\nkind: CronWorkflow\nspec:\n  serviceAccountName: {{ .Chart.Name }}\n"
    (install,) = audited(FILES | {DEPLOYMENT: FILES[DEPLOYMENT] + extra}, evidence=True).installs
    reasons = " ".join(install.usage.of(held).reason or "" for held in install.head.permissions)
    assert "The `CronWorkflow` in `operator.yaml` also names the role's account" in reasons
    assert "container `any`" not in reasons
