"""Our build of an overlay beside that of the real kustomize."""

import re
import subprocess

import yaml

from bot.inputs.context import Values
from bot.inputs.formats import Catalog
from bot.model.rbac import InstallId
from tests import oracles
from tests.charts import tree, write

RBAC = "rbac.authorization.k8s.io"


def dumped(files):
    """A value that is no string is one document, or a tuple of several."""
    return {
        path: content if isinstance(content, str) else yaml.safe_dump_all(documents(content), sort_keys=False)
        for path, content in files.items()
    }


def documents(content):
    return content if isinstance(content, tuple) else (content,)


def role(name="reader", kind="ClusterRole", rules=None, **metadata):
    rules = rules or [rule("pods", "get")]
    return {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": {"name": name, **metadata}, "rules": rules}


def rule(resource, *verbs, **more):
    return {"apiGroups": [""], "resources": [resource], "verbs": list(verbs), **more}


def account(name="app", **metadata):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, **metadata}}


def binding(name="reader", kind="ClusterRoleBinding", to=("ClusterRole", "reader"), subjects=None, **metadata):
    return {
        "apiVersion": f"{RBAC}/v1",
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "roleRef": {"apiGroup": RBAC, "kind": to[0], "name": to[1]},
        "subjects": subjects or [{"kind": "ServiceAccount", "name": "app"}],
    }


def deployment(name="app", runs_as="app", **metadata):
    container = {"name": "main", "image": "example.org/app:1", "args": ["--a"], "env": [{"name": "A", "value": "1"}]}
    pod = {"serviceAccountName": runs_as, "containers": [container]}
    head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, **metadata}}
    return head | {"spec": {"template": {"spec": pod}}}


def installed(files, root):
    catalog = Catalog(tree(files))
    return catalog.read(InstallId(root, catalog.overlays.traits), Values())


def ours(files, root):
    """Return all that our build says of access, or None if it could not be built."""
    install = installed(files, root)
    if install.unread or any(load.account is None for load in install.workloads):
        return None
    facts = {("account", *one.ref) for one in install.accounts}
    for one in install.roles:
        facts.add(("role", *one.ref, frozenset((label.key, label.value) for label in one.labels)))
        facts.update(("grant", *one.ref, held.group, held.resource, held.verb, held.names) for held in one.permissions)
    facts.update(("binding", *one.ref, *one.role[:2], *one.subject) for one in install.bindings)
    for load in install.workloads:
        containers = tuple((one.name, one.image, one.command, frozenset(one.env.items())) for one in load.containers)
        facts.add(("workload", *load.ref, load.account.name, containers))
    return facts


def theirs(files, root, folder):
    """Return the same of kustomize's output, or None if it refuses."""
    command = [oracles.program("kustomize"), "build", "--load-restrictor", "LoadRestrictionsNone"]
    result = subprocess.run([*command, write(folder, files) / root], capture_output=True, text=True, check=False)
    if result.returncode:
        return None
    facts = set()
    for document in yaml.safe_load_all(re.sub(r"-[2456789bcdfghkmt]{10}\b", "-<hash>", result.stdout)):
        facts.update(_facts(document))
    return facts


def _ref(kind, name, namespace):
    return kind, name, None if kind in ("ClusterRole", "ClusterRoleBinding", "User", "Group") else namespace


def _facts(document):
    kind, metadata = document["kind"], document["metadata"]
    ref = _ref(kind, metadata["name"], metadata.get("namespace"))
    if kind == "ServiceAccount":
        yield "account", *ref
    elif kind.endswith("Role"):
        yield "role", *ref, frozenset(metadata.get("labels", {}).items())
        for entry in document.get("rules") or ():
            names = tuple(dict.fromkeys(entry.get("resourceNames", ())))
            for resource in entry["resources"]:
                yield from (("grant", *ref, entry["apiGroups"][0], resource, verb, names) for verb in entry["verbs"])
    elif kind.endswith("RoleBinding"):
        for one in document.get("subjects") or ():
            subject = _ref(one["kind"], one["name"], one.get("namespace", ref[2]))
            yield "binding", *ref, document["roleRef"]["kind"], document["roleRef"]["name"], *subject
    elif kind == "Deployment" and (containers := document["spec"]["template"]["spec"].get("containers")):
        runs_as = document["spec"]["template"]["spec"].get("serviceAccountName", "default")
        yield "workload", *ref, runs_as, tuple(map(_container, containers))


def _container(one):
    env = frozenset((variable["name"], variable.get("value", "")) for variable in one.get("env", ()))
    return one["name"], one.get("image", ""), (*one.get("command", ()), *one.get("args", ())), env
