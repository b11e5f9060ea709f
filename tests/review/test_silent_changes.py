"""Access that is written where no role is read is named, and never passes as no change."""

from textwrap import indent

import pytest

from bot.evidence.languages import SOURCE
from bot.review.flow import Options, audit
from bot.trees.folder import read_folder
from tests.charts import chart, findings, reviewed, role, rule, write
from tests.review.test_not_checked import ADMIN, named

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: boot}\ndata:\n  other: one\n  admin.yaml: |\n"
TASK = "- name: Bind\n  kubernetes.core.k8s:\n    definition:\n"
MARKER = "package main\n\n// +kubebuilder:rbac:groups=core,resources=pods,verbs=get%s\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CONFIG_MAP + indent(ADMIN, "    "), 7),
        (TASK + indent(ADMIN, "      "), 4),
        ("extraObjects:\n  - " + indent(ADMIN, "    ").lstrip(), 2),
        ("rbac:\n  extraRules:\n" + indent(rule("*", "*"), "    "), 3),
        ("rules:\n  - {apiGroups: ['*'], resources: ['*'], verbs: ['*']}\n", 2),
    ],
)
def test_rbac_inside_something_else_is_not_checked(text, line):
    assert named(reviewed({}, {"prod/a.yaml": text})) == [("prod/a.yaml", line)]
    assert named(reviewed({}, {"testdata/a.yaml": text})) == []


def test_only_an_edit_of_the_inner_object_is_named():
    text = CONFIG_MAP + indent(ADMIN, "    ")
    assert named(reviewed({"a.yaml": text}, {"a.yaml": text.replace("one", "two")})) == []
    assert named(reviewed({"a.yaml": text}, {"a.yaml": text.replace("name: ci", "name: web")})) == [("a.yaml", 7)]


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": "apiVersion: v1\nkind: List\nitems:\n  - " + indent(ADMIN, "    ").lstrip()},
        {"a.yaml": (indent(ADMIN, "  ")).encode()},
        {
            "a.yaml": ADMIN,
            "kustomization.yaml": "resources: [a.yaml]\npatches:\n- patch: |\n" + indent(ADMIN, "    "),
        },
        chart(role("{{ toYaml .Values.rules | nindent 2 }}"), "rules:\n" + rule("pods", "get")),
    ],
)
def test_what_is_read_is_not_named(files):
    result = reviewed({}, files)
    assert any(install.changes_access for install in result.installs)
    assert named(result) == []


def test_a_marker_that_no_role_has_is_not_checked():
    source = {"go.mod": "module example.org/op\n", "main.go": MARKER % ""}
    assert named(reviewed({}, source)) == [("main.go", 3)]
    assert named(reviewed({}, source | chart(role(rule("pods", "get"))))) == []
    assert named(reviewed(source, source | {"main.go": "\n\n" + MARKER % ";"})) == []


def test_a_marker_that_loses_its_namespace_is_new():
    others = {"go.mod": "module example.org/op\n", "deploy/role.yaml": role(rule("pods", "get"), kind="Role")}
    narrow, wide = others | {"main.go": MARKER % ",namespace=op"}, others | {"main.go": MARKER % ""}
    assert named(reviewed(narrow, wide)) == [("main.go", 3)]
    assert named(reviewed(wide, narrow)) == []


@pytest.mark.parametrize(
    ("path", "more", "is_read"),
    [
        ("prod.yaml", "", True),
        ("env/eu.json", "", True),
        ("prod.yaml", ', "name": "x"', False),
        ("ci/a.yaml", "", False),
    ],
)
def test_a_values_file_is_known_by_its_keys(path, more, is_read):
    files = chart(role("{{ toYaml .Values.rules | nindent 2 }}"), "rules: []\n")
    values = '{"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]' + more + "}"
    assert bool(findings(reviewed(files, files | {f"chart/{path}": values}), "wildcard")) == is_read


def test_a_listed_file_that_is_not_loaded_is_told_what_to_be_called(tmp_path):
    listing = {"kustomization.yaml": "resources: [role.txt]\n", "role.txt": role(rule("pods", "get"))}
    [entry] = audit(read_folder(write(tmp_path, listing), SOURCE), Options()).unread
    assert "end the name in `.yaml`" in entry.reason
