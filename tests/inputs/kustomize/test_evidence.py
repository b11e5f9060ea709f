"""Evidence, markers, fixes and suggestions, through overlays."""

from bot.fix.suggest import suggestions
from bot.report.data import report
from tests.charts import audited, findings, reviewed, role, rule, tree
from tests.evidence.go import module
from tests.evidence.operators import binding, call, workload
from tests.evidence.repository import crate
from tests.fix import program

ROLE, PROD = "deploy/base/role.yaml", "deploy/prod/kustomization.yaml"
ACCOUNT = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: op}\n"
FILES = crate(call("Pod", "get")) | {
    ROLE: role(rule("pods", "get", "delete")),
    "deploy/base/rest.yaml": "---\n".join([ACCOUNT, workload(), binding()]).replace(
        "roleRef: {", "roleRef: {apiGroup: rbac.authorization.k8s.io, "
    ),
    "deploy/base/kustomization.yaml": "resources:\n- role.yaml\n- rest.yaml\n",
    "deploy/dev/kustomization.yaml": "resources: [../base]\nnamePrefix: dev-\n",
    PROD: "resources: [../base]\nnamePrefix: prod-\nnamespace: prod\n",
}
ADD_RULE = """\
patches:
  - target: {kind: ClusterRole}
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [nodes]
          verbs: [get, list]
"""
SIDECAR = """\
patches:
  - target: {kind: Deployment}
    patch: '[{op: add, path: /spec/template/spec/containers/-, value: {name: side, image: other/agent}}]'
"""


def usages(files):
    held = report(audited(files, evidence=True))["permissions"]
    return [(one["verb"], one["resource"], one["usage"]) for one in held]


def fixed(files, *steps):
    result = program.fixed(files, steps)
    return {path: content.decode() for path, content in result.files.items()}


def test_a_rule_of_a_base_gets_one_verdict():
    assert usages(FILES) == [("get", "pods", "used"), ("delete", "pods", "unused")]
    assert len(findings(audited(FILES, evidence=True), "unused-permission")) == 1


def test_a_rule_that_one_overlay_may_need_is_neither_called_unused_nor_removed():
    files = FILES | {PROD: FILES[PROD] + SIDECAR}
    assert usages(files) == [("get", "pods", "used"), ("delete", "pods", "unknown")]
    assert {finding.severity for finding in findings(audited(files, evidence=True), "unused-permission")} == {"note"}
    assert fixed(files, "remove") == {}


def test_a_fix_edits_the_base_and_the_patch():
    files = FILES | crate(call("Pod", "get") + call("Node", "get")) | {PROD: FILES[PROD] + ADD_RULE}
    assert fixed(files, "remove") == {
        ROLE: role(rule("pods", "get")),
        PROD: FILES[PROD] + ADD_RULE.replace("get, list", "get"),
    }


def test_a_fix_removes_an_operation_but_leaves_no_empty_patch():
    files = FILES | {ROLE: role(rule("pods", "get")), PROD: FILES[PROD] + ADD_RULE}
    assert fixed(files, "remove") == {}
    other = "      - {op: add, path: /metadata/labels, value: {a: b}}\n"
    kept = FILES[PROD] + ADD_RULE.partition("      - op")[0] + other
    assert fixed(files | {PROD: files[PROD] + other}, "remove") == {PROD: kept}


def test_a_fix_comments_a_shared_rule_once_and_a_patch_above_its_operation():
    function = f"async fn find_peers(client: Client) {{ {call('Pod', 'get')} {call('Node', 'get')} }}"
    files = FILES | crate("find_peers(client).await;", function) | {ROLE: role(rule("pods", "get"))}
    result = fixed(files | {PROD: FILES[PROD] + ADD_RULE.replace("get, list", "get")}, "comment")
    assert result[ROLE].count("#") == 1
    assert result[PROD].split("\n")[6].startswith("      # ")


def test_a_suggestion_reaches_a_rule_that_overlays_share():
    result = reviewed(FILES | {ROLE: role(rule("pods", "get"))}, FILES, evidence=True)
    assert "unused-permission" in [finding.check for finding in suggestions(tree(FILES), result)]


def test_a_generated_role_keeps_its_markers_beside_a_patch():
    generated = "rules:\n- apiGroups:\n  - ''\n  resources:\n  - pods\n  verbs:\n  - get\n  - list\n"
    files = FILES | {ROLE: FILES[ROLE].partition("rules:")[0] + generated, PROD: FILES[PROD] + ADD_RULE}
    markers = '// Find the peers.\n// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list\n'
    files |= {"go.mod": module.go_mod(), "main.go": f"package main\n\n{markers}"}
    comments = [(one["resource"], one["comment"]) for one in report(audited(files))["permissions"]]
    assert comments == [("pods", "Find the peers.")] * 2 + [("nodes", None)] * 2
