"""`undocumented-rule` and `unexplained-addition`."""

import pytest

from tests.charts import FIRST_RULE_LINE, audited, chart, reviewed, role, rule

NODES = rule("nodes", "get")
PODS = rule("pods", "get")


def raised(before, after):
    result = reviewed(chart(role(before)), chart(role(after)))
    checks = ("undocumented-rule", "unexplained-addition")
    return [(f.check, f.place.line - FIRST_RULE_LINE) for f in result.findings if f.check in checks]


@pytest.mark.parametrize(
    "text",
    [
        f"# Report readiness.\n{PODS}",
        f"{{{{/* Report readiness. */}}}}\n{PODS}",
        f"{{{{- /*\n  Report readiness.\n*/}}}}\n{PODS}",
        f"# Report readiness.\n{{{{- if .Values.a }}}}\n{PODS}{{{{- end }}}}",
        f"# Needed for the pod informer\n{PODS}",
        f"# Temporary, until the migration job is gone\n{PODS}",
        f"# Report readiness. TODO: take it from the StatefulSet\n{PODS}",
        f"# report readiness\n# TODO take it from the StatefulSet\n{PODS}",
        f"# TODO: narrow this. Report readiness.\n{PODS}",
        f"# TODO: narrow this\n# Report readiness\n{PODS}",
        f"# Sync the TODO lists\n{PODS}",
        f"# Pods that we do not edit hold the copyright notice.\n{PODS}",
        f"# [upstream] Report readiness [see docs]\n{PODS}",
        f"# Bereitschaft prüfen\n{PODS}",
        f"# 检查就绪状态\n{PODS}",
        PODS.replace("['pods']", "['pods']  # Report readiness."),
        PODS.replace("  verbs", "  # Report readiness.\n  verbs"),
        PODS.replace("- apiGroups", "- # Report readiness.\n  apiGroups"),
    ],
)
def test_a_new_rule_with_a_reason_is_quiet(text):
    assert raised(NODES, NODES + text) == []


@pytest.mark.parametrize(
    "comment",
    [
        "",
        "#",
        "# -----",
        "# TODO",
        "# TODO: document this",
        "# TODO fix later",
        "# todo: drop this once readiness comes from the StatefulSet",
        "# FIXME(ana): too wide, e.g. for sidecars",
        "# TODO: drop this once readiness\n# comes from the\n# StatefulSet",
        "# TODO:\n# Take readiness from the StatefulSet",
        "# [TODO] narrow this",
        "{{/* FIXME narrow this */}}",
        "# needed",
        "# Temporary.",
        "# temporarily needed for now",
        "# Needed (TODO: find out by whom)",
        "# temporary - TODO drop before the release",
        "# get pods",
        "# Allow get on Pods",
        "# Permissions for getting pods",
        "# Core API group",
        "# For the old backup.\n# - apiGroups: [batch]\n#   resources: [jobs]",
        "{{- if .Values.a }}\n{{- end }} {{/* if .Values.a */}}",
        "# Copyright 2026 The Authors",
        "# yamllint disable-line",
        "# checkov:skip=CKV_K8S_1",
        "# - apiGroups: ['']\n#   resources: [secrets]\n#   verbs:\n#     - get",
    ],
)
def test_a_new_rule_without_one_is_flagged_on_its_first_line(comment):
    assert raised(NODES, f"{NODES}{comment}\n{PODS}") == [("undocumented-rule", 4 + comment.count("\n"))]


def test_a_comment_serves_only_the_rule_below_it():
    assert raised(NODES, f"{NODES}# Report readiness.\n{PODS}{rule('services', 'get')}") == [("undocumented-rule", 7)]


def test_a_rule_that_loses_its_comment_is_flagged():
    assert raised(f"# Report readiness.\n{PODS}", PODS) == [("undocumented-rule", 0)]


def test_a_comment_may_go_with_the_verb_that_it_was_about():
    assert raised("# Migrations need patch.\n" + rule("pods", "get", "patch"), PODS) == []


@pytest.mark.parametrize(("holder", "checks"), [("op", []), ("other", ["undocumented-rule"])])
def test_a_rule_that_moves_between_roles_is_new_only_to_a_new_holder(holder, checks):
    def bound(name, rules, user):
        binding = f"kind: ClusterRoleBinding\nmetadata: {{name: {name}}}\nsubjects: [{{kind: User, name: {user}}}]\n"
        return f"---\n{role(rules, name)}---\n{binding}roleRef: {{kind: ClusterRole, name: {name}}}\n"

    base, head = bound("a", NODES + PODS, "op"), bound("a", NODES, "op") + bound("b", PODS, holder)
    assert [finding.check for finding in reviewed(chart(base), chart(head)).findings] == checks


def test_old_debt_is_for_the_audit():
    assert raised(NODES + PODS, NODES) == []
    assert [finding.check for finding in audited(chart(role(PODS))).findings] == ["undocumented-rule"]


def verbs(comment, *lines):
    return f"# {comment}\n- apiGroups: ['']\n  resources: [pods]\n  verbs:\n" + "".join(f"    {x}\n" for x in lines)


OLD = "Report readiness."
DENIALS = [
    "No `list` or `create` or `patch` or `watch` is needed.",
    "It does not need to be able to watch.",
    "We poll instead of watching.",
    "`watch` is intentionally omitted.",
]


@pytest.mark.parametrize(
    ("old", "after", "line"),
    [
        (OLD, verbs(OLD, "- get", "- delete"), 5),
        (OLD, verbs("report  readiness", "- get", "- delete"), 5),
        (OLD, verbs(OLD, "- get", "- delete  # TODO"), 5),
        (OLD, verbs(OLD, "# Restart stuck servers.", "- delete", "- get", "- patch"), 7),
        ("Not watched, only read.", verbs("Not watched, only read.", "- get", "- watch"), 5),
        ("Read, so no `list` is needed.", verbs("Read, so no `list` is needed.", "- get", "- list"), 5),
        (OLD, verbs(f"{OLD} TODO", "- get", "- delete"), 5),
        (OLD, verbs(f"{OLD} TODO: is delete too much?", "- get", "- delete"), 5),
        (OLD, verbs(f"{OLD} Temporary.", "- get", "- delete"), 5),
        *((text, verbs(text, "- get", "- watch"), 5) for text in DENIALS),
        (OLD, verbs(OLD, "- get").replace("[pods]", "[pods, services]"), 2),
        (OLD, verbs(OLD, "- get", "- delete  # Restart stuck servers."), None),
        (OLD, verbs(OLD, "- get", "# Restart stuck servers.", "- delete", "- patch"), None),
        (OLD, verbs("Report readiness, and restart stuck servers.", "- get", "- delete"), None),
        ("Stuck servers are deleted.", verbs("Stuck servers are deleted.", "- get", "- delete"), None),
    ],
)
def test_an_addition_needs_a_reason_of_its_own(old, after, line):
    assert raised(verbs(old, "- get"), after) == ([] if line is None else [("unexplained-addition", line)])


def test_an_item_does_not_take_over_the_comment_of_the_one_below():
    before, after = (verbs(OLD, "# Count servers.", *items) for items in (["- list"], ["- delete", "- list"]))
    assert raised(before, after) == [("unexplained-addition", 5)]


@pytest.mark.parametrize(
    ("after", "checks"),
    [
        (rule("pods", "*"), ["unexplained-addition"]),
        (rule("secrets", "get"), ["unexplained-addition"]),
        (rule("pods", "get", group="metrics.k8s.io"), []),
    ],
)
def test_a_rule_replaced_below_its_old_comment_is_not_explained_by_it(after, checks):
    assert [check for check, _ in raised(f"# {OLD}\n{PODS}", f"# {OLD}\n{after}")] == checks


def test_merging_two_rules_and_their_comments_does_not_explain_what_that_adds():
    before = f"# {OLD}\n{rule('pods', 'get', 'delete')}# Find peers.\n{rule('services', 'get')}"
    after = f"# {OLD}\n# Find peers.\n" + rule("pods', 'services", "get", "delete")
    assert [check for check, _ in raised(before, after)] == ["unexplained-addition"]


def test_dropping_resource_names_is_an_addition_and_adding_them_is_not():
    named = f"# {OLD}\n{PODS}  resourceNames: [one]"
    assert [check for check, _ in raised(named, f"# {OLD}\n{PODS}")] == ["unexplained-addition"]
    assert raised(f"# {OLD}\n{PODS}", named) == []


def test_spelling_out_a_wildcard_needs_no_comment():
    assert raised(rule("pods", "*"), rule("pods", "get", "list")) == []
