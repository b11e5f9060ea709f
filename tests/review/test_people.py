"""A role for people on the project's own kinds is explained by the comment above it."""

import pytest

from bot.report import markdown
from tests.charts import audited, chart, findings, reviewed, role, rule
from tests.review.test_causes import loud

PATH = "config/rbac/viewer.yaml"
CRD = {
    "config/crd/widgets.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n"
    "  group: example.com\n  names: {kind: Widget, plural: widgets}\n"
    "---\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names: {kind: Gear, plural: gears}\n"
}
COMMENT = "# For those who support the tenants.\n"


def own(resource, *verbs):
    return rule(resource, *verbs, group="example.com")


VIEWER = own("widgets", "get", "list") + own("gears", "get")


def added(text):
    return reviewed(CRD, CRD | {PATH: text})


def bound_to(kind, name):
    subjects = f"subjects: [{{kind: {kind}, name: '{name}', namespace: a}}]"
    return (
        f"---\nkind: ClusterRoleBinding\nmetadata: {{name: b}}\nroleRef: {{kind: ClusterRole, name: op}}\n{subjects}\n"
    )


@pytest.mark.parametrize(
    "heading",
    [
        COMMENT,
        f"{COMMENT}\n",
        f"---\n{COMMENT}",
        f"{COMMENT}---\n",
        f"# Copyright 2026 Acme\n\n{COMMENT}#\n# More.\n\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_comment_above_it_explains_every_rule(heading, newline):
    text = (heading + role(VIEWER)).replace("\n", newline).encode()
    assert not added(text).findings
    assert "For those who support the tenants." in markdown.summary(added(text))
    assert not audited(CRD | {PATH: text}).findings


def test_the_comment_may_stand_above_a_switch_in_a_template():
    template = f"{{{{/* For the support team. */}}}}\n{{{{- if .Values.viewer }}}}\n{role(VIEWER)}{{{{- end }}}}"
    assert not reviewed(CRD, CRD | chart(template, "viewer: true")).findings


@pytest.mark.parametrize("heading", ["", "# TODO: say why\n", "# Copyright 2026 Acme\n", "# The op ClusterRole\n"])
def test_without_one_the_role_is_one_finding(heading):
    [finding] = added(heading + role(VIEWER)).findings
    assert finding.message.startswith(
        "The role `op` has no explanation. Say who it is for, in a comment above the role."
    )


def test_the_roles_for_one_kind_are_one_finding():
    head = {
        PATH: role(own("widgets", "get"), "viewer"),
        "config/rbac/editor.yaml": role(own("widgets", "patch"), "editor"),
    }
    [finding] = reviewed(CRD, CRD | head).findings
    assert finding.title == "The roles `editor` and `viewer` have no explanation"


@pytest.mark.parametrize(
    ("text", "is_for_people"),
    [
        (role(VIEWER) + bound_to("Group", "support"), True),
        (role(own("widgets", "*")), True),
        (role(VIEWER) + bound_to("ServiceAccount", "op"), False),
        (role(VIEWER) + bound_to("Group", "system:serviceaccounts:a"), False),
        (role(VIEWER + rule("services", "list")), False),
        (role(rule("widgets", "get", group="other.org")), False),
    ],
)
def test_only_a_role_that_no_program_holds_and_that_has_nothing_else(text, is_for_people):
    result = added(COMMENT + text)
    assert bool(findings(result, "undocumented-rule")) != is_for_people
    assert bool(loud(result)) != is_for_people


@pytest.mark.parametrize(
    ("more", "comment", "is_explained"),
    [
        (own("widgets/status", "get", "watch"), COMMENT, True),
        (own("widgets", "delete"), COMMENT, False),
        (own("widgets", "delete"), COMMENT + "# They also clear out stuck ones.\n", True),
    ],
)
def test_an_old_comment_does_not_let_a_viewer_write(more, comment, is_explained):
    result = reviewed(CRD | {PATH: COMMENT + role(VIEWER)}, CRD | {PATH: comment + role(VIEWER + more)})
    assert bool(result.findings) != is_explained


def test_it_explains_the_charts_copy():
    assert not reviewed(CRD, CRD | {PATH: COMMENT + role(VIEWER)} | chart(role(VIEWER))).findings


def test_a_rules_comment_may_move_above_the_role():
    assert not reviewed(CRD | {PATH: role(COMMENT + VIEWER)}, CRD | {PATH: COMMENT + role(VIEWER)}).findings


@pytest.mark.parametrize(
    ("path", "group", "is_for_people"),
    [
        ("api/v1/groupversion_info.go", "example.com", True),
        ("api/v1/groupversion_info.go", "other.org", False),
        ("vendor/example.com/api/v1/doc.go", "example.com", False),
    ],
)
def test_go_types_with_no_crd_manifest_will_do(path, group, is_for_people):
    types = {path: f"// Package v1 has the types.\n// +groupName={group}\npackage v1\n"}
    assert bool(reviewed(types, types | {PATH: COMMENT + role(VIEWER)}).findings) != is_for_people


def test_a_copy_of_kubernetes_types_makes_no_group_the_projects_own():
    types = {"api/v1/doc.go": "// +groupName=batch\npackage v1\n"}
    head = types | {PATH: COMMENT + role(rule("jobs", "get", group="batch"))}
    assert findings(reviewed(types, head), "undocumented-rule")
