"""Random stacks of overlays and components, built by us and by the real kustomize."""

import random

import pytest
import yaml

from tests.inputs.kustomize.real import account, binding, deployment, dumped, ours, role, rule, theirs

NAMESPACES = [{}, {}, {"namespace": "system"}, {"namespace": "default"}, {"namespace": "other"}]
VERBS = ["get", "list", "watch", "delete"]


def objects(rng, name):
    home = rng.choice(NAMESPACES)
    subjects = [
        {"kind": "ServiceAccount", "name": rng.choice([name, name, "a", "default"]), **rng.choice([home, *NAMESPACES])}
        for _ in range(2)
    ]
    return (
        account(name, **home),
        role(name, labels={"tier": rng.choice("xy")}),
        role(name, "Role", [rule("secrets", rng.choice(VERBS))], **home),
        binding(name, to=("ClusterRole", rng.choice([name, "a", "view"])), subjects=subjects),
        binding(name, "RoleBinding", (rng.choice(["Role", "ClusterRole"]), name), subjects, **rng.choice([home, {}])),
        deployment(name, rng.choice([name, "a"]), **home),
    )


def a_patch(rng):
    new_rule, name = rule(rng.choice(["nodes", "events"]), rng.choice(VERBS)), rng.choice(["a", "b", "p-a", ".*a.*"])
    roles = rng.choice([{"kind": "Role"}, {"kind": ".*Role", "name": name}, {"labelSelector": "tier=x"}])
    bindings = {"kind": ".*Binding", **rng.choice([{"name": name}, *NAMESPACES])}
    containers = [{"name": rng.choice(["main", "side"]), "image": "other", "env": [{"name": "B", "value": name}]}]
    target, content = rng.choice(
        [
            (roles, [{"op": "add", "path": rng.choice(["/rules/-", "/rules/0"]), "value": new_rule}]),
            (roles, [{"op": "add", "path": "/rules/0/verbs/-", "value": "patch"}]),
            (roles, role(rules=[new_rule])),
            ({"kind": "Role", "name": name}, role() | {"$patch": "delete"}),
            ({"kind": "ServiceAccount", "name": "a"}, [{"op": "replace", "path": "/metadata/name", "value": "z"}]),
            (bindings, [{"op": "replace", "path": "/roleRef/name", "value": rng.choice("ab")}]),
            (bindings, [{"op": "add", "path": "/subjects/-", "value": {"kind": "ServiceAccount", "name": "b"}}]),
            ({"kind": "Deployment"}, deployment() | {"spec": {"template": {"spec": {"containers": containers}}}}),
        ]
    )
    return {"target": target, "patch": yaml.safe_dump(content)}


def transformers(rng):
    source = {"kind": "Deployment", "name": "a", "fieldPath": "spec.template.spec.serviceAccountName"}
    target = {"select": {"kind": "RoleBinding"}, "fieldPaths": ["subjects.0.name"]}
    renaming = [{"op": "replace", "path": "/metadata/name", "value": "late"}]
    options = {
        "namePrefix": rng.choice(["p-", "q-"]),
        "nameSuffix": "-s",
        "namespace": rng.choice(["prod", "system", "default"]),
        "labels": [{"pairs": {"tier": rng.choice("xy")}}],
        "images": [{"name": "example.org/app", "newTag": rng.choice("23")}],
        "patches": [a_patch(rng) for _ in range(rng.randint(1, 3))],
        "patchesJson6902": [{"target": {"kind": "ClusterRole", "name": "b"}, "patch": yaml.safe_dump(renaming)}],
        "replacements": [{"source": source, "targets": [target]}],
    }
    chosen = {key: value for key, value in options.items() if rng.random() < (0.1 if key == "replacements" else 0.4)}
    return chosen | {"commonAnnotations": {"seen": "yes"}}


def repository(rng):
    files = {}
    for name in "abc":
        files[f"{name}/objects.yaml"] = objects(rng, name)
    files["a/kustomization.yaml"] = {"resources": ["objects.yaml"]} | transformers(rng)
    files["b/kustomization.yaml"] = {"resources": ["../a", "objects.yaml"]} | transformers(rng)
    files["c/kustomization.yaml"] = {"kind": "Component", "resources": ["objects.yaml"]} | transformers(rng)
    files["twin/kustomization.yaml"] = {"resources": ["../a"], "namePrefix": "twin-", "namespace": "twin"}
    top = {"resources": rng.choice([["../b"], ["../b"], ["../b", "../twin"]]), "components": rng.choice([[], ["../c"]])}
    return dumped(files | {"top/kustomization.yaml": top | transformers(rng)})


@pytest.mark.parametrize("seed", range(8))
def test_random_overlays_build_as_in_kustomize(seed, tmp_path):
    rng = random.Random(seed)
    built = 0
    for attempt in range(12):
        files = repository(rng)
        if expected := theirs(files, "top", tmp_path / str(attempt)):
            built += 1
            assert ours(files, "top") == expected, attempt
    assert built >= 2
