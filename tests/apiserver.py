"""A real kube-apiserver with RBAC, on loopback. `cluster()` starts one for the whole test run.

    server = cluster()
    namespace = server.namespace()
    token = server.account(namespace, "probe", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    assert server.call("GET", "/api/v1/pods", token=token).status == 200

No controller runs, so pods are never scheduled, and aggregated roles stay empty except under `aggregating`.
"""

import atexit
import json
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from http.client import HTTPSConnection
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests import oracles

RBAC_GROUP = "rbac.authorization.k8s.io"
RBAC = f"/apis/{RBAC_GROUP}/v1"


class Reply(NamedTuple):
    status: int
    body: dict


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


def collection(plural, namespace=None):
    """The path of an RBAC resource."""
    return f"{RBAC}/namespaces/{namespace}/{plural}" if namespace else f"{RBAC}/{plural}"


def binding(role, subject, role_kind="ClusterRole"):
    """The body of a RoleBinding or a ClusterRoleBinding."""
    role_ref = {"apiGroup": RBAC_GROUP, "kind": role_kind, "name": role}
    return {"metadata": {"name": unique("binding")}, "roleRef": role_ref, "subjects": [subject]}


def wait_for(check, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


class Server:
    def __init__(self, port, token, folder):
        self.port, self.token, self.certificate = port, token, folder / "apiserver.crt"
        self.audit_log = folder / "audit.log"
        self._context = None

    def call(self, method, path, body=None, *, token=None, headers=None):
        """One request, as the administrator unless `token` is given."""
        sent = {"Authorization": f"Bearer {token or self.token}", "Content-Type": "application/json", **(headers or {})}
        self._context = self._context or ssl.create_default_context(cafile=self.certificate)
        connection = HTTPSConnection("127.0.0.1", self.port, context=self._context, timeout=60)
        try:
            connection.request(method, path, None if body is None else json.dumps(body), sent)
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        is_json = "json" in response.getheader("Content-Type", "")
        return Reply(response.status, json.loads(content) if is_json else {})

    def create(self, path, body):
        reply = self.call("POST", path, body)
        assert reply.status == 201, reply.body
        return reply.body

    def namespace(self):
        return self.create("/api/v1/namespaces", {"metadata": {"name": unique("test")}})["metadata"]["name"]

    def role(self, rules, name=None, namespace=None):
        """Creates a ClusterRole, or in a namespace a Role, and returns its name."""
        path = collection("roles" if namespace else "clusterroles", namespace)
        return self.create(path, {"metadata": {"name": name or unique("role")}, "rules": rules})["metadata"]["name"]

    def bind(self, role, subject, namespace=None, role_kind="ClusterRole"):
        path = collection("rolebindings" if namespace else "clusterrolebindings", namespace)
        self.create(path, binding(role, subject, role_kind))

    def account(self, namespace, name, rules=(), *, role=None, within=None):
        """The token of a new ServiceAccount that holds `rules` or `role`, cluster-wide or only `within` a namespace."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.create(path, {"metadata": {"name": name}})
        if rules or role:
            subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
            self.bind(role or self.role(list(rules)), subject, within)
            self.settle(within)
        return self.create(f"{path}/{name}/token", {"spec": {}})["status"]["token"]

    def allows(self, user, **attributes):
        """The answer to a SubjectAccessReview with these resource attributes, or with `path` and `verb`."""
        spec = {"user": user, "nonResourceAttributes" if "path" in attributes else "resourceAttributes": attributes}
        return self.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]["allowed"]

    def settle(self, namespace=None):
        """Returns once the authorizer has seen all roles and bindings so far. It learns of each kind in order."""
        user = unique("marker")
        for scope in {None, namespace}:
            resource = unique("marker")
            role = self.role([{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}], namespace=scope)
            self.bind(role, {"kind": "User", "name": user}, scope, "Role" if scope else "ClusterRole")
            request = {"verb": "get", "resource": resource, "namespace": scope or ""}
            wait_for(lambda request=request: self.allows(user, **request), "the authorizer")


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _process(command, log):
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def running(*flags):
    """A server of its own, with further kube-apiserver flags."""
    etcd, apiserver = oracles.program("etcd"), oracles.program("kube-apiserver")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apiserver-")))
        client_port, peer_port, port = _free_ports(3)
        client, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
        server = Server(port, secrets.token_hex(16), folder)
        (folder / "tokens.csv").write_text(f"{server.token},tester,tester,system:masters\n")
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        (folder / "accounts.key").write_bytes(key)
        audited = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
        (folder / "audit.json").write_text(
            json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": audited})
        )
        store = [
            etcd,
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        ]
        api = [
            apiserver,
            f"--etcd-servers={client}",
            f"--cert-dir={folder}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            f"--token-auth-file={folder}/tokens.csv",
            f"--service-account-key-file={folder}/accounts.key",
            f"--service-account-signing-key-file={folder}/accounts.key",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--audit-policy-file={folder}/audit.json",
            f"--audit-log-path={server.audit_log}",
            *flags,
        ]
        logs = {
            stack.enter_context(_process(command, folder / name)): folder / name
            for name, command in (("etcd.log", store), ("apiserver.log", api))
        }

        def ready():
            for process, log in logs.items():
                assert process.poll() is None, log.read_text()[-2000:]
            time.sleep(0.2)
            with suppress(OSError):
                return server.call("GET", "/readyz").status == 200
            return False

        wait_for(ready, "kube-apiserver")
        yield server


@contextmanager
def aggregating(server, folder):
    """Runs the controller that fills aggregated roles."""
    settings = {
        "clusters": [{"name": "test", "cluster": {"certificate-authority": str(server.certificate)}}],
        "users": [{"name": "test", "user": {"token": server.token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **settings}))
    command = [
        oracles.program("kube-controller-manager"),
        f"--kubeconfig={folder}/config",
        f"--master=https://127.0.0.1:{server.port}",
        "--controllers=clusterrole-aggregation",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    with _process(command, folder / "controller.log"):
        yield


@cache
def cluster():
    """The server that all tests share. Keep tests apart with `namespace()` and `unique()`."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running())
