"""Rules that read well, and that Kubernetes honours otherwise than they read."""

import pytest

from tests.apiserver import cluster
from tests.charts import audited, chart
from tests.charts import findings as of_check
from tests.risks.manifests import RBAC, binding, findings, line, policy, role, rule, severities, tree, when
from tests.risks.program import operator

INEFFECTIVE = "ineffective-rule"
LEASES = "coordination.k8s.io"
VIEW = f"{RBAC}/aggregate-to-view"
CRD = """\
kind: CustomResourceDefinition
spec:
  group: widgets.example.org
  names: {kind: Widget, plural: widgets}
"""


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (rule("get,create,update", "leases", LEASES, "leader"), ["warning"]),
        (rule("create,patch", "configmaps", names="state"), ["note"]),
        (rule("create", "configmaps", names="state") + rule("create", "configmaps"), ["note"]),
        (rule("get,update", "leases", LEASES, "leader") + rule("create", "leases", LEASES), []),
        (rule("create", "serviceaccounts/token", names="agent"), []),
    ],
)
def test_create_under_names(rules, expected):
    assert severities(INEFFECTIVE, role(rules)) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [("create(&params, &body)", ["warning"]), ('patch("state", &params, &Patch::Apply(body))', [])],
)
def test_the_source_says_whether_it_posts_or_applies(call, expected):
    files = chart(role(rule("create,patch", "configmaps", names="state")) + binding())
    result = audited(files | operator(f"Api::<ConfigMap>::all(client).{call}.await?;"), evidence=True)
    assert [finding.severity for finding in of_check(result, INEFFECTIVE)] == expected


def test_the_api_server_matches_a_name_only_where_the_url_has_one():
    server = cluster()
    namespace = server.namespace()
    rules = [policy("create,patch", "configmaps", names="state"), policy("create", "serviceaccounts/token", names="op")]
    token = server.account(namespace, "op", rules)
    base = f"/api/v1/namespaces/{namespace}"
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "state"}}
    applies = {"Content-Type": "application/apply-patch+yaml"}
    assert server.call("POST", f"{base}/configmaps", body, token=token).status == 403
    assert (
        server.call("PATCH", f"{base}/configmaps/state?fieldManager=op", body, token=token, headers=applies).status
        == 201
    )
    assert server.call("POST", f"{base}/serviceaccounts/op/token", {"spec": {}}, token=token).status == 201


@pytest.mark.parametrize(("verbs", "status"), [("update", 403), ("update,create", 201)])
def test_the_api_server_asks_for_create_on_a_put_of_an_absent_lease(verbs, status):
    server = cluster()
    namespace = server.namespace()
    token = server.account(namespace, "op", [policy(verbs, "leases", LEASES, "leader")])
    path = f"/apis/{LEASES}/v1/namespaces/{namespace}/leases/leader"
    assert server.call("PUT", path, {"metadata": {"name": "leader"}}, token=token).status == status


@pytest.mark.parametrize(
    ("verb", "method", "rest"), [("patch", "PATCH", "/key"), ("deletecollection", "DELETE", "?dryRun=All")]
)
def test_verbs_that_return_the_data_of_secrets(verb, method, rest):
    (finding,) = findings("sensitive-access", role(rule(verb, "secrets")))
    assert "can read and" in finding.title
    server = cluster()
    namespace = server.namespace()
    path = f"/api/v1/namespaces/{namespace}/secrets"
    server.create(path, {"metadata": {"name": "key"}, "data": {"key": "c2VjcmV0"}})
    token = server.account(namespace, "op", [policy(verb, "secrets")])
    body, headers = ({}, {"Content-Type": "application/merge-patch+json"}) if verb == "patch" else (None, None)
    assert "c2VjcmV0" in str(server.call(method, path + rest, body, token=token, headers=headers).body)


def test_rules_beside_an_aggregation_rule():
    pods = rule("get", "pods")
    both = role(pods, selects="mine")
    (finding,) = findings(INEFFECTIVE, both)
    assert (finding.severity, line(both, finding)) == ("warning", "- apiGroups:")
    (finding,) = findings(INEFFECTIVE, both, role(pods))
    assert line(both, finding).startswith("- matchLabels")
    assert findings(INEFFECTIVE, both + role(name="more"), both) == []
    assert findings(INEFFECTIVE, both + role(pods, name="part", label="mine")) == []


def test_rules_and_an_aggregation_rule_on_two_arms():
    selects = "aggregationRule:\n  clusterRoleSelectors:\n  - matchLabels: {mine: 'true'}\n"
    assert findings(INEFFECTIVE, role() + when("aggregate", selects, "rules:\n" + rule("get", "pods"))) == []


def test_write_verbs_in_view_are_a_warning_whatever_the_comment():
    reads, writes = (
        rule(verbs, "widgets", "example.org", why="Owners manage widgets.") for verbs in ("get", "get,delete")
    )
    (finding,) = findings("escalation", role(writes, label=VIEW), role(writes))
    assert (finding.severity, finding.title) == (
        "warning",
        "Everyone bound to `view` gains `delete` on `example.org/widgets`",
    )
    assert severities("escalation", role(writes, label=VIEW), role(reads, label=VIEW)) == ["warning"]
    assert severities("escalation", role(writes, label=VIEW) + role(name="more"), role(writes, label=VIEW)) == []
    assert severities("escalation", role(reads, label=VIEW)) == ["note"]
    assert severities("escalation", role(writes, label=f"{RBAC}/aggregate-to-edit")) == ["note"]


def test_write_verbs_reach_view_through_another_aggregate():
    outer = role(name="outer", label=VIEW, selects="mine")
    inner = role(rule("delete", "widgets", "example.org"), label="mine")
    assert severities("escalation", outer + inner, outer) == ["warning"]


@pytest.mark.parametrize(
    ("groups", "resource", "expected"),
    [
        ("widgetsv1.example.org", "widgets/status", ["warning"]),
        ("widget.example.org", "widgets", ["warning"]),
        ("widgets.example.org", "widgets", []),
        ("widgetsv1.example.org,widgets.example.org", "widgets", []),
        ("widgetsv1.example.org", "gadgets", []),
        ("old.widgets.example.org", "widgets", []),
        ("widgets.acme.io", "widgets", []),
    ],
)
def test_a_near_spelling_of_the_repositorys_own_group(groups, resource, expected):
    head = tree(role(rule("get", resource, groups)), files={"chart/crds/widgets.yaml": CRD})
    assert severities(INEFFECTIVE, head) == expected


def test_a_resource_of_a_newer_kubernetes():
    assert findings(INEFFECTIVE, role(rule("create", "resourcepoolstatusrequests", "resource.k8s.io"))) == []


@pytest.mark.parametrize(
    ("verbs", "missing"), [("get", ["The source needs `create` on `pods/exec`"]), ("get,create", [])]
)
def test_exec_over_a_websocket_needs_create(verbs, missing):
    files = chart(role(rule(verbs, "pods/exec")) + binding())
    result = audited(files | operator('Api::<Pod>::all(client).exec("a", ["ls"], &params).await?;'), evidence=True)
    assert [finding.title for finding in of_check(result, "missing-permission")] == missing
