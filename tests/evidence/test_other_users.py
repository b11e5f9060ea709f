"""Code that shares the operator's account without being a container of its own."""

import pytest

from tests.charts import audited, findings, role, rule
from tests.repositories import EXAMPLE

FILES = {str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*.*")}
DEPLOYMENT = "chart/templates/operator.yaml"


def unused(extra):
    return findings(audited(FILES | {DEPLOYMENT: FILES[DEPLOYMENT] + extra}, evidence=True), "unused-permission")


@pytest.mark.parametrize(("account", "proved"), [("{{ .Chart.Name }}", False), ("backup", True)])
def test_a_custom_resource_that_runs_under_the_account(account, proved):
    assert (
        bool(unused(f"---\nkind: CronWorkflow\nspec:\n  workflowSpec:\n    serviceAccountName: {account}\n")) == proved
    )


@pytest.mark.parametrize(("command", "proved"), [("kubectl delete jobs --all", False), ("sleep 5", True)])
def test_a_lifecycle_hook(command, proved):
    assert bool(unused(f"          lifecycle: {{preStop: {{exec: {{command: [sh, -c, {command}]}}}}}}\n")) == proved


def test_a_pair_of_group_and_resource_that_does_not_exist_is_no_finding():
    rules = rule("configmaps', 'statefulsets", "patch", group="', 'apps")
    result = audited(FILES | {"chart/templates/role.yaml": role(rules, "cache-operator")}, evidence=True)
    assert findings(result, "unused-permission") == []
