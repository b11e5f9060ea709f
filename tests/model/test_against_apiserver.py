"""What the checks claim, tried on a real kube-apiserver."""

import json
import random

import pytest

from bot.model.aggregation import selects_cluster_admin
from bot.model.coverage import access, covers
from bot.model.kinds import builtin_kinds
from bot.model.rbac import Grant, Place, Ref, Selector
from scripts.builtin_kinds import discover, table
from tests import charts
from tests.apiserver import binding as binding_body
from tests.apiserver import cluster, collection, unique, wait_for
from tests.risks.manifests import RBAC, RISK_CHECKS, binding, findings, install, policy, role, written
from tests.risks.program import binds, operator

ALL_SECRETS = "/api/v1/secrets"
EVERYTHING = policy("*", "*", "*")


@pytest.fixture
def server():
    return cluster()


def verdicts(rules, rest="", within=""):
    """The warnings and errors on a role with these rules."""
    found = findings(RISK_CHECKS, role(*map(written, rules)) + binding(within=within) + rest)
    return {(f.check, f.severity) for f in found if f.role.name == "op" and f.severity != "note"}


def test_the_table_of_kinds_holds_all_that_the_server_serves(server):
    crds = server.call("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions").body["items"]
    custom = {crd["spec"]["group"] for crd in crds}  # Other tests share the server.
    served = [kind for kind in discover(lambda path: server.call("GET", path).body) if kind.group not in custom]
    assert len(served) > 50
    assert table([*builtin_kinds(), *served]) == table(builtin_kinds())


GROUPS = ["", "apps", "*"]
RESOURCES = ["pods", "pods/log", "pods/*", "deployments/scale", "scale", "*/scale", "*/*", "*", "Pods"]
VERBS = ["get", "create", "Get", "*"]
NAMES = ["a", "b", "*"]
URLS = ["/logs", "/logs/", "/logs/a", "/logs/*", "/lo*", "/*/a", "*"]


def any_rule(rng, urls=True):
    def some(words):
        return rng.sample(words, rng.randint(1, 2))

    if urls and rng.random() < 0.25:
        return {"nonResourceURLs": some(URLS), "verbs": some(VERBS)}
    names = {"resourceNames": some(NAMES)} if rng.random() < 0.3 else {}
    return {"apiGroups": some(GROUPS), "resources": some(RESOURCES), "verbs": some(VERBS)} | names


def any_request(rng):
    if rng.random() < 0.25:
        return Grant(None, None, rng.choice(VERBS), url=rng.choice(URLS))
    return Grant(rng.choice(GROUPS), rng.choice(RESOURCES), rng.choice(VERBS), rng.choice([None, *NAMES]))


def attributes(request, namespace):
    if request.url:
        return {"path": request.url, "verb": request.verb}
    resource, _, subresource = request.resource.partition("/")
    fields = {"group": request.group, "resource": resource, "subresource": subresource, "verb": request.verb}
    return fields | {"name": request.name or "", "namespace": namespace or ""}


@pytest.mark.parametrize("seed", range(4))
def test_coverage_equals_a_subject_access_review(server, seed):
    rng, home, answers = random.Random(seed), server.namespace(), []
    for _ in range(8):
        rules, within, user = [any_rule(rng) for _ in range(3)], rng.choice(["", home]), unique("user")
        server.bind(server.role(rules), {"kind": "User", "name": user}, within)
        server.settle(within or None)
        model = install(role(*map(written, rules)) + binding(to=user, kind="User", within=within))
        for _ in range(25):
            request, namespace = any_request(rng), rng.choice([home, home, "default", None])
            holdings = access(model).covering(Ref("User", user), request)
            assert {h.permission for h in holdings} == {p for p in model.permissions if covers(p, request)}
            answers.append(server.allows(user, **attributes(request, namespace)))
            assert any(holding.applies_in(namespace) for holding in holdings) == answers[-1], (rules, within, request)
    assert 10 < sum(answers) < len(answers) - 10


def as_user(name, group=None):
    return {"Impersonate-User": name} | ({"Impersonate-Group": group} if group else {})


MANAGER = as_user("system:kube-controller-manager")
JO = policy("impersonate", "users", names="jo")


@pytest.mark.parametrize(
    ("grant", "look_alike", "headers"),
    [
        ([policy("impersonate", "users")], [policy("impersonate", "users", RBAC)], MANAGER),
        ([policy("impersonate", "users")], [policy("Impersonate", "users")], MANAGER),
        ([policy("*", "*")], [policy("*", "*", "apps")], as_user("jo", "system:masters")),
        ([policy("impersonate", "users", names="system:kube-controller-manager")], [JO], MANAGER),
        (
            [JO, policy("impersonate", "groups", names="system:masters")],
            [JO, policy("impersonate", "groups", names="staff")],
            as_user("jo", "system:masters"),
        ),
    ],
)
def test_impersonation_reads_every_secret(server, grant, look_alike, headers):
    namespace = server.namespace()
    for name, rules, status in ("risky", grant, 200), ("harmless", look_alike, 403):
        token = server.account(namespace, name, rules)
        assert server.call("GET", ALL_SECRETS, token=token, headers=headers).status == status
        assert (("impersonation", "error") in verdicts(rules)) == (status == 200)


def test_a_role_binding_confers_no_impersonation_of_users(server):
    namespace, rules = server.namespace(), [policy("impersonate", "users")]
    token = server.account(namespace, "op", rules, within=namespace)
    assert server.call("GET", f"/api/v1/namespaces/{namespace}/secrets", token=token, headers=MANAGER).status == 403
    assert verdicts(rules, within="apps") == {("impersonation", "warning")}


def test_the_user_named_cluster_admin_has_no_power_until_it_is_bound(server):
    token = server.account(server.namespace(), "op", [policy("impersonate", "users", names="cluster-admin")])
    assert server.call("GET", ALL_SECRETS, token=token, headers=as_user("cluster-admin")).status == 403
    server.bind("cluster-admin", {"kind": "User", "name": "cluster-admin"})
    server.settle()
    assert server.call("GET", ALL_SECRETS, token=token, headers=as_user("cluster-admin")).status == 200


def test_an_account_cannot_be_impersonated_as_a_user(server):
    namespace = server.namespace()
    server.account(namespace, "admin-job", role="cluster-admin")
    name = f"system:serviceaccount:{namespace}:admin-job"
    token = server.account(namespace, "op", [policy("impersonate", "users", names=name)])
    assert server.call("GET", ALL_SECRETS, token=token, headers=as_user(name)).status == 403


def test_a_named_account_is_as_strong_as_its_roles_and_the_audit_log_keeps_both_identities(server):
    namespace = server.namespace()
    server.account(namespace, "admin-job", role="cluster-admin")
    server.account(namespace, "web")
    for target, status, severity in ("admin-job", 200, "error"), ("web", 403, "warning"):
        rules, identity = [policy("impersonate", "serviceaccounts", names=target)], f"{namespace}:{target}"
        token = server.account(namespace, f"as-{target}", rules, within=namespace)
        reply = server.call("GET", ALL_SECRETS, token=token, headers=as_user(f"system:serviceaccount:{identity}"))
        assert reply.status == status
        assert verdicts(rules, binding("cluster-admin", "admin-job"), "default") == {("impersonation", severity)}

    def logged():
        events = map(json.loads, server.audit_log.read_text().split("\n")[:-1])
        return {(e["user"]["username"], e["impersonatedUser"]["username"]) for e in events if "impersonatedUser" in e}

    pair = tuple(f"system:serviceaccount:{namespace}:{name}" for name in ("as-admin-job", "admin-job"))
    wait_for(lambda: pair in logged(), "the audit log")
    assert pair in logged()


def gains_admin(server, token, attempt):
    """Whether the attempt succeeds. The account must then be able to list Secrets, and otherwise not."""
    assert attempt.status in (200, 201, 403), attempt.body
    server.settle()
    succeeded = attempt.status != 403
    assert server.call("GET", ALL_SECRETS, token=token).status == (200 if succeeded else 403)
    return succeeded


@pytest.mark.parametrize(
    ("bind", "works"),
    [
        (policy("bind", "clusterroles", RBAC), True),
        (policy("bind", "clusterroles", RBAC, "cluster-admin"), True),
        (policy("bind", "clusterroles", RBAC, "view"), False),
        (policy("bind", "clusterrolebindings", RBAC), False),
    ],
)
def test_bind_hands_out_cluster_admin(server, bind, works):
    namespace, rules = server.namespace(), [policy("create", "clusterrolebindings", RBAC), bind]
    token = server.account(namespace, "op", rules)
    body = binding_body("cluster-admin", {"kind": "ServiceAccount", "name": "op", "namespace": namespace})
    assert (
        gains_admin(server, token, server.call("POST", collection("clusterrolebindings"), body, token=token)) == works
    )
    assert (("escalation", "error") in verdicts(rules)) == works


@pytest.mark.parametrize(("resource", "works"), [("clusterroles", True), ("clusterrolebindings", False)])
def test_escalate_writes_any_permission_into_a_role(server, resource, works):
    rules = [policy("update", "clusterroles", RBAC), policy("escalate", resource, RBAC)]
    own = server.role(rules)
    token = server.account(server.namespace(), "op", role=own)
    body = {"metadata": {"name": own}, "rules": [EVERYTHING]}
    assert (
        gains_admin(server, token, server.call("PUT", f"{collection('clusterroles')}/{own}", body, token=token))
        == works
    )
    assert (("escalation", "error") in verdicts(rules)) == works


@pytest.mark.parametrize(
    ("grant", "works"),
    [
        (policy("create", "serviceaccounts/token"), True),
        (policy("create", "serviceaccounts/token", names="admin-job"), True),
        (policy("create", "*/token"), True),
        (policy("create", "serviceaccounts/token", names="web"), False),
        (policy("create", "serviceaccounts"), False),
        (policy("create", "serviceaccounts/*"), False),
    ],
)
def test_a_minted_token_is_as_strong_as_its_account(server, grant, works):
    namespace = server.namespace()
    server.account(namespace, "admin-job", role="cluster-admin")
    token = server.account(namespace, "op", [grant], within=namespace)
    reply = server.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/admin-job/token", {}, token=token)
    assert gains_admin(server, reply.body["status"]["token"] if reply.status == 201 else token, reply) == works
    assert (("escalation", "error") in verdicts([grant], binding("cluster-admin", "admin-job"), "default")) == works


@pytest.mark.parametrize(("verb", "status"), [("list", 200), ("get", 403)])
def test_list_returns_the_contents_of_secrets(server, verb, status):
    namespace = server.namespace()
    path = f"/api/v1/namespaces/{namespace}/secrets"
    server.create(path, {"metadata": {"name": "tls"}, "data": {"key": "a2V5"}})
    reply = server.call("GET", path, token=server.account(namespace, "op", [policy(verb, "secrets")], within=namespace))
    assert (reply.status, "a2V5" in json.dumps(reply.body)) == (status, status == 200)


@pytest.mark.parametrize(
    ("grant", "path"),
    [
        (policy("list", "nodes"), "/api/v1/nodes"),
        (policy("list", "namespaces"), "/api/v1/namespaces"),
        (policy("get", "namespaces"), "/api/v1/namespaces/{}"),
        (policy("list", "deployments"), "/apis/apps/v1/namespaces/{}/deployments"),
        (policy("list", "deployments", "apps"), "/apis/apps/v1/namespaces/{}/deployments"),
        (policy("list", "Pods"), "/api/v1/namespaces/{}/pods"),
        (policy("list", "ingresses", "*.k8s.io"), "/apis/networking.k8s.io/v1/namespaces/{}/ingresses"),
        (policy("get", "serviceaccounts", names="*"), "/api/v1/namespaces/{}/serviceaccounts/op"),
        (policy("get", "serviceaccounts", names="op"), "/api/v1/namespaces/{}/serviceaccounts/op"),
    ],
)
def test_a_rule_in_a_role_is_ineffective_exactly_where_the_request_is_refused(server, grant, path):
    namespace = server.namespace()
    token = server.account(namespace, "op", [grant], within=namespace)
    found = findings("ineffective-rule", role(written(grant), kind="Role"))
    assert server.call("GET", path.format(namespace), token=token).status == (403 if found else 200)


def test_the_labels_of_cluster_admin_are_known(server):
    labels = server.call("GET", f"{collection('clusterroles')}/cluster-admin").body["metadata"]["labels"]
    assert selects_cluster_admin(Selector(tuple((k, "In", (v,)) for k, v in labels.items()), Place("", 1)))


def test_a_role_with_a_url_is_refused(server):
    body = {"metadata": {"name": "metrics"}, "rules": [policy("get", "/metrics")]}
    assert server.call("POST", collection("roles", server.namespace()), body).status == 422


WORKER = [policy("get,list", "pods"), policy("get", "secrets", names="tls")]
BINDERS = [
    ([], WORKER),
    (WORKER, WORKER),
    (WORKER[:1], WORKER),
    ([policy("get,list", "pods,secrets")], WORKER),
    ([policy("get", "pods,secrets"), policy("list", "pods")], WORKER),
    ([policy("get,list", "pods,secrets", names="tls")], WORKER),
    ([policy("*", "*")], WORKER),
    ([policy("bind", "clusterroles", RBAC)], WORKER),
    ([policy("bind", "clusterroles", RBAC, "worker")], WORKER),
    ([policy("bind", "clusterroles", RBAC, "other")], WORKER),
    ([policy("bind", "roles", RBAC, "worker")], WORKER),
    ([policy("escalate", "clusterroles", RBAC)], WORKER),
    ([policy("get,list,watch,create,update,patch,delete,deletecollection", "pods")], [policy("*", "pods")]),
    ([policy("get", "*/scale", "apps")], [policy("get", "deployments/scale", "apps")]),
    ([policy("get", "*", "*")], [policy("get", "/metrics")]),
    ([policy("get", "/metrics/*")], [policy("get", "/metrics/cadvisor")]),
]


def generated_binder(seed):
    rng = random.Random(seed)
    worker = [any_rule(rng, urls=False)]
    return [any_rule(rng, urls=False), rng.choice([*worker, policy("get,create", "*", "*")])], worker


@pytest.mark.parametrize(("held", "worker"), BINDERS + [generated_binder(seed) for seed in range(12)])
def test_missing_bind_equals_the_answer_to_creating_the_binding(server, held, worker):
    namespace, name = server.namespace(), unique("worker")
    rules = [policy("create", "rolebindings", RBAC), *held]
    server.role(worker, name)
    token = server.account(namespace, "op", json.loads(json.dumps(rules).replace('"worker"', f'"{name}"')))
    body = binding_body(name, {"kind": "User", "name": "jo"})
    status = server.call("POST", collection("rolebindings", namespace), body, token=token).status
    template = role(*map(written, rules)) + binding() + role(*map(written, worker), name="worker")
    result = charts.audited(charts.chart(template) | operator(binds("worker")), evidence=True)
    assert status == (403 if charts.findings(result, "missing-bind") else 201)
