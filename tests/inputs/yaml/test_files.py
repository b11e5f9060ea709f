"""Files as people save them, and as people break them."""

import json

import pytest
import yaml

from tests.charts import TEMPLATE, audited, chart, permissions, role, rule

CLEAN = role("# Report readiness.\n- apiGroups:\n    - ''\n  resources:\n    - pods\n  verbs:\n    - get\n    - list")
PODS = rule("pods", "get")
SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "BOM before a separator": "\ufeff---\n" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "empty documents": f"---\n---\n# Nothing here.\n---\n{CLEAN}---\n",
    "document end": f"%YAML 1.1\n---\n{CLEAN}...\n",
    "blank lines": CLEAN.replace(":\n", ":\n\n"),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "indented": "".join(f"  {line}\n" for line in CLEAN.splitlines()).replace("  api", "# A role.\n  api", 1),
    "flow style": role('# Report readiness.\n- {apiGroups: [""], resources: ["pods"], verbs: [get, "list",]}'),
    "quoted keys": CLEAN.replace("kind:", '"kind":').replace("verbs:", "'verbs' :"),
    "non-ASCII": "# Größe ✓ 🔒\n" + CLEAN,
    "anchors": role("# Report readiness.\n- <<: &r {apiGroups: [''], verbs: [get, list]}\n  resources: [pods]"),
    "in an OpenShift template": "kind: Template\nobjects:\n- " + CLEAN.replace("\n", "\n  "),
    "in a list": "kind: List\nitems:\n- " + CLEAN.replace("\n", "\n  "),
}


@pytest.mark.parametrize("place", [TEMPLATE, "config/rbac/rôle #1 [a].YML"])
@pytest.mark.parametrize("name", SAVED)
def test_an_ordinary_file_reads_like_a_clean_one(name, place):
    result = audited(chart("") | {place: SAVED[name].encode()})
    assert not result.unread
    assert [(held.resource, held.verb, held.comment) for held in permissions(result)] == [
        ("pods", verb, "Report readiness.") for verb in ("get", "list")
    ]
    get_line, list_line = (SAVED[name].splitlines()[held.place.line - 1] for held in permissions(result))
    assert "get" in get_line
    assert "list" in list_line


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_is_read(indent):
    result = audited({"deploy/role.json": json.dumps(yaml.safe_load(CLEAN) | {"note": "🔒"}, indent=indent)})
    assert [held.verb for held in permissions(result)] == ["get", "list"]


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_read(encoding):
    result = audited({"deploy/role.yaml": f"# Größe\n{CLEAN}".encode(encoding)})
    assert [held.verb for held in permissions(result)] == ["get", "list"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (role(f"{{{{ if .Values.a }}}}\n{PODS}"), 6, "`if` is never closed"),
        (role(PODS).replace("    verbs", "\tverbs"), 8, "tab"),
        (role(PODS) + "<<<<<<< HEAD\n=======\n>>>>>>> main\n", 9, "merge conflict"),
        (role(PODS).replace("['get']", "get"), 8, "`verbs` must be a list"),
        (role('{{- include "absent" . | nindent 2 }}'), 6, "`absent` is not defined"),
        (role(rule("pods", "{{ nonsense 1 }}")), 8, "no function named `nonsense`"),
        (role("- apiGroups: ['']\n  resources: [pods]\n  verb: [get]"), 6, "no `verbs`"),
        (role(PODS, kind="Clusterrole"), 2, "`Clusterrole` is no RBAC kind"),
        (role(PODS).replace("name: op", "name:\xa0op\n  namespace: x"), 4, "no-break space"),
        (role(PODS.replace("resources", "resource")), 6, "no `resources`"),
        (role(f"{PODS}  resourceName: [a]"), 9, "write `resourceNames`"),
        (role(PODS).replace("kind: ClusterRole\n", ""), 1, "no `kind`"),
        ("kind: ServiceAccount\nmetadata:\n\tname: op\n", 3, "tab"),
    ],
)
def test_a_broken_role_is_unread_with_its_line_and_cause(text, line, cause):
    result = audited(chart(text, other=role(rule("nodes", "get"), "other")))
    assert [(entry.place, cause in entry.reason) for entry in result.unread] == [((TEMPLATE, line), True)]
    assert "nodes" in [held.resource for held in permissions(result)]


@pytest.mark.parametrize("labels", ['{{- include "absent" . | nindent 4 }}', "a: b: [", "{{ nonsense }}: x"])
def test_trouble_in_a_label_costs_no_rule(labels):
    result = audited(chart(CLEAN.replace("metadata:\n", f"metadata:\n  labels:\n    {labels}\n")))
    assert (len(permissions(result)), result.unread) == (2, ())


@pytest.mark.parametrize(
    "other",
    [
        "kind: ConfigMap\ndata: {{ if }}\n",
        "kind: Service\n\tspec: [\n",
        'kind: {{ .Values.kind | default "Route" }}\nspec:\n{{ range 1000000000 }}{{ end }}',
    ],
)
def test_trouble_in_a_file_without_rbac_is_not_reported(other):
    result = audited(chart(CLEAN, other=other) | {"deploy/other.yaml": other})
    assert (len(permissions(result)), result.unread) == (2, ())


@pytest.mark.parametrize(("path", "lines"), [("/rules/-", [2]), ("/roleRef/name", [2]), ("/spec/rules/-", [])])
def test_a_patch_to_rules_is_not_passed_over(path, lines):
    result = audited({"config/patch.yaml": f"- op: add\n  path: {path}\n  value: x\n"})
    assert [entry.line for entry in result.not_checked] == lines
    assert result.unread == ()
