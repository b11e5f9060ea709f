import pytest

from tests.risks.manifests import RBAC, binding, findings, line, role, rule, severities

CHECK = "escalation"
BIND = rule("bind", "clusterroles", RBAC, "worker")
VIEW, EDIT = f"{RBAC}/aggregate-to-view", f"{RBAC}/aggregate-to-edit"
WIDGETS = rule("get,deletecollection", "widgets", "example.com")
WHY = "Shows each widget's login in the console."


@pytest.mark.parametrize(
    ("worker", "severity", "words"),
    [
        (role(rule("get", "configmaps"), name="worker"), "note", "holds no known risk"),
        (role(rule("list", "secrets"), name="worker"), "warning", "`worker` can read Secrets"),
        (role(rule("*", "leases", "coordination.k8s.io"), name="worker"), "warning", "wildcard"),
        (role(rule("escalate", "roles", RBAC), name="worker"), "error", "put any permission"),
        (role(rule("*", "*", "*"), name="worker"), "error", "do anything"),
        (role(BIND, name="worker"), "note", "holds no known risk"),
        (role(rule("bind", "clusterroles", RBAC, "op"), name="worker"), "note", "hand out a role"),
        (role(rule("bind", "clusterroles", RBAC), name="worker"), "error", "administrator's role"),
        (role(rule("get", "pods"), name="worker", kind="Role"), "warning", "not part of this install"),
    ],
)
def test_bind_by_name_is_as_severe_as_the_role(worker, severity, words):
    (finding,) = (finding for finding in findings(CHECK, role(BIND) + binding() + worker) if finding.role.name == "op")
    assert finding.severity == severity
    assert words in finding.detail


def test_writing_bindings_is_a_note_only_without_the_two_verbs():
    write = rule("create", "rolebindings", RBAC)
    assert severities(CHECK, role(write)) == ["note"]
    assert severities(CHECK, role(write, rule("bind", "clusterroles", RBAC))) == ["error"]


def test_a_comment_lowers_a_warning_and_never_an_error():
    assert severities(CHECK, role(rule("get", "nodes/proxy", why="Reads the cluster domain."))) == ["note"]
    assert severities(CHECK, role(rule("escalate", "roles", RBAC, why="Writes tenants' policies."))) == ["error"]


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (None, role(WIDGETS, label=EDIT), ["note"]),
        (None, role(WIDGETS, label=EDIT, kind="Role"), []),
        (None, role(WIDGETS, label=VIEW).replace('"true"', '"false"'), []),
        (None, role(rule("get", "secrets"), label=VIEW), ["warning"]),
        (None, role(rule("get", "secrets", why=WHY), label=VIEW), ["note"]),
        (role(WIDGETS), role(WIDGETS, label=VIEW), ["warning"]),
        (role(WIDGETS, label=VIEW), role(WIDGETS, label=EDIT), []),
        (role(WIDGETS, label=VIEW), role(WIDGETS, rule("get", "pods"), label=VIEW), []),
    ],
)
def test_a_label_that_joins_a_built_in_role(base, head, expected):
    found = findings(CHECK, head, base)
    assert [finding.severity for finding in found] == expected
    assert ["aggregate-to" in line(head, finding) for finding in found] == [True] * len(expected)


def test_the_rules_on_workloads_share_one_note_for_each_role():
    rules = rule("create", "jobs", "batch"), rule("patch", "deployments", "apps")
    found = findings(CHECK, role(*rules) + role(*rules, name="other"))
    assert [(f.role.name, f.severity, len(f.grants)) for f in found] == [("op", "note", 2), ("other", "note", 2)]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("{}", ["error"]),
        ("matchLabels: {kubernetes.io/bootstrapping: rbac-defaults}", ["error"]),
        ("matchExpressions: [{key: team, operator: NotIn, values: [ops]}]", ["error"]),
        ("matchExpressions: [{key: team, operator: In, values: [ops]}]", []),
        ("matchLabels: {kubernetes.io/bootstrapping: rbac-defaults, team: ops}", []),
    ],
)
def test_a_selector_that_matches_cluster_admin(selector, expected):
    text = role() + f"aggregationRule:\n  clusterRoleSelectors:\n  - {selector}\n"
    assert severities(CHECK, text) == expected
    assert severities(CHECK, text + role(WIDGETS, name="other"), text) == []


def test_a_selector_that_users_supply_is_not_judged():
    selectors = "  {{- range .Values.selectors }}\n  - matchLabels: {{ toJson . }}\n  {{- end }}\n"
    assert severities(CHECK, role() + f"aggregationRule:\n  clusterRoleSelectors:\n{selectors}") == []
