"""`commands.yaml` against the real kubectl and API server, whose audit log tells what each command sent."""

import json
import re
import shlex
import subprocess
from contextlib import suppress

import pytest

from bot.evidence.kubectl import table
from bot.evidence.kubectl.arguments import split
from bot.evidence.kubectl.calls import find_calls
from bot.evidence.kubectl.requests import Resources, requests
from bot.model.cluster import EVERYONE
from bot.model.kinds import builtin_kinds
from bot.model.needs import Doubt, Need
from bot.model.rbac import Place
from bot.model.scripts import Launch, Origin, Script
from tests import oracles
from tests.apiserver import cluster, unique, wait_for

POD = {"containers": [{"name": "main", "image": "example.org/app"}]}
TEMPLATE = {"metadata": {"labels": {"app": "web"}}, "spec": POD}
MANIFEST = "<<EOF\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {a: b}\nEOF"

# `held` has a finalizer, so it outlasts its deletion. NODE and NEW are names of the test's own.
COMMANDS = [
    "get cm plain",
    "get configmaps,svc -l app=web -o name",
    "get deploy/web Pod/web",
    "get deployments.v1.apps web --subresource status",
    "get cm -w --request-timeout 1s",
    "get cm plain --watch-only --request-timeout=1s",
    "describe cm plain",
    "describe pods",
    "events",
    "wait --for=condition=Ready pod/web --timeout=1s",
    "wait --for condition=Ready pod -l app=web --timeout 1s",
    "wait --for=create cm/plain",
    "wait --for=delete cm/plain --timeout=1s",
    "delete cm plain",
    "delete cm --all --wait=false",
    "create ns NEW && kubectl delete ns NEW --timeout=1s",
    "delete cm held --wait=false",
    "delete cm held --timeout=1s",
    "delete cm -l app=web --wait --timeout=1s",
    f"apply -f - {MANIFEST % 'plain'}",
    f"apply --force -f - {MANIFEST % 'plain'}",
    f"apply --prune -l a=b -f - {MANIFEST % 'plain, labels: {a: b}'}",
    f"apply --server-side -f - {MANIFEST % 'other'}",
    f"replace -f - {MANIFEST % 'plain'}",
    f"replace --force -f - {MANIFEST % 'plain'}",
    f"create -f - {MANIFEST % 'other'}",
    """patch cm plain -p '{"data": {"a": "b"}}'""",
    """patch deploy web --subresource=status --type merge -p '{"status": {"replicas": 1}}'""",
    "label cm plain a=b app-",
    "annotate cm --all a=b",
    "taint node NODE a=b:NoSchedule",
    "set image deploy/web main=example.org/other",
    "set resources deploy web --limits cpu=1",
    "set env deploy/web A=b",
    "set env deploy/web --from=configmap/plain",
    "scale deploy web --replicas 2",
    "scale deploy --all --replicas=2",
    "scale deploy/web --replicas=2 --current-replicas=1",
    "scale deploy/web --replicas=2 --timeout=1s",
    "rollout restart deploy/web",
    "rollout restart deployment -l app=web",
    "rollout pause deploy web",
    "rollout pause deploy web && kubectl rollout resume deploy web",
    "rollout status deploy/web --timeout=1s",
    "create configmap other --from-literal a=b",
    "create cm other --dry-run=client -o yaml | kubectl create -f -",
    "create secret generic other",
    "create namespace NEW",
    "create ns NEW",
    "create serviceaccount other",
    "create sa other",
    "create token default",
    "create deployment other --image example.org/app",
    "create service clusterip other --tcp=80",
    "create rolebinding other --clusterrole view",
    "create clusterrolebinding NEW --clusterrole view",
    "create job other --image=example.org/app",
    "create job other --from=cronjob/nightly",
    "logs -f web",
    "logs -l app=web",
    "logs deploy/web",
    "exec -i web -- ls -l",
    "exec deploy/web -- ls",
    "cp web:/a b",
    "cordon NODE",
    "cordon NODE && kubectl uncordon NODE",
    "drain NODE",
    "version",
    "api-resources",
    "api-versions",
    "auth can-i get pods",
    "auth whoami",
    "explain pods",
    "kustomize --help",
]


class Sandbox:
    """A namespace with a few objects, and an account that runs kubectl there."""

    def __init__(self, folder, cache, rules):
        self.server, self.folder, self.cache = cluster(), folder, cache
        self.namespace = self.server.namespace()
        self.token = self.server.account(self.namespace, "script", rules)
        core = f"/api/v1/namespaces/{self.namespace}"
        self._add(f"{core}/serviceaccounts", "default")
        self._add(f"{core}/configmaps", "plain")
        self.server.create(f"{core}/configmaps", {"metadata": {"name": "held", "finalizers": ["example.org/hold"]}})
        self._add(f"{core}/pods", "web", spec=POD)
        deployment = {"selector": {"matchLabels": {"app": "web"}}, "template": TEMPLATE}
        self._add(f"/apis/apps/v1/namespaces/{self.namespace}/deployments", "web", spec=deployment)
        job = {"spec": {"template": {"spec": {**POD, "restartPolicy": "Never"}}}}
        cron = {"schedule": "0 0 * * *", "jobTemplate": job}
        self._add(f"/apis/batch/v1/namespaces/{self.namespace}/cronjobs", "nightly", spec=cron)
        label = {"metadata": {"labels": {"app": "web"}}}
        merge = {"Content-Type": "application/merge-patch+json"}
        self.server.call("PATCH", f"{core}/configmaps/held", label, headers=merge)

    def _add(self, path, name, **fields):
        self.server.create(path, {"metadata": {"name": name, "labels": {"app": "web"}}, **fields})

    def run(self, script):
        """Return the script's result, and each (group, resource, verb) that it sent, with the status of the reply."""
        server = self.server
        options = [oracles.program("kubectl"), f"--server=https://127.0.0.1:{server.port}", f"--token={self.token}"]
        options += [f"--certificate-authority={server.certificate}", f"--cache-dir={self.cache}", "-n", self.namespace]
        start = server.audit_log.stat().st_size
        whole = f'kubectl() {{ {shlex.join(options)} "$@"; }}\n{script}'
        result = subprocess.run(
            ["/bin/sh", "-c", whole],
            cwd=self.folder,
            env={"HOME": str(self.folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        last = f"/{unique('last')}"
        server.call("GET", last, token=self.token)
        wait_for(lambda: last.encode() in self._log(start), "the audit log")
        sent = set()
        for line in self._log(start).splitlines():
            with suppress(ValueError, KeyError):
                event = json.loads(line)
                target = event["objectRef"]
                resource = "/".join(filter(None, (target["resource"], target.get("subresource"))))
                if self.namespace in event["user"]["username"]:
                    sent.add((target.get("apiGroup", ""), resource, event["verb"]))
        return result, sent - {grant[:3] for grant in EVERYONE}

    def _log(self, start):
        with self.server.audit_log.open("rb") as log:
            log.seek(start)
            return log.read()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("discovery")


def predicted(script):
    origins = (Origin(0, Place("job.yaml", 1)),)
    line = tuple(Script(word, origins) for word in ("sh", "-c", script))
    found = []
    for call in find_calls(Launch((line,)), "", ()).calls:
        found += requests(call, Resources(builtin_kinds()), {})
    return found


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_sends_all_that_is_required_and_nothing_that_is_not_listed(command, tmp_path, cache):
    sandbox = Sandbox(tmp_path, cache, [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
    node = unique("node")
    if "NODE" in command:
        sandbox.server.create("/api/v1/nodes", {"metadata": {"name": node}})
    script = "kubectl " + command.replace("NODE", node).replace("NEW", unique("new"))
    result, sent = sandbox.run(script)

    needs = [found for found in predicted(script) if isinstance(found, Need)]
    doubted = {verb for found in predicted(script) if isinstance(found, Doubt) for verb in found.verbs}
    required = {(need.group, need.resource, need.verb) for need in needs if not need.optional}
    listed = {(need.group, need.resource, need.verb) for need in needs}
    assert required <= sent, result.stderr
    assert {request for request in sent - listed if request[2] not in doubted} == set()


def test_every_row_is_tried():
    tried = set()
    for command in COMMANDS:
        for part in re.split(r"(?:&&|\|) kubectl", command.partition("<<")[0]):
            tried.add(split(shlex.split(part)).subcommand)
    assert tried == set(table.COMMANDS)


@pytest.mark.parametrize(
    ("verbs", "flags", "refused"),
    [
        (["get", "list", "delete"], "--wait --timeout=2s", "cannot watch"),
        (["get", "watch", "delete"], "--wait --timeout=2s", "cannot list"),
        (["get", "list", "watch", "delete"], "--wait --timeout=2s", None),
        (["delete"], "--wait=false", None),
    ],
)
def test_waiting_for_a_deletion_takes_list_and_watch(verbs, flags, refused, tmp_path, cache):
    sandbox = Sandbox(tmp_path, cache, [{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}])
    result, _ = sandbox.run(f"kubectl delete cm held {flags} -v=1")
    assert "deleted" in result.stdout
    assert refused in result.stderr if refused else "forbidden" not in result.stderr


@pytest.mark.parametrize("resource", sorted(table.LINGERING))
def test_a_lingering_kind_outlasts_its_deletion(resource):
    server = cluster()
    storage = {"accessModes": ["ReadWriteOnce"]}
    name, path, spec = unique("kept"), f"/api/v1/{resource}", {}
    if resource == "persistentvolumeclaims":
        path = f"/api/v1/namespaces/{server.namespace()}/{resource}"
        spec = storage | {"resources": {"requests": {"storage": "1Gi"}}}
    elif resource == "persistentvolumes":
        spec = storage | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    elif resource == "customresourcedefinitions":
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        names = {"kind": "Thing", "plural": "things"}
        spec = {"group": f"{name}.example.org", "scope": "Cluster", "names": names, "versions": [version]}
        name, path = f"things.{spec['group']}", f"/apis/apiextensions.k8s.io/v1/{resource}"
    server.create(path, {"metadata": {"name": name}, "spec": spec})
    left = server.call("DELETE", f"{path}/{name}").body
    assert left["metadata"].get("finalizers") or left["spec"]["finalizers"]


def test_short_names_are_the_servers():
    server = cluster()
    paths = ["/api/v1"]
    paths += [
        f"/apis/{group['preferredVersion']['groupVersion']}" for group in server.call("GET", "/apis").body["groups"]
    ]
    builtin = {kind.resource for kind in builtin_kinds()}
    served = {}
    for path in paths:
        for resource in server.call("GET", path).body.get("resources", ()):
            if resource["name"] in builtin:
                served.update(dict.fromkeys(resource.get("shortNames", ()), resource["name"]))
    assert served == table.SHORT_NAMES


def test_the_flags_that_take_a_value_are_kubectls():
    may_stand_alone = {"--dry-run", "--cascade", "--validate", "--prefix"}
    valued, switches = set(), set()
    for name in {"options", "create secret generic", "create secret tls", *table.COMMANDS} - {"kustomize"}:
        arguments = [name] if name == "options" else [*name.split(), "--help"]
        text = subprocess.run([oracles.program("kubectl"), *arguments], capture_output=True, text=True).stdout
        for flag, default in re.findall(r"^    (?:-\w, )?(--[\w-]+)=(.*):$", text, re.MULTILINE):
            (switches if default in ("true", "false") else valued).add(flag)
    assert valued - may_stand_alone - table.VALUED_FLAGS == set()
    assert switches & table.VALUED_FLAGS == set()
