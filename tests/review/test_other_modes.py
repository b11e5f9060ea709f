"""A chart that gives one account a ClusterRole, or a Role in its place."""

import pytest

from bot.report import data, markdown
from tests.charts import TEMPLATE, chart, findings, reviewed, role, rule
from tests.evidence.go import module as go
from tests.review.test_causes import loud

RULES = rule("pods", "list") + rule("secrets", "list") + rule("pods/exec", "create")
NARROW = "chart/templates/narrow.yaml"


def bound(rules, kind, account="op"):
    return (
        f"{role(rules, 'op', kind)}---\nkind: {kind}Binding\nmetadata: {{name: op}}\n"
        f"roleRef: {{kind: {kind}, name: op}}\n"
        f"subjects: [{{kind: ServiceAccount, name: {account}, namespace: default}}]\n"
    )


def only(rules, kind="ClusterRole"):
    return chart(bound(rules, kind), "namespaced: false")


def modes(wide, narrow, namespaced="false", account="op"):
    return chart(
        f"{{{{ if not .Values.namespaced }}}}\n{bound(wide, 'ClusterRole')}{{{{ end }}}}",
        f"namespaced: {namespaced}",
        narrow=f"{{{{ if .Values.namespaced }}}}\n{bound(narrow, 'Role', account)}{{{{ end }}}}",
    )


def one_text(rules, files=None):
    kind = "{{ if .Values.namespaced }}Role{{ else }}ClusterRole{{ end }}"
    return (files or only(rules)) | {TEMPLATE: bound(rules, kind)}


@pytest.mark.parametrize("head", [modes(RULES, RULES), modes(RULES, RULES, "true"), one_text(RULES)])
def test_a_repeated_role_is_one_row_and_no_finding(head):
    result = reviewed(only(RULES), head)
    text = markdown.summary(result)
    assert not result.findings
    assert "1 role repeated for another mode" in text
    assert "permission" not in text.partition("\n")[0]
    assert text.count("Repeats ClusterRole `op` for another mode.") == 1
    added = [change for change in data.report(result)["changes"] if change["change"] == "added"]
    assert [change["repeats"]["kind"] for change in added] == ["ClusterRole"] * 3


def test_a_rule_that_the_original_switches_on_still_counts():
    old = RULES + "{{ if .Values.debug }}\n" + rule("services", "list") + "{{ end }}\n"
    assert "1 permission switched" in markdown.summary(
        reviewed(only(old), modes(RULES + rule("services", "list"), RULES))
    )


def test_plain_manifests_repeat_a_role_with_no_switch():
    base = {"deploy/cluster.yaml": bound(RULES + rule("nodes", "list"), "ClusterRole")}
    assert not reviewed(base, base | {"deploy/namespace.yaml": bound(RULES, "Role")}).findings
    assert reviewed(base, base | {"deploy/namespace.yaml": bound(rule("pods", "list"), "Role")}).findings


def test_what_only_the_new_mode_has_is_judged():
    narrow = RULES.replace("['list']", "['list', 'delete']", 1) + rule("services", "get")
    result = reviewed(only(RULES), modes(RULES, narrow))
    asked = [(finding.check, finding.grants[0].verb) for finding in loud(result) if "explanation" in finding.title]
    assert asked == [("unexplained-addition", "delete"), ("undocumented-rule", "get")]
    assert "2 permissions added" in markdown.summary(result)


def test_a_role_for_another_account_is_no_repeat():
    result = reviewed(only(RULES), modes(RULES, RULES, account="web"))
    assert findings(result, "undocumented-rule")
    assert "repeated" not in markdown.summary(result)


def test_a_wider_mode_has_its_risks_judged_and_owes_no_comment_on_the_rest():
    result = reviewed(only(RULES, "Role"), modes(RULES, RULES, "true"))
    assert {finding.check for finding in loud(result)} == {"sensitive-access"}
    assert "`secrets`" in markdown.summary(result).partition("| Rule")[2]


def test_a_rule_that_leaves_its_own_switch_is_judged():
    old = rule("pods", "list") + "{{ if .Values.debug }}\n" + rule("pods/exec", "create") + "{{ end }}\n"
    result = reviewed(only(old), modes(old, rule("pods", "list") + rule("pods/exec", "create")))
    assert [finding.place.path for finding in loud(result)] == [NARROW]


def test_old_unused_and_cluster_scoped_rules_fail_nothing():
    rules = rule("widgets", "*", group="example.com") + rule("services", "delete") + rule("nodes", "list")
    base = (
        go.operator("r.Get(ctx, key, widget)\n")
        | only(rules)
        | {"chart/templates/pod.yaml": go.WORKLOAD.partition("---\n")[2]}
    )
    base["chart/templates/pod.yaml"] = base["chart/templates/pod.yaml"].replace("Name: manager", "Name: op")
    base["chart/templates/pod.yaml"] = base["chart/templates/pod.yaml"].replace("system", "default")
    assert findings(reviewed({}, base, evidence=True), "unused-permission")
    result = reviewed(base, one_text(rules, base), evidence=True)
    assert [(finding.check, finding.severity) for finding in result.findings] == [("ineffective-rule", "note")]


def test_a_grant_that_both_modes_gain_is_one_finding_on_the_mode_in_force():
    new = RULES + rule("services", "list")
    for namespaced, place, other in ("false", TEMPLATE, NARROW), ("true", NARROW, TEMPLATE):
        [finding] = reviewed(modes(RULES, RULES, namespaced), modes(new, new, namespaced)).findings
        assert (finding.place.path, [one.path for one in finding.also]) == (place, [other])


@pytest.mark.parametrize(
    ("added", "explained_mode", "fails"),
    [("services", 0, False), ("services", 1, False), ("pods/attach", 0, False), ("pods/attach", 1, True)],
)
def test_a_comment_in_one_mode_explains_the_other_unless_that_is_a_wider_risk(added, explained_mode, fails):
    rules = [RULES + rule(added, "create")] * 2
    rules[explained_mode] = RULES + "# Reach each server.\n" + rule(added, "create")
    assert reviewed(modes(RULES, RULES), modes(*rules)).fails("warning") == fails
