import pytest
import yaml

from tests.charts import role, rule, tree
from tests.fix.program import DEPLOYMENT, fixed, text

GO, ROLE = "internal/controller/peers.go", "config/rbac/role.yaml"
MAIN = """\
package main

import "example.com/widget-operator/internal/controller"

func main() { controller.Setup() }
"""
CONTROLLER = """\
package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

%s

func Setup() {
	c, _ := client.New(nil, client.Options{})
	publishPeers(context.TODO(), c)
}

func publishPeers(ctx context.Context, c client.Client) {
	c.Create(ctx, &corev1.ConfigMap{})
	c.Create(ctx, &corev1.Service{})
	c.Delete(ctx, &corev1.Service{})
}
"""
GO_MOD = "module example.com/widget-operator\n\ngo 1.24\n\nrequire sigs.k8s.io/controller-runtime v0.21.0\n"


def generated(**verbs):
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": its.split()} for resource, its in verbs.items()]
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "op"}}
    return "---\n" + yaml.safe_dump(head | {"rules": rules})


def project(markers, **verbs):
    manifests = {"config/manager/manager.yaml": DEPLOYMENT, ROLE: generated(**verbs)}
    return manifests | {"go.mod": GO_MOD, "main.go": MAIN, GO: (CONTROLLER % markers).encode()}


def marker(resources, verbs, groups='""'):
    return f"// +kubebuilder:rbac:groups={groups},resources={resources},verbs={verbs}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            [marker("configmaps;services;secrets", "create;delete;patch")],
            [marker("configmaps", "create"), marker("services", "create;delete")],
        ),
        (
            [marker("{configmaps,services,secrets}", "{create,delete,patch}", "core")],
            [marker("{configmaps}", "{create}", "core"), marker("{services}", "{create,delete}", "core")],
        ),
        (
            [
                marker("configmaps;services", "create"),
                marker("services;configmaps", "patch;delete"),
                "// For the backups.",
                marker("secrets", "create;delete;patch"),
                "",
                marker("secrets", "patch"),
            ],
            [marker("configmaps;services", "create"), marker("services", "delete"), ""],
        ),
        (
            [
                marker("configmaps;services", "create"),
                marker("services", "delete"),
                "// Kept for older releases.",
                marker("secrets", "create;delete;patch"),
                marker("configmaps", "delete;patch"),
                marker("services", "patch"),
            ],
            [marker("configmaps;services", "create"), marker("services", "delete")],
        ),
    ],
)
def test_the_markers_change_and_the_role_is_left_to_its_generator(before, after):
    everything = "create delete patch"
    result = fixed(
        project("\n".join(before), configmaps=everything, secrets=everything, services=everything), ["remove"]
    )
    assert result.files == {GO: (CONTROLLER % "\n".join(after)).encode()}
    assert list(result.regenerate) == [ROLE]
    assert sum(change.kind == "removed" for install in result.review.installs for change in install.changes) == 6


def test_a_comment_goes_above_the_marker():
    markers = [marker("configmaps", "create"), marker("services", "create;delete")]
    result = fixed(project("\n".join(markers), configmaps="create", services="create delete"))
    said = ["// Create ConfigMaps to publish peers.", "// Create and delete Services to publish peers."]
    assert result.files == {GO: (CONTROLLER % "\n".join([said[0], markers[0], said[1], markers[1]])).encode()}
    assert not result.regenerate


def test_a_marker_that_also_generates_a_role_in_other_hands_stays():
    files = project(marker("configmaps", "create;patch"), configmaps="create patch")
    result = fixed(files | {"deploy/role.yaml": files[ROLE]}, ["remove"])
    assert result.files == {}
    (left,) = result.left
    assert left.reason.startswith("It stays in step with `op` in `deploy/role.yaml`, where it is not proved unused.")


def test_line_ends_of_go_files_are_kept():
    files = project(
        marker("configmaps;services", "create;delete"), configmaps="create delete", services="create delete"
    )
    result = fixed(files | {GO: tree(files).read(GO).replace(b"\n", b"\r\n")})
    assert text(result, GO) == text(fixed(files), GO).replace("\n", "\r\n")


def test_a_bundle_that_repeats_the_role_waits_for_its_generator_too():
    files = project(marker("configmaps", "create;delete;patch"), configmaps="create delete patch")
    result = fixed(files | {"dist/install.yaml": f"{DEPLOYMENT}{files[ROLE]}"})
    assert (list(result.files), list(result.regenerate)) == ([GO], [ROLE, "dist/install.yaml"])


def test_bind_gets_a_marker_of_its_own():
    kept = marker("rolebindings", "create", "rbac.authorization.k8s.io")
    used = [marker("configmaps", "create"), marker("services", "create;delete")]
    markers = "\n".join([kept, *used, marker("nodes", "get")])
    files = project(markers, rolebindings="create", configmaps="create", services="create delete", nodes="get")
    files[ROLE] = files[ROLE].replace("''", "rbac.authorization.k8s.io", 1)
    files["config/rbac/worker.yaml"] = role(rule("nodes", "get"), "worker")
    call = 'c.Create(ctx, &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "worker"}})\n\t'
    imported = 'rbacv1 "k8s.io/api/rbac/v1"\n\t'
    files[GO] = (
        files[GO].decode().replace("c.Delete", f"{call}c.Delete").replace('corev1 "', f'{imported}corev1 "').encode()
    )
    assert [line for line in text(fixed(files, ["remove"]), GO).split("\n") if line.startswith("//")] == [
        kept,
        *used,
        "// Lets the operator bind `worker` without holding that role's permissions.",
        marker('clusterroles,resourceNames="worker"', "bind", "rbac.authorization.k8s.io"),
    ]


def test_what_an_overlay_patches_in_gets_no_marker():
    files = project(marker("configmaps", "create;patch"), configmaps="create patch")
    added = {
        "op": "add",
        "path": "/rules/-",
        "value": {"apiGroups": [""], "resources": ["services"], "verbs": ["create"]},
    }
    patch = {"target": {"kind": "ClusterRole"}, "path": "patch.yaml"}
    files |= {
        "config/kustomization.yaml": "resources: [rbac/role.yaml, manager/manager.yaml]\n",
        "overlays/a/kustomization.yaml": "resources: [../../config]\n",
        "overlays/b/kustomization.yaml": yaml.safe_dump({"resources": ["../../config"], "patches": [patch]}),
        "overlays/b/patch.yaml": yaml.safe_dump([added]),
    }
    assert fixed(files, ["remove"]).files == {GO: (CONTROLLER % marker("configmaps", "create")).encode()}


def test_each_marker_of_one_permission_gets_a_comment_unless_a_person_wrote_one():
    line, other = marker("configmaps", "create"), "internal/controller/more.go"
    files = project(line, configmaps="create") | {other: f"package controller\n\n{line}\n"}
    result = fixed(files, ["comment"])
    assert [f"// Create ConfigMaps to publish peers.\n{line}" in text(result, path) for path in (GO, other)] == [
        True
    ] * 2
    explained = f"package controller\n\n// Tell the peers of each other.\n{line}\n"
    assert not fixed(files | {other: explained}, ["comment"]).files


def test_a_comment_does_not_seem_to_head_the_markers_below_its_own():
    markers = [marker("configmaps", "create"), marker("nodes", "get")]
    result = fixed(project("\n".join(markers), configmaps="create", nodes="get"), ["comment"])
    assert "\n".join(["// Create ConfigMaps to publish peers.", markers[0], "//", markers[1]]) in text(result, GO)
