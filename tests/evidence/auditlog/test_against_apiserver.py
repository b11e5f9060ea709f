"""Logs that a real kube-apiserver wrote, with the policy that the manual gives."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
import yaml

from bot.cli import main
from tests import apiserver, oracles
from tests.apiserver import RBAC_GROUP, collection, unique, wait_for
from tests.charts import write
from tests.repositories import PROJECT

EXAMPLE = PROJECT / "examples/greeter-operator"
APPLY = {"Content-Type": "application/apply-patch+yaml"}


@pytest.fixture(scope="module")
def server():
    with apiserver.running(f"--audit-policy-file={EXAMPLE}/audit-policy.yaml") as running:
        yield running


@pytest.fixture
def audit(server, capsys):
    def audit(folder, *options):
        # An event is written after its response, so the last one may be a moment behind.
        marker = unique("marker")
        server.call("GET", "/version", token=server.account("default", marker))
        wait_for(lambda: marker in server.audit_log.read_text(), "the audit log")
        main(["audit", "--repo", str(folder), "--audit-log", str(server.audit_log), "--format", "json", *options])
        return json.loads(capsys.readouterr().out)

    return audit


def usages(report):
    return {f"{held['verb']} {held['resource']}": held["usage"] for held in report["permissions"]}


def missing(report):
    found = []
    for finding in report["findings"]:
        if finding["check"] == "missing-permission":
            found += [f"{grant['verb']} {grant['resource']}" for grant in finding["permissions"]]
    return sorted(found)


def kubeconfig(server, token, path):
    cluster = {"server": f"https://127.0.0.1:{server.port}", "certificate-authority": str(server.certificate)}
    settings = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Config", **settings}))
    return {"PATH": os.environ["PATH"], "HOME": str(path.parent), "KUBECONFIG": str(path)}


@contextmanager
def greeter(server, token, folder):
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces", str(EXAMPLE / "greeter.py")]
    environment = kubeconfig(server, token, folder / "operator.yaml")
    with subprocess.Popen(command, env=environment, cwd=folder) as process:
        try:
            yield
        finally:
            process.kill()


def greet(server, namespace, who):
    """Creates a Greeting, and returns its message once the operator has recorded that it was handled."""
    greetings = f"/apis/example.com/v1/namespaces/{namespace}/greetings"
    body = {"apiVersion": "example.com/v1", "kind": "Greeting", "metadata": {"name": who}, "spec": {"who": who}}
    server.create(greetings, body)
    wait_for(lambda: "annotations" in server.call("GET", f"{greetings}/{who}").body["metadata"], "the operator")
    return server.call("GET", f"/api/v1/namespaces/{namespace}/configmaps/{who}").body["data"]["message"]


def test_a_python_operator_is_judged_by_its_run_and_works_with_what_was_seen(server, audit, tmp_path):
    namespace = server.namespace()
    install = [oracles.program("helm"), "install", "demo", EXAMPLE / "chart", "--namespace", namespace]
    subprocess.run(install, env=kubeconfig(server, server.token, tmp_path / "admin.yaml"), check=True)
    server.settle()
    account = f"/api/v1/namespaces/{namespace}/serviceaccounts/demo-greeter"
    with greeter(server, server.create(f"{account}/token", {"spec": {}})["status"]["token"], tmp_path):
        assert greet(server, namespace, "ada") == "Hello, ada!"
        wait_for(lambda: '"resource":"events"' in server.audit_log.read_text(), "an event")

    assert f"With `--release demo --namespace {namespace}`, it would" in audit(EXAMPLE)["notices"][0]
    report = audit(EXAMPLE, "--release", "demo", "--namespace", namespace)
    assert usages(report) == {
        "list greetings": "used",
        "watch greetings": "used",
        "patch greetings": "used",
        "create configmaps": "used",
        "delete configmaps": "unknown",
    }
    assert missing(report) == ["create events"]
    assert [finding["role"]["name"] for finding in report["findings"]] == ["demo-greeter"]

    seen = [held for held in report["permissions"] if held["observed"]]
    rules = [{"apiGroups": [held["group"]], "resources": [held["resource"]], "verbs": [held["verb"]]} for held in seen]
    with greeter(server, server.account(namespace, "narrow", rules), tmp_path):
        assert greet(server, namespace, "grace") == "Hello, grace!"


def rule(resource, *verbs, group="", names=()):
    return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs), "resourceNames": list(names)}


@pytest.fixture
def operator(server, tmp_path):
    """Returns the token and namespace of an account with these rules, which are also written to `tmp_path`."""

    def operator(*rules):
        namespace, name = server.namespace(), unique("op")
        role = {"apiVersion": f"{RBAC_GROUP}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}
        subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
        binding = {"apiVersion": f"{RBAC_GROUP}/v1", "kind": "ClusterRoleBinding", **apiserver.binding(name, subject)}
        write(tmp_path, {"rbac.yaml": "\n---\n".join(map(json.dumps, (role, binding)))})
        return server.account(namespace, name, role=server.role(list(rules), name)), namespace

    return operator


def apply(server, token, namespace, name):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=test"
    return server.call("PATCH", path, body, token=token, headers=APPLY).status


def test_an_apply_of_a_new_object_uses_create(server, operator, audit, tmp_path):
    token, namespace = operator(rule("configmaps", "patch", "create", "update", names=["settings"]))
    assert apply(server, token, namespace, "settings") == 201
    expected = {"patch configmaps": "used", "create configmaps": "used", "update configmaps": "unknown"}
    assert usages(audit(tmp_path)) == expected


def test_an_apply_that_is_refused_for_want_of_create(server, operator, audit, tmp_path):
    token, namespace = operator(rule("configmaps", "patch"))
    assert apply(server, token, namespace, "settings") == 403
    report = audit(tmp_path)
    assert (usages(report), missing(report)) == ({"patch configmaps": "used"}, ["create configmaps"])


def test_a_post_has_no_name_though_its_event_has(server, operator, audit, tmp_path):
    token, namespace = operator(rule("secrets", "create", names=["key"]), rule("secrets", "list", names=["key"]))
    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    assert server.call("POST", secrets, {"metadata": {"name": "key"}}, token=token).status == 403
    assert server.call("GET", f"{secrets}?fieldSelector=metadata.name=key", token=token).status == 200
    report = audit(tmp_path)
    assert usages(report) == {"create secrets": "unknown", "list secrets": "used"}
    assert missing(report) == ["create secrets"]


def test_a_refusal_by_admission_is_not_rbacs(server, operator, audit, tmp_path):
    token, namespace = operator(rule("pods", "create"))
    pod = {"metadata": {"name": "p"}, "spec": {"serviceAccountName": "absent", "containers": [{"name": "c"}]}}
    assert server.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod, token=token).status == 403
    report = audit(tmp_path)
    assert (usages(report), missing(report)) == ({"create pods": "used"}, [])


def test_a_watch_counts_once(server, operator, audit, tmp_path):
    token, _ = operator(rule("pods", "watch"))
    with suppress(json.JSONDecodeError):  # The body is a stream of any number of objects.
        server.call("GET", "/api/v1/pods?watch=1&timeoutSeconds=1", token=token)
    assert [held["observed"]["count"] for held in audit(tmp_path)["permissions"]] == [1]


def test_impersonation_uses_impersonate_and_not_the_senders_own_rules(server, operator, audit, tmp_path):
    token, _ = operator(rule("users", "impersonate", names=["ada"]), rule("pods", "list"))
    assert server.call("GET", "/api/v1/pods", token=token, headers={"Impersonate-User": "ada"}).status == 403
    as_group = {"Impersonate-User": "ada", "Impersonate-Group": "staff"}
    assert server.call("GET", "/api/v1/pods", token=token, headers=as_group).status == 403
    report = audit(tmp_path)
    assert usages(report) == {"impersonate users": "used", "list pods": "unknown"}
    assert missing(report) == ["impersonate groups"]


def test_a_binding_uses_bind_on_its_role_alone(server, operator, audit, tmp_path):
    bound, other, third = (server.role([rule("nodes", "get")]) for _ in range(3))
    may_bind = [rule("clusterroles", "bind", group=RBAC_GROUP, names=[name]) for name in (bound, other)]
    token, namespace = operator(rule("rolebindings", "create", group=RBAC_GROUP), *may_bind)
    for role, status in (bound, 201), (third, 403):
        body = apiserver.binding(role, {"kind": "User", "name": "ada"})
        assert server.call("POST", collection("rolebindings", namespace), body, token=token).status == status
    report = audit(tmp_path)
    binds = {held["names"][0]: held["usage"] for held in report["permissions"] if held["verb"] == "bind"}
    assert (binds, missing(report)) == ({bound: "used", other: "unknown"}, ["bind clusterroles"])
    assert third not in json.dumps(report)


def test_a_role_that_is_bound_at_run_time_is_found_by_its_name(server, audit, tmp_path):
    name, rules = unique("product"), [rule("pods", "get", "list")]
    role = {"apiVersion": f"{RBAC_GROUP}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}
    write(tmp_path, {"rbac.json": json.dumps(role)})
    namespace = server.namespace()
    token = server.account(namespace, unique("pod"), role=server.role(rules, name), within=namespace)
    for resource, status in ("pods", 200), ("secrets", 403):
        assert server.call("GET", f"/api/v1/namespaces/{namespace}/{resource}", token=token).status == status
    report = audit(tmp_path)
    assert (usages(report), missing(report)) == ({"get pods": "unknown", "list pods": "used"}, ["list secrets"])
    assert not any("No request" in notice for notice in report["notices"])
