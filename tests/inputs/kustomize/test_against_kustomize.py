"""Each spelling of a kustomization, built by us and by the real kustomize."""

import json

import pytest
import yaml

from tests.inputs.kustomize.real import account, binding, deployment, dumped, ours, role, rule, theirs

IN_SYSTEM = [{"kind": "ServiceAccount", "name": "app", "namespace": "system"}]
NAMED = [rule("configmaps", "get", resourceNames=["settings", "other"])]
BASE = {
    "base/kustomization.yaml": {"resources": ["rbac.yaml", "app.yaml"], "namePrefix": "b-"},
    "base/rbac.yaml": (
        role(labels={"tier": "core"}, annotations={"owner": "us"}),
        role("leader", "Role", NAMED, namespace="system"),
        account(namespace="system"),
        binding(subjects=IN_SYSTEM),
        binding("leader", "RoleBinding", ("Role", "leader"), IN_SYSTEM, namespace="system"),
    ),
    "base/app.yaml": deployment(namespace="system"),
}
ADD_RULE = [{"op": "add", "path": "/rules/-", "value": rule("secrets", "list")}]
NEW_RULES = role(rules=[rule("nodes", "watch")])
READER = {"kind": "ClusterRole", "name": "reader"}
POD = "/spec/template/spec"


def patch(content, **more):
    return {"patches": [{"patch": yaml.safe_dump(content), **more}]}


def op(target, verb, path, value=None, **more):
    return patch([{"op": verb, "path": path, "value": value, **more}], target=target)


def pod_patch(**pod):
    return patch(deployment(namespace="system") | {"spec": {"template": {"spec": pod}}})


def replacement(source, select, *paths, **more):
    return {"replacements": [{"source": source, "targets": [{"select": select, "fieldPaths": list(paths), **more}]}]}


def plugin(kind, **fields):
    return {
        "transformers": [yaml.safe_dump({"apiVersion": "builtin", "kind": kind, "metadata": {"name": "x"}} | fields)]
    }


FILES = {
    "top/ops.yaml": ADD_RULE,
    "top/ops.json": json.dumps(ADD_RULE, indent="\t"),
    "top/merge.yaml": NEW_RULES,
    "top/two.yaml": (NEW_RULES, role("leader", "Role", namespace="system")),
    "top/list.yaml": {"apiVersion": "v1", "kind": "List", "items": [role("listed")]},
    "top/local.yaml": role("local", annotations={"config.kubernetes.io/local-config": "true"}),
    "top/late.yaml": binding("late", subjects=[*IN_SYSTEM, {"kind": "ServiceAccount", "name": "default"}]),
    "top/params.env": "# A comment.\nverb=delete\n",
    "top/copy.yaml": replacement({"kind": "ServiceAccount"}, READER, "rules.0.resources.0")["replacements"],
    "top/specs.yaml": {
        "nameReference": [{"kind": "ClusterRole", "fieldSpecs": [{"kind": "Role", "path": "rules/resourceNames"}]}],
        "varReference": [{"kind": "ClusterRoleBinding", "path": "subjects/namespace"}],
    },
    "top/binder.yaml": role("binder", "Role", [rule("clusterroles", "bind", resourceNames=["reader"])]),
    "top/plugins/kustomization.yaml": {"resources": ["patch.yaml"]},
    "top/plugins/patch.yaml": plugin("PatchTransformer", path="ops.yaml", target=READER)["transformers"][0],
    "part/kustomization.yaml": {"kind": "Component", "nameSuffix": "-c", **patch(ADD_RULE, target=READER)},
    "left/kustomization.yaml": {"resources": ["../base"], "namePrefix": "l-"},
    "right/kustomization.yaml": {"resources": ["../base"], "namePrefix": "r-", "namespace": "right"},
}
DEPLOYMENT, CLUSTER_BINDING = {"kind": "Deployment"}, {"kind": "ClusterRoleBinding"}
SETTINGS = {"name": "settings", "namespace": "system"}
BUILDS = {
    "names": {"namePrefix": "p-", "nameSuffix": "-s", "namespace": "prod"},
    "bases": {"resources": [], "bases": ["../base"]},
    "keys in another case": {"NamePrefix": "p-", "Patches": [{"Path": "ops.yaml", "Target": {"Kind": "Role"}}]},
    "a base twice": {"resources": ["../left", "../right"]},
    "a list": {"resources": ["../base", "list.yaml", "local.yaml"]},
    "a reference to a base": {"resources": ["../base", "late.yaml"], "namespace": "prod"},
    "component": {"components": ["../part"], "namePrefix": "p-"},
    "labels": {"commonLabels": {"a": "b"}, "labels": [{"pairs": {"a": "c", "tier": "top"}}]},
    "new image": {"images": [{"name": "example.org/app", "newName": "other:5000/x", "digest": "sha256:ab"}]},
    "new tag": {"images": [{"name": ".*/app", "newTag": "2"}, {"name": "app", "newTag": "3"}]},
    "json in a file": {"patches": [{"path": "ops.json", "target": READER}]},
    "json inline": {"patches": [{"patch": json.dumps(ADD_RULE), "target": READER}]},
    "json6902": {"patchesJson6902": [{"path": "ops.yaml", "target": READER}], "namePrefix": "p-"},
    "merge in a file": {"patches": [{"path": "two.yaml"}]},
    "merge, older": {"patchesStrategicMerge": ["merge.yaml"]},
    "merge, older and inline": {"patchesStrategicMerge": [yaml.safe_dump(NEW_RULES)]},
    "merge by the present name": patch(role("b-reader", rules=[rule("nodes", "get")])),
    "merge by a selector": patch(role("any", rules=[rule("nodes", "get")]), target={"kind": ".*Role"}),
    "merge renames": patch(role("new"), target=READER, options={"allowNameChange": True}),
    "merge changes the kind": patch(role("x"), target={"kind": "Role"}, options={"allowKindChange": True}),
    "merge deletes": patch(role() | {"$patch": "delete"}),
    "merge drops a field": patch(role() | {"rules": None}),
    "merge replaces subjects": patch(binding(subjects=[{"kind": "Group", "name": "ops"}])),
    "sidecar": pod_patch(containers=[{"name": "side", "image": "agent"}]),
    "arguments": pod_patch(containers=[{"name": "main", "args": ["--b"], "env": [{"name": "B", "value": "2"}]}]),
    "container deleted": pod_patch(containers=[{"name": "main", "$patch": "delete"}, {"name": "b", "image": "b"}]),
    "containers replaced": pod_patch(containers=[{"$patch": "replace"}, {"name": "b", "image": "b"}]),
    "by label": patch(ADD_RULE, target={"labelSelector": "tier in (core, x),!gone"}),
    "by a label that differs": patch(ADD_RULE, target={"kind": ".*Role", "labelSelector": "tier!=core"}),
    "by annotation": patch(ADD_RULE, target={"annotationSelector": "owner=us"}),
    "by namespace": patch(ADD_RULE, target={"kind": "Role|ClusterRole", "namespace": "system"}),
    "by part of a name": patch(ADD_RULE, target={"kind": "ClusterRole", "name": "read"}),
    "kind": op({"kind": "Role"}, "replace", "/kind", "ClusterRole"),
    "name": op(READER, "replace", "/metadata/name", "other"),
    "roleRef": op(CLUSTER_BINDING, "replace", "/roleRef/name", "cluster-admin"),
    "subject": op(CLUSTER_BINDING, "add", "/subjects/0", {"kind": "User", "name": "ann"}),
    "argument": op(DEPLOYMENT, "add", f"{POD}/containers/0/args/-", "--b"),
    "escaped key": op(READER, "add", "/metadata/labels/a~1b", "true"),
    "replace adds a field": op(READER, "replace", "/rules/0/resourceNames", ["one"]),
    "negative index": op(READER, "replace", "/rules/-1/verbs/-1", "list"),
    "remove": op(READER, "remove", "/rules/0"),
    "move": op(READER, "move", "/metadata/labels/moved", **{"from": "/metadata/labels/tier"}),
    "copy": op(READER, "copy", "/rules/0/resourceNames", **{"from": "/rules/0/verbs"}),
    "test": op(READER, "test", "/rules/0/verbs", ["get"]),
    "generated name": {"configMapGenerator": [SETTINGS | {"literals": ["a=b"]}], "namePrefix": "p-"},
    "replacement in a file": {"replacements": [{"path": "copy.yaml"}]},
    "replacement from a generator": {"configMapGenerator": [{"name": "params", "envs": ["params.env"]}]}
    | replacement({"name": "params", "fieldPath": "data.verb"}, {"kind": ".*Role"}, "rules.*.verbs.0", reject=[READER]),
    "replacement of a part": replacement(
        DEPLOYMENT | {"fieldPath": "spec.template.spec.containers.[name=main].image", "options": {"delimiter": "/"}},
        CLUSTER_BINDING,
        "subjects.[kind=ServiceAccount].namespace",
        options={"delimiter": "t", "index": 1},
    ),
    "replacement creates": replacement(DEPLOYMENT, READER, "metadata.labels.[a.b/c]", options={"create": True}),
    "vars": {"configurations": ["specs.yaml"], "namePrefix": "p-"}
    | {"vars": [{"name": "APP", "objref": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}}]}
    | op(CLUSTER_BINDING, "replace", "/subjects/0/namespace", "$(APP)"),
    "configured reference": {"resources": ["../base", "binder.yaml"], "configurations": ["specs.yaml"]},
    "plugins in a folder": {"transformers": ["plugins"]},
    "prefix plugin": plugin("PrefixSuffixTransformer", prefix="x-", fieldSpecs=[{"path": "metadata/name"}]),
    "namespace plugin": {"resources": ["../base", "late.yaml"]}
    | plugin("NamespaceTransformer", metadata=SETTINGS | {"namespace": "x"}, unsetOnly=True),
    "label plugin": plugin("LabelTransformer", labels={"a": "b"}, fieldSpecs=[{"path": "metadata/labels"}]),
}
REFUSED = {
    "no target": patch(role("absent")),
    "no such entry": op(READER, "replace", "/rules/3", rule("pods", "get")),
    "no such field": op(READER, "remove", "/aggregationRule"),
    "a failed test": op(READER, "test", "/rules/0/verbs/0", "list"),
    "json with no target": patch(ADD_RULE),
    "an empty patch": {"patches": [{"patch": "", "target": READER}]},
    "no source": replacement({"kind": "Secret"}, READER, "metadata.name"),
    "no field to replace": replacement(DEPLOYMENT, READER, "rules.4.verbs.0"),
    "a cycle": {"resources": ["../base", "."]},
    "a string for a list": {"resources": "../base"},
    "no pattern": patch(ADD_RULE, target={"kind": "ClusterRole", "name": "(a"}),
}


def with_top(kustomization):
    return dumped(BASE | FILES | {"top/kustomization.yaml": {"resources": ["../base"]} | kustomization})


@pytest.mark.parametrize("name", BUILDS)
def test_we_build_what_kustomize_builds(name, tmp_path):
    files = with_top(BUILDS[name])
    expected = theirs(files, "top", tmp_path)
    assert expected
    assert ours(files, "top") == expected


@pytest.mark.parametrize("name", REFUSED)
def test_what_kustomize_refuses_is_not_passed(name, tmp_path):
    files = with_top(REFUSED[name])
    assert theirs(files, "top", tmp_path) is None
    assert ours(files, "top") is None
