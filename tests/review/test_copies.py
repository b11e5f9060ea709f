"""One change in several places is one finding, and nothing is skipped in silence."""

from textwrap import indent

import pytest

from bot.report import markdown
from tests.charts import TEMPLATE, audited, chart, findings, reviewed, role, rule

BEFORE, AFTER = rule("pods", "get", "list"), rule("pods", "get", "list", "delete")


def test_a_rendered_copy_is_counted_and_not_flagged():
    base, head = (
        chart(role(rules)) | {"deploy/all-in-one.yaml": role(rules, "demo-op"), "bundle/role.yaml": role(rules)}
        for rules in (BEFORE, AFTER)
    )
    result = reviewed(base, head)
    assert [finding.place.path for finding in result.findings] == [TEMPLATE]
    assert "also in 2 copies" in markdown.summary(result)


def test_a_copy_that_gains_something_else_is_flagged():
    base = chart(role(BEFORE)) | {"deploy/role.yaml": role(BEFORE)}
    head = chart(role(AFTER)) | {"deploy/role.yaml": role(rule("pods", "get", "list", "delete", "patch"))}
    flagged = findings(reviewed(base, head), "unexplained-addition")
    assert [finding.place.path for finding in flagged] == [TEMPLATE, "deploy/role.yaml"]


def test_two_charts_are_each_judged():
    base, head = (
        chart(role(rules)) | {f"other/{path}": text for path, text in chart(role(rules)).items()}
        for rules in (BEFORE, AFTER)
    )
    assert len(reviewed(base, head).findings) == 2


def test_a_fixture_is_counted_and_not_nagged():
    files = chart(role(f"# Report readiness.\n{BEFORE}")) | {"tests/e2e/role.yaml": role(rule("*", "*"))}
    result = audited(files)
    assert not result.findings
    assert "1 test fixture" in markdown.summary(result)
    assert audited(files, paths=["tests/e2e"]).findings


def bundle(rules):
    head = "kind: ClusterServiceVersion\nmetadata: {name: op.v1}\nspec:\n  install:\n    spec:\n"
    entry = "clusterPermissions:\n- serviceAccountName: op\n  rules:\n" + indent(rules, "  ")
    return {"bundle/manifests/op.clusterserviceversion.yaml": head + indent(entry, " " * 6)}


def test_a_bundle_that_repeats_the_chart_is_a_copy():
    base, head = (chart(role(rules)) | bundle(rules) for rules in (BEFORE, AFTER))
    result = reviewed(base, head)
    assert [finding.place.path for finding in result.findings] == [TEMPLATE]
    assert "also in 1 copy" in markdown.summary(result)


def test_a_danger_that_only_the_bundle_has_is_found():
    result = reviewed(bundle(BEFORE), bundle(BEFORE + rule("users", "impersonate")))
    assert [(finding.check, finding.place.line) for finding in result.findings] == [("impersonation", 12)]


def test_a_small_role_that_a_large_one_covers_is_no_copy():
    files = chart(role(AFTER + rule("nodes", "get", "list"))) | {
        "deploy/probe.yaml": role(rule("pods", "get"), "probe")
    }
    assert not audited(files).copies


def test_a_role_that_moves_out_of_a_fixture_is_new():
    text = role(rule("users", "impersonate"))
    assert findings(reviewed({"tests/role.yaml": text}, {"deploy/role.yaml": text}), "impersonation")


def test_two_roles_that_gain_the_same_verb_are_each_judged():
    base, head = ({f"deploy/{name}.yaml": role(rules, name) for name in "ab"} for rules in (BEFORE, AFTER))
    assert len(findings(reviewed(base, head), "unexplained-addition")) == 2


@pytest.mark.parametrize(("other", "errors"), [("backup", 2), ("prod-op", 1)])
def test_a_binding_is_a_copy_only_for_the_same_account(other, errors):
    text = "kind: ClusterRoleBinding\nmetadata: {name: b}\nroleRef: {kind: ClusterRole, name: cluster-admin}\n"
    text += "subjects: [{kind: ServiceAccount, name: NAME, namespace: n}]"
    files = {f"deploy/{name}.yaml": text.replace("NAME", name) for name in ("op", other)}
    assert len(findings(reviewed({}, files), "admin-binding")) == errors
