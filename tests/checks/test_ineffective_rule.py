import pytest

from bot.checks.ineffective_rule import ineffective
from tests.risks.manifests import RBAC, binding, findings, install, line, role, rule, severities, tree

CHECK = "ineffective-rule"
CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Cluster
"""


def with_crd(text):
    return tree(text, files={"chart/crds/widget.yaml": CRD})


@pytest.mark.parametrize(
    ("hit", "advice", "near_miss"),
    [
        (rule("get", "deployments"), "`deployments` in the group `apps`", rule("get", "deployments,pods", ",apps")),
        (rule("get", "ingresses", "apps"), "group `networking.k8s.io`", rule("get", "ingresses", "extensions")),
        (rule("get", "pods", "core"), 'the core group `""`', rule("get", "pods", "metrics.k8s.io")),
        (rule("get", "deployments", "apps/v1"), "group `apps`", rule("get", "deployments", "apps.example.com")),
        (rule("impersonate", "users", RBAC), "the core group", rule("impersonate", "users")),
        (rule("get", "secret"), "`secrets`? Resources are plural", rule("get", "secret", "other.io")),
        (rule("get", "ConfigMaps"), "`configmaps`? Resources are plural", rule("get", "configmaps")),
        (rule("get", "Deployment"), "`deployments` in the group `apps`", rule("get", "*")),
        (rule("get", "servcies"), "`services`?", rule("use", "podsecuritypolicies", "policy")),
        (rule("get", "gizmos", "apps"), "Name the API group", rule("get", "gizmos", "*")),
        (rule("create", "events,patch", "events.k8s.io"), "Move it to `verbs`", rule("create,patch", "events")),
        (rule("get", "pods/logs"), "`pods/log`?", rule("update", "pods/finalizers,*/finalizers,nodes/stats")),
        (rule("get", "pods/*"), "`pods/exec`", rule("get", "*/status")),
        (rule("get,lsit", "pods"), "`list`?", rule("lsit", "gizmos", "other.io")),
        (rule("Impersonate", "users"), "`impersonate`?", rule("approve", "signers", "certificates.k8s.io")),
        (rule("read", "pods"), "`get`?", rule("impersonate-on:user-info:list", "pods")),
        (rule("get", "pods", "*.k8s.io"), "List the groups", rule("get", "pods", "*")),
        (rule("get", "pods", names="web-*"), "List the names", rule("get", "pods", names="web-*,web")),
        (rule("get", "pods", names="*"), "drop `resourceNames`", rule("sign", "signers", "certificates.k8s.io", "a/*")),
        (rule("GET", "/metrics"), "lower case", rule("post", "/metrics")),
        (rule("get", "widget", "example.com"), "`widgets`?", rule("get", "gizmos", "example.com")),
        (rule("get", "widgets"), "the group `example.com`", rule("get", "widgets/own", "example.com")),
        (rule("wacth", "widgets", "example.com"), "`watch`?", rule("spin", "widgets", "example.com")),
    ],
)
def test_a_mistake_gets_a_suggestion(hit, advice, near_miss):
    (finding,) = findings(CHECK, with_crd(role(hit)))
    assert finding.severity == "warning"
    assert advice in finding.detail
    assert findings(CHECK, with_crd(role(near_miss))) == []


@pytest.mark.parametrize(
    ("hit", "near_miss"),
    [
        (rule("get", "nodes"), rule("get", "pods")),
        (rule("list", "namespaces"), rule("get", "namespaces")),
        (rule("get", "clusterroles", RBAC), rule("bind", "clusterroles", RBAC)),
        (rule("get", "podsecuritypolicies", "policy"), rule("use", "podsecuritypolicies", "policy")),
        (rule("get", "widgets", "example.com"), rule("get", "widgets", "other.io")),
        (rule("get", "/metrics"), rule("get", "*", "*")),
    ],
)
def test_a_role_grants_nothing_outside_namespaces(hit, near_miss):
    assert severities(CHECK, with_crd(role(hit, kind="Role"))) == ["warning"]
    assert severities(CHECK, with_crd(role(hit))) == []
    assert severities(CHECK, with_crd(role(near_miss, kind="Role"))) == []


def test_rules_shared_with_a_cluster_role_are_not_a_mistake():
    assert (
        findings(CHECK, role(rule("get", "nodes"), kind="{{ if .Values.a }}ClusterRole{{ else }}Role{{ end }}")) == []
    )


def test_making_a_cluster_role_a_role_loses_its_nodes():
    rules = rule("get", "pods"), rule("get", "nodes")
    assert severities(CHECK, role(*rules, kind="Role"), role(*rules)) == ["warning"]


@pytest.mark.parametrize("text", [rule("get", "configmaps/status"), rule("get,list", "/metrics")])
def test_what_loses_nothing_is_a_note(text):
    assert severities(CHECK, role(text)) == ["note"]


def test_a_review_reports_the_added_item_and_asks_no_reason_for_it():
    old = rule("get", "secret")
    head = role(old, rule("create", "events,patch"))
    (finding,) = findings((CHECK, "unexplained-addition"), head, role(old, rule("create", "events")))
    assert (finding.check, line(head, finding)) == (CHECK, '- "patch"')


def test_ineffective_judges_each_permission():
    permissions = install(role(rule("get", "pods", ",apps"))).permissions
    assert {permission.group: ineffective(permission) for permission in permissions} == {"": False, "apps": True}


def test_a_role_that_repeats_a_cluster_role_is_a_note():
    nodes = rule("get", "nodes")
    text = role(nodes, name="local", kind="Role") + binding("local", within="default", role_kind="Role") + role(nodes)
    assert severities(CHECK, text + binding()) == ["note"]
    assert severities(CHECK, text + binding(to="another")) == ["warning"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (("get", "pods,secret"), ("get,watch", "pods,secret"), []),
        (("get", "secret"), ("get,watch", "secret"), ["warning"]),
        (("get", "pods,secret"), ("get,watch", "pods,secret,service"), ["warning"]),
    ],
)
def test_an_old_mistake_is_raised_only_when_it_defeats_the_change(before, after, expected):
    assert severities(CHECK, role(rule(*after)), role(rule(*before))) == expected
